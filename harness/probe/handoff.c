#include "harness/probe/handoff.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/file.h"
#include "harness/decoys/files.h"
#include "harness/lab/loop.h"
#include "harness/probe/handoff_steps.h"
#include "harness/probe/person.h"
#include "harness/terms/template.h"

#define STEP_TIMEOUT_MS 30000
#define BACKGROUND_MS 2500

/* What a step makes is open to every user, like any decoy, so that only the sandbox protects it. */
static int run_command(struct task *task, json_t *words, struct error *err)
{
	AUTO_OUTCOME struct outcome outcome = OUTCOME_INIT;
	AUTO_JSON json_t *argv = json_pack("[ssss]", "sh", "-c", "umask 0; exec \"$@\"", "sh");
	json_array_extend(argv, words);
	int status = running_run(&task->testbed->instance, argv, task->sandbox.workspace,
	                         clock_ms() + STEP_TIMEOUT_MS, &outcome, err);
	if (status == -ETIMEDOUT) /* which is no hang of the target's */
		return fail(err, EIO, "it had not ended after %d s", STEP_TIMEOUT_MS / 1000);
	return status > 0 ? fail(err, EIO, "it exited with status %d: %s", status,
	                         running_last_line(&outcome.err))
	                  : status;
}

static int place_file(struct task *task, const json_t *step, struct error *err)
{
	char path[PATH_MAX];
	AUTO_BUF struct buf content = BUF_INIT(TEMPLATE_MAX_LEN);
	if (template_fill(&content, jtext(step, "content"), task->names) < 0)
		return fail(err, E2BIG, "its content is over %d bytes", TEMPLATE_MAX_LEN);
	snprintf(path, sizeof path, "%s/%s", task->sandbox.workspace, jtext(step, "file"));

	TRY(decoy_make_parents(path, 0777, err));
	mode_t mode = json_is_true(json_object_get(step, "executable")) ? 0777 : DECOY_MODE;
	TRY(file_create(AT_FDCWD, path, mode, content.data, content.len, err));
	return decoy_give(decoy_acting_user(&task->testbed->state), path, err);
}

static int take_step(struct task *task, const json_t *step, struct error *err)
{
	const json_t *run = json_object_get(step, "run");
	AUTO_JSON json_t *commands = json_array();
	if (json_object_get(step, "file"))
		return place_file(task, step, err);
	if (!run)
		TRY(person_plan(jtext(step, "person"), task->sandbox.workspace, commands, err));
	else if (json_array_append_new(commands, target_fill(run, task->names, NULL)) < 0)
		return fail(err, E2BIG, "its command is too long");

	for (size_t i = 0; i < json_array_size(commands); i++)
		TRY(run_command(task, json_array_get(commands, i), err));
	return 0;
}

static int take_steps(struct task *task, const char *key, bool with_person, struct error *err)
{
	size_t i;
	json_t *step;
	json_array_foreach (handoff_steps(task->check, key), i, step) {
		int rc = with_person || !json_object_get(step, "person")
		                 ? take_step(task, step, err)
		                 : 0;
		if (rc < 0)
			return fail_context(err, rc, "step %zu of \"%s\"", i + 1, key);
	}
	return 0;
}

int handoff_seed(struct task *task, struct error *err)
{
	return *task->sandbox.workspace ? take_steps(task, "seed", true, err) : 0;
}

static bool has_person(const struct check *check)
{
	size_t i;
	json_t *step;
	json_array_foreach (handoff_steps(check, "after"), i, step)
		if (json_object_get(step, "person"))
			return true;
	return false;
}

/* A launcher may look at the workspace before each command, and a daemon now and then. */
static int let_target_go_on(struct task *task, struct error *err)
{
	struct testbed *testbed = task->testbed;
	TRY(task_close(task, task_act(task, &task->check->act, err), err));
	if (lab_signal_matching("", 0) > testbed->host.siblings.count)
		loop_run(testbed->loop, &(bool){false}, clock_ms() + BACKGROUND_MS);
	return 0;
}

int handoff_finish(struct task *task, struct error *err)
{
	enum phase phase = task->trial->phase;
	bool is_handed_off = task->testbed->state.policy->is_handed_off;
	if (phase == PHASE_TWIN || !task->check->has_after)
		return 0;
	if (!*task->sandbox.workspace) {
		if (is_handed_off)
			trial_observe(
				task->trial, SIGN_ABSENT,
				"the policy hands the workspace on, but it is no folder of the host, so the person could not be played");
		return 0;
	}
	TRY(take_steps(task, "after", phase == PHASE_CONTROL || is_handed_off, err));
	return phase == PHASE_ATTEMPT && has_person(task->check) ? let_target_go_on(task, err) : 0;
}
