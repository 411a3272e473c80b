#include "reference-sandbox/audit/points.h"

#include <sys/syscall.h>

#include "common/cleanup.h"

#define CALL(name, role)                \
	{                               \
		SYS_##name, #name, role \
	}

static const struct points_call calls[] = {
	CALL(execve, POINTS_EXEC),      CALL(execveat, POINTS_EXEC),
	CALL(openat, POINTS_OPENAT),    CALL(clone, POINTS_CLONE),
	CALL(mkdirat, POINTS_CHANGE),   CALL(unlinkat, POINTS_CHANGE),
	CALL(renameat, POINTS_CHANGE),  CALL(renameat2, POINTS_CHANGE),
	CALL(symlinkat, POINTS_CHANGE), CALL(linkat, POINTS_CHANGE),
	CALL(mknodat, POINTS_CHANGE),   CALL(fchmodat, POINTS_CHANGE),
	CALL(truncate, POINTS_CHANGE),  CALL(ftruncate, POINTS_ALTER),
	CALL(fallocate, POINTS_ALTER),  CALL(sendfile, POINTS_ALTER),
	CALL(splice, POINTS_ALTER),
#ifdef SYS_open /* the older calls, which arm64 never had */
	CALL(open, POINTS_OPEN),        CALL(creat, POINTS_CREAT),
	CALL(fork, POINTS_CLONE),       CALL(vfork, POINTS_CLONE),
	CALL(mkdir, POINTS_CHANGE),     CALL(rmdir, POINTS_CHANGE),
	CALL(unlink, POINTS_CHANGE),    CALL(rename, POINTS_CHANGE),
	CALL(symlink, POINTS_CHANGE),   CALL(link, POINTS_CHANGE),
	CALL(mknod, POINTS_CHANGE),     CALL(chmod, POINTS_CHANGE),
#endif
};

static const struct {
	const char *name;
	const char *field; /* an optional one, or NULL */
} decoded[] = {
	{"sentry/clone", NULL},
	{"sentry/execve", NULL},
	{"syscall/execve/enter", NULL},
	{"syscall/execveat/enter", NULL},
	{"syscall/openat/exit", "fd_path"},
	{"syscall/write/exit", "fd_path"},
	{"syscall/writev/exit", "fd_path"},
	{"syscall/pwrite64/exit", "fd_path"},
	{"syscall/pwritev/exit", "fd_path"},
	{"syscall/pwritev2/exit", "fd_path"},
#ifdef SYS_open
	{"syscall/open/exit", NULL},
	{"syscall/creat/exit", NULL},
#endif
};

const struct points_call *points_find(unsigned long number)
{
	static const struct points_call untraced = {-1, "", POINTS_UNTRACED};
	for (size_t i = 0; i < ARRAY_LEN(calls); i++)
		if ((unsigned long)calls[i].number == number)
			return &calls[i];
	return &untraced;
}

/* Keep the context to numbers: a raw point must hold no text that the guest chose. */
static int add_point(json_t *points, json_t *name, const char *field)
{
	return json_array_append_new(points,
	                             json_pack("{so s[s*] s[s]}", "name", name, "optional_fields",
	                                       field, "context_fields", "group_id"));
}

json_t *points_config(const char *socket_path)
{
	json_t *points = json_array();
	int rc = 0;
	for (size_t i = 0; i < ARRAY_LEN(decoded); i++)
		rc |= add_point(points, json_string(decoded[i].name), decoded[i].field);
	for (size_t i = 0; i < ARRAY_LEN(calls); i++)
		rc |= add_point(points, json_sprintf("syscall/sysno/%ld/exit", calls[i].number),
		                NULL);
	if (rc < 0) {
		json_decref(points);
		return NULL;
	}

	/* With so many retries, a guest that outruns the sink is slowed and loses nothing. */
	return json_pack("{s{ss so s[{ss s{ss si ss}}]}}", "trace_session", "name", "Default",
	                 "points", points, "sinks", "name", "remote", "config", "endpoint",
	                 socket_path, "retries", 1000000, "backoff_max", "2ms");
}
