#include "reference-sandbox/supervisor/runtime.h"

#include <string.h>
#include <sys/wait.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/spawn.h"
#include "common/text.h"

#define ANSWER_TIMEOUT_MS 20000

/* Collects what `runsc ARGUMENT` prints. */
static int ask(const char *runsc, const char *argument, struct buf *answer, struct error *err)
{
	const char *argv[] = {runsc, argument, NULL};
	return spawn_ask(argv, clock_ms() + ANSWER_TIMEOUT_MS, answer, err);
}

int runtime_confine_next(struct error *err)
{
	return file_set(AT_FDCWD, "/proc/self/attr/apparmor/exec", err,
	                "exec " RUNTIME_APPARMOR_PROFILE);
}

/* The kernel refuses to switch to a profile that is not loaded, so a child tries. */
static void find_apparmor(struct runtime *runtime)
{
	struct error absent;
	AUTO_BUF struct buf label = BUF_INIT(4096);
	if (file_read(AT_FDCWD, "/proc/self/attr/apparmor/current", &label, &absent) < 0)
		return;
	runtime->host_has_apparmor = true;
	pid_t child = fork();
	if (child == 0)
		_exit(runtime_confine_next(&absent) < 0);
	int status = 1;
	runtime->apparmor = child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

int runtime_find(const char *name, struct runtime *runtime, struct error *err)
{
	static const char banner[] = "runsc version ";
	char found[PATH_MAX];
	const char *search = getenv("PATH");
	*runtime = (struct runtime){0};
	if (spawn_find(name, search ? search : SPAWN_SYSTEM_PATH, found, err) < 0)
		return fail_context(err, ENOENT, "install gVisor, or name it with --runsc");
	if (!realpath(found, runtime->path) || stat(runtime->path, &runtime->file) < 0)
		return fail_errno(err, "find %s", found);

	AUTO_BUF struct buf version = BUF_INIT(4096);
	AUTO_BUF struct buf flags = BUF_INIT(1 << 20);
	TRY(ask(runtime->path, "--version", &version, err));
	if (!text_starts_with(buf_str(&version), banner))
		return fail(err, ENOEXEC, "%s is not gVisor's runsc", runtime->path);
	text_printable(runtime->version, sizeof runtime->version, buf_str(&version),
	               strcspn(buf_str(&version), "\n"));
	TRY(ask(runtime->path, "flags", &flags, err));
	if (!strstr(buf_str(&flags), "-pod-init-config"))
		return fail(err, ENOTSUP, "%s has no trace points: it is too old", runtime->path);
	runtime->has_directfs = strstr(buf_str(&flags), "-directfs") != NULL;
	find_apparmor(runtime);
	return file_digest(AT_FDCWD, runtime->path, runtime->digest, err);
}

int runtime_refresh(struct runtime *runtime, struct error *err)
{
	struct runtime fresh;
	const struct stat *was = &runtime->file;
	if (stat(runtime->path, &fresh.file) == 0 && fresh.file.st_ino == was->st_ino &&
	    memcmp(&fresh.file.st_ctim, &was->st_ctim, sizeof was->st_ctim) == 0)
		return 0;
	TRY(runtime_find(runtime->path, &fresh, err));
	fresh.apparmor |= runtime->apparmor; /* once applied, always required */
	*runtime = fresh;
	return 0;
}
