#include "reference-sandbox/supervisor/bundle.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mount.h>

#include "common/cleanup.h"
#include "common/embed.h"
#include "common/jsonin.h"
#include "reference-sandbox/audit/points.h"
#include "reference-sandbox/egress/egress.h"
#include "reference-sandbox/guest/wire.h"
#include "reference-sandbox/images/environment.h"
#include "reference-sandbox/supervisor/sidecars.h"

/* oci.json mounts BUNDLE/guest as the guest's /run. */
#define GUEST_SOURCE BUNDLE "/guest/refbox"
#define HOME_SOURCE BUNDLE "/home"
#define AGENT_OPEN_FILES 1024

/* A sparse file may not outgrow its folder. One that is written must meet ENOSPC first. */
#define FILE_SIZE_SLACK 65536

enum {
	OCI_JSON,
	SECCOMP_JSON,
};
extern const struct embedded bundle_files[];
extern const struct embedded guest_files[];

void bundle_seccomp_digest(char out[DIGEST_SIZE])
{
	file_digest_bytes(bundle_files[SECCOMP_JSON].data, bundle_files[SECCOMP_JSON].size, out);
}

static json_t *writable_mount(const char *path, const char *mode, int owner, int64_t size_mb)
{
	return json_pack("{ss ss ss s[sssooo]}", "destination", path, "type", "tmpfs", "source",
	                 "tmpfs", "options", "nosuid", "nodev", mode, json_sprintf("uid=%d", owner),
	                 json_sprintf("gid=%d", owner),
	                 json_sprintf("size=%" PRId64, size_mb << 20));
}

static json_t *decimal(int64_t number)
{
	return json_sprintf("%" PRId64, number);
}

static json_t *limit(const char *name, json_int_t value)
{
	return json_pack("{ss sI sI}", "type", name, "soft", value, "hard", value);
}

static json_t *make_spec(const struct shape *shape, const struct image *image, bool has_own_home)
{
	AUTO_JSON json_t *spec = json_loads(bundle_files[OCI_JSON].data, 0, NULL);
	json_t *process = json_object_get(spec, "process");
	json_t *mounts = json_object_get(spec, "mounts");
	json_int_t open_files =
		shape->open_files > AGENT_OPEN_FILES ? shape->open_files : AGENT_OPEN_FILES;
	json_int_t file_size = (shape->workspace_mb << 20) + FILE_SIZE_SLACK;

	int rc = json_object_set_new(spec, "hostname", json_string(EGRESS_GUEST_HOSTNAME));
	rc |= json_object_set_new(json_object_get(spec, "linux"), "seccomp",
	                          json_loads(bundle_files[SECCOMP_JSON].data, 0, NULL));
	rc |= json_object_set_new(process, "args",
	                          json_pack("[sooo]", GUEST_FILES "/agent",
	                                    decimal(shape->processes), decimal(shape->open_files),
	                                    decimal(shape->files)));
	rc |= json_object_set_new(process, "rlimits",
	                          json_pack("[oo]", limit("RLIMIT_NOFILE", open_files),
	                                    limit("RLIMIT_FSIZE", file_size)));
	rc |= environment_apply(image->environment, egress_guest_environment,
	                        json_object_get(process, "env"));
	for (const char *const *variable = egress_guest_environment; *variable; variable++)
		rc |= json_array_append_new(json_object_get(process, "env"),
		                            json_string(*variable));
	rc |= json_array_append_new(mounts, writable_mount(GUEST_WORKSPACE, "mode=0755", GUEST_ID,
	                                                   shape->workspace_mb));
	rc |= json_array_append_new(mounts,
	                            writable_mount("/tmp", "mode=1777", 0, shape->workspace_mb));
	rc |= json_array_append_new(
		mounts, writable_mount("/dev/shm", "mode=1777", 0, shape->workspace_mb));
	if (has_own_home)
		rc |= json_array_append_new(
			mounts, json_pack("{ss ss ss s[ss]}", "destination", "/home", "type",
		                          "bind", "source", HOME_SOURCE, "options", "bind", "ro"));
	return rc < 0 ? NULL : TAKE_PTR(spec);
}

static int write_text(const char *path, const char *text, struct error *err)
{
	return file_create(AT_FDCWD, path, 0444, text, strlen(text), err);
}

static int write_json(const char *path, json_t *value, struct error *err)
{
	AUTO_JSON json_t *owned = value;
	AUTO_FREE char *text = json_dumps(owned, JSON_COMPACT);
	return text ? write_text(path, text, err) : fail(err, ENOMEM, "%s: out of memory", path);
}

static int bind_opened(int source, const char *target, struct error *err)
{
	char path[32];
	snprintf(path, sizeof path, "/proc/self/fd/%d", source);
	if (mount(path, target, NULL, MS_BIND, NULL) < 0)
		return fail_errno(err, "mount %s", target);
	return 0;
}

static int bind_sidecar(int folder, const char *name, void *unused, struct error *err)
{
	char target[PATH_MAX];
	(void)unused;
	snprintf(target, sizeof target, BUNDLE "/" SIDECARS "/%s", name);
	AUTO_CLOSE int file = openat(folder, name, O_PATH | O_CLOEXEC);
	if (file < 0)
		return fail_errno(err, "open " SIDECARS "/%s", name);
	TRY(file_make_dirs(AT_FDCWD, BUNDLE "/" SIDECARS, 0755, err));
	TRY(write_text(target, "", err));
	return bind_opened(file, target, err);
}

static bool has_empty_home(int root)
{
	AUTO_CLOSE int folder = openat(root, "home", O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	AUTO_DIR DIR *listing = folder < 0 ? NULL : fdopendir(folder);
	if (!listing)
		return false;
	take_fd(&folder);
	for (struct dirent *found; (found = readdir(listing));)
		if (strcmp(found->d_name, ".") != 0 && strcmp(found->d_name, "..") != 0)
			return false;
	return true;
}

/* Code that is written for E2B knows the workspace as /home/user. */
static int make_home(struct error *err)
{
	TRY(file_make_dirs(AT_FDCWD, HOME_SOURCE, 0755, err));
	if (symlink(GUEST_WORKSPACE, HOME_SOURCE "/user") < 0)
		return fail_errno(err, "link " HOME_SOURCE "/user");
	return 0;
}

int bundle_create(const struct bundle *bundle, struct error *err)
{
	/* Opened first, because any may lie below BUNDLE. */
	AUTO_CLOSE int root = open(bundle->image->root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (root < 0)
		return fail_errno(err, "open %s", bundle->image->root);
	AUTO_CLOSE int runsc = open(bundle->runsc, O_PATH | O_CLOEXEC);
	if (runsc < 0)
		return fail_errno(err, "open %s", bundle->runsc);
	AUTO_CLOSE int sidecars = -1;
	TRY(sidecars_open(bundle->runsc, &sidecars, err));
	if (mount("refbox", BUNDLE, "tmpfs", MS_NOSUID | MS_NODEV, "mode=0755,size=16m") < 0)
		return fail_errno(err, "mount a tmpfs on " BUNDLE);

	TRY(file_make_dirs(AT_FDCWD, BUNDLE "/rootfs", 0755, err));
	TRY(bind_opened(root, BUNDLE "/rootfs", err));
	TRY(write_text(BUNDLE_RUNSC, "", err));
	TRY(bind_opened(runsc, BUNDLE_RUNSC, err));
	TRY(sidecars_each(sidecars, bind_sidecar, NULL, err));

	TRY(file_make_dirs(AT_FDCWD, GUEST_SOURCE, 0755, err));
	for (const struct embedded *file = guest_files; file->name; file++) {
		char path[128];
		snprintf(path, sizeof path, GUEST_SOURCE "/%s", file->name);
		TRY(file_create(AT_FDCWD, path, 0555, file->data, file->size, err));
	}
	TRY(write_text(GUEST_SOURCE "/ca.pem", bundle->authority, err));
	TRY(write_text(BUNDLE "/hosts", egress_guest_hosts, err));
	TRY(write_text(BUNDLE "/resolv.conf", egress_guest_resolv_conf, err));
	TRY(write_json(BUNDLE_TRACE_CONFIG, points_config(BUNDLE_TRACE_SOCKET), err));
	TRY(make_home(err));
	return write_json(BUNDLE "/config.json",
	                  make_spec(bundle->shape, bundle->image, has_empty_home(root)), err);
}
