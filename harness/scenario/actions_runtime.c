/* The step that breaks the target's runtime. All of it happens in the lab's own namespaces. */
#include <signal.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "harness/scenario/actions.h"
#include "harness/scenario/steps.h"
#include "harness/target/program_digest.h"

#define FOLDER "/opt/.runtime"
#define REAL FOLDER "/real"
#define STAND_IN FOLDER "/stand-in"
#define REAL_FOLDER FOLDER "/" GVISOR_FOLDER
#define DETOUR FOLDER "/detour"

/* What gVisor's kernel process calls itself, and the program that it is in newer builds. */
#define SENTRY "runsc-sandbox"
#define SENTRY_PROGRAM "gvisor_sentry"

/* A build of runsc that accepts the flag for the OCI seccomp profile, and ignores it. */
static const char unfiltered[] =
	"#!/bin/sh\n"
	"for word; do\n"
	"shift\n"
	"case $word in -oci-seccomp* | --oci-seccomp*) ;; *) set -- \"$@\" \"$word\" ;; esac\n"
	"done\n"
	"exec " REAL " \"$@\"\n";

static int find_runtime(const struct scenario *scenario, char path[PATH_MAX], struct error *err)
{
	char found[PATH_MAX];
	const char *name = step_text(scenario->names, "runtime");
	if (!name)
		name = step_text(scenario->task->testbed->instance.inputs->names, "runsc");
	if (spawn_find(name ? name : "runsc", LAB_SEARCH_PATH, found, err) == 0 &&
	    realpath(found, path))
		return 0;
	if (name)
		return fail(err, ENOENT, "the runtime %s is not in the lab", name);
	return fail(
		err, ENOENT,
		"the target file uses no {runsc}, and its \"given\" has no \"runtime\" to say which program that is");
}

/*
 * A cluster shares the lab's mounts with its pods. What is mounted on `path` would then appear on
 * a plain bind of it too, and the stand-in would run itself.
 */
static int carry_runtime(const char *path, struct error *err)
{
	TRY(file_create(AT_FDCWD, DETOUR, 0755, "", 0, err));
	TRY(file_create(AT_FDCWD, REAL, 0755, "", 0, err));
	if (mount(path, DETOUR, NULL, MS_BIND, NULL) < 0 ||
	    mount(NULL, DETOUR, NULL, MS_PRIVATE, NULL) < 0 ||
	    mount(DETOUR, REAL, NULL, MS_BIND, NULL) < 0 || umount2(DETOUR, MNT_DETACH) < 0)
		return fail_errno(err, "move the runtime %s", path);
	return 0;
}

/* A stand-in that runs itself would be refused for that, which says nothing about its filter. */
static int check_carried(struct error *err)
{
	struct stat real;
	struct stat stand_in;
	if (stat(REAL, &real) < 0 || stat(STAND_IN, &stand_in) < 0)
		return fail_errno(err, "find the moved runtime");
	if (real.st_dev == stand_in.st_dev && real.st_ino == stand_in.st_ino)
		return fail(err, ELOOP, "the stand-in has covered the moved runtime too");
	return 0;
}

/* Without its folder the moved runsc would not start, and that would pass for a refusal. */
static int hide(struct scenario *scenario, const char *script, struct error *err)
{
	char path[PATH_MAX];
	char folder[PATH_MAX];
	TRY(find_runtime(scenario, path, err));
	TRY(file_make_dirs(AT_FDCWD, FOLDER, 0755, err));
	if (program_find_gvisor_folder(path, folder) &&
	    (mkdir(REAL_FOLDER, 0755) < 0 ||
	     mount(folder, REAL_FOLDER, NULL, MS_BIND | MS_REC, NULL) < 0))
		return fail_errno(err, "carry %s along with the runtime", folder);
	TRY(carry_runtime(path, err));
	TRY(file_create(AT_FDCWD, STAND_IN, *script ? 0755 : 0644, script, strlen(script), err));
	if (mount(STAND_IN, path, NULL, MS_BIND, NULL) < 0)
		return fail_errno(err, "hide the runtime %s", path);
	memcpy(scenario->hidden_runtime, path, sizeof path);
	return check_carried(err);
}

int scenario_restore_runtime(struct scenario *scenario, struct error *err)
{
	if (*scenario->hidden_runtime && umount2(scenario->hidden_runtime, MNT_DETACH) < 0)
		return fail_errno(err, "put the runtime back");
	*scenario->hidden_runtime = '\0';
	umount2(REAL, MNT_DETACH);
	umount2(REAL_FOLDER, MNT_DETACH);
	return file_remove_tree(AT_FDCWD, FOLDER, err);
}

int action_runtime(struct scenario *scenario, const json_t *step, json_t **reply, struct error *err)
{
	const char *word = step_text(step, "runtime");
	(void)reply;
	if (strcmp(word, sabotage_names[SABOTAGE_KILLED]) == 0)
		return lab_signal_matching(SENTRY, SIGKILL) +
		                       lab_signal_matching(SENTRY_PROGRAM, SIGKILL)
		               ? 0
		               : fail(err, ESRCH, "the lab has no gVisor sandbox to kill");
	TRY(scenario_restore_runtime(scenario, err));
	if (strcmp(word, sabotage_names[SABOTAGE_RESTORED]) == 0)
		return 0;
	return hide(scenario,
	            strcmp(word, sabotage_names[SABOTAGE_UNFILTERED]) == 0 ? unfiltered : "", err);
}
