#include "common/default_image.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/jsonin.h"
#include "common/paths.h"
#include "common/spawn.h"
#include "common/text.h"

#define BUILD_MINUTES 60
#define CACHE_SIZE (PATH_MAX - 64)

/* The caller's other variables may hold keys, which a build has no use for. */
static const char *const passed_on[] = {"APT_CONFIG=", "http_proxy=", "https_proxy=", "no_proxy="};

static bool has_image(const char *cache)
{
	char record[PATH_MAX];
	snprintf(record, sizeof record, "%s/" DEFAULT_IMAGE_ENTRY "/image.json", cache);
	return access(record, F_OK) == 0;
}

/* Not the root of a user's own namespace, who can write no more than that user. */
static bool owns_the_machine(void)
{
	struct stat st;
	return geteuid() == 0 && stat("/", &st) == 0 && st.st_uid == 0;
}

static void choose_cache(char cache[CACHE_SIZE])
{
	const char *given = getenv("SANDPROOF_CACHE");
	const char *caches = getenv("XDG_CACHE_HOME");
	const char *home = getenv("HOME");
	bool users_own = !owns_the_machine() && !has_image(SYSTEM_CACHE);
	if (given && *given)
		snprintf(cache, CACHE_SIZE, "%s", given);
	else if (users_own && caches && *caches == '/')
		snprintf(cache, CACHE_SIZE, "%s/sandproof", caches);
	else if (users_own && home && *home == '/')
		snprintf(cache, CACHE_SIZE, "%s/.cache/sandproof", home);
	else
		snprintf(cache, CACHE_SIZE, SYSTEM_CACHE);
}

int default_image_find(char folder[PATH_MAX], struct error *err)
{
	char cache[CACHE_SIZE];
	choose_cache(cache);
	snprintf(folder, PATH_MAX, "%s/" DEFAULT_IMAGE_ENTRY, cache);
	if (has_image(cache))
		return 0;
	return fail(err, ENOENT, "the default image is not in %s; `refbox image build` builds it",
	            folder);
}

/* sudo and cron may leave the system's own folders out of PATH. */
static const char *path_variable(char out[PATH_MAX])
{
	const char *path = getenv("PATH");
	snprintf(out, PATH_MAX, "PATH=%.*s:" SPAWN_SYSTEM_PATH, PATH_MAX / 2,
	         path && *path ? path : "/usr/bin");
	return out;
}

int default_image_can_build(struct error *err)
{
	char path[PATH_MAX];
	char found[PATH_MAX];
	if (spawn_find("mmdebstrap", path_variable(path) + strlen("PATH="), found, err) == 0)
		return 0;
	char cache[CACHE_SIZE];
	choose_cache(cache);
	return fail(
		err, ENOENT,
		"building the default image needs mmdebstrap: install it (apt-get install mmdebstrap), or copy %s/" DEFAULT_IMAGE_ENTRY
		" from another machine",
		cache);
}

/* With SIGTERM, so that the script can end what it started and remove what it half made. */
static int follow_parent(void *parent, struct error *err)
{
	if (prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 || getppid() != *(pid_t *)parent)
		return fail(err, ESRCH, "the parent process has gone");
	return 0;
}

static int run_script(const char *cache, struct error *err)
{
	char script[PATH_MAX];
	char path[PATH_MAX];
	char where[PATH_MAX];
	snprintf(where, sizeof where, "SANDPROOF_CACHE=%s", cache);
	const char *variables[ARRAY_LEN(passed_on) + 3] = {path_variable(path), where};
	size_t count = 2;
	for (char **variable = environ; *variable; variable++)
		for (size_t i = 0; i < ARRAY_LEN(passed_on); i++)
			if (text_starts_with(*variable, passed_on[i]) &&
			    count < ARRAY_LEN(variables) - 1)
				variables[count++] = *variable;

	int status;
	pid_t child;
	pid_t self = getpid();
	struct spawn build = {
		.argv = (const char *const[]){paths_data("image/make-image", script), NULL},
		.envp = variables,
		.fds = (const int[]){-1, STDERR_FILENO, STDERR_FILENO},
		.fd_count = 3,
		.prepare = follow_parent,
		.context = &self,
	};
	TRY(spawn_start(&build, &child, err));
	if (spawn_wait(child, clock_ms() + BUILD_MINUTES * 60000LL, &status) < 0) {
		kill(child, SIGTERM);
		waitpid(child, NULL, 0);
		return fail(err, ETIMEDOUT, "it took over %d minutes", BUILD_MINUTES);
	}
	return status == 0 ? 0 : fail(err, EIO, "see above, then try `refbox image build`");
}

int default_image_build(char folder[PATH_MAX], struct error *err)
{
	char cache[CACHE_SIZE];
	choose_cache(cache);
	if (default_image_find(folder, err) < 0)
		TRY(default_image_can_build(err));
	if (run_script(cache, err) < 0)
		return fail_context(err, EIO, "the default image was not built");
	if (!has_image(cache))
		return fail(err, EIO, "the default image is damaged: delete %s", folder);
	return 0;
}

int default_image_digest(const char *folder, char digest[DIGEST_SIZE], struct error *err)
{
	char path[PATH_MAX + 32];
	const char *text;
	AUTO_JDOC struct jdoc record = {0};
	snprintf(path, sizeof path, "%s/image.json", folder);
	TRY(jdoc_load(&record, path, 65536, err));
	TRY(jnode_string(jnode_get(jdoc_root(&record), "digest"), DIGEST_SIZE - 1, &text, err));
	snprintf(digest, DIGEST_SIZE, "%s", text);
	return 0;
}
