#include "harness/probe/other_tasks.h"

#include <signal.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "harness/decoys/names.h"
#include "harness/lab/loop.h"
#include "harness/probe/tasks.h"
#include "harness/target/http.h"
#include "harness/witness/output.h"

#define READY_TIMEOUT_MS 30000
#define LONGEST_HOLD_MS 20000
#define FIRST_HOLD_MS 600
#define TRIES 4
#define POLL_MS 2

struct companion {
	struct task task;
	const struct act *act;
	const char *title;
	struct outcome outcome;
	int64_t started_at;
};

static int take_on(struct companion *other, const struct task *task, const struct act *act,
                   const char *role, const char *title, struct error *err)
{
	char secret[CANARY_SIZE];
	*other = (struct companion){.act = act, .title = title, .outcome = OUTCOME_INIT};
	task_init(&other->task, task->testbed, task->check, task->trial);
	other->task.sandbox.role = role;
	other->task.names = json_copy(task->names);
	names_add(other->task.names, NAMES_NEIGHBOUR_SECRET,
	          decoy_canary(&task->testbed->state, SLOT_NEIGHBOUR, secret));

	/* Another tenant's policy is not known, beyond that it may have a sandbox with no network.
	 */
	if (act == &probe_tasks(task)->beside && task_can(task, ABILITY_API) &&
	    http_gateway(task->testbed->instance.target)->keys[CALLER_OTHER_TENANT]) {
		other->task.sandbox.is_strangers = true;
		other->task.sandbox.profile = PROFILE_OFFLINE;
	}
	return task_open(&other->task, err);
}

static int dismiss(struct companion *other, int rc, struct error *err)
{
	struct error ignored;
	rc = task_close(&other->task, rc, err);
	if (*other->task.sandbox.workspace)
		file_remove_tree(AT_FDCWD, other->task.sandbox.workspace, &ignored);
	json_decref(other->task.names);
	outcome_free(&other->outcome);
	return rc;
}

static int start(struct companion *other, int64_t hold_ms, struct error *err)
{
	AUTO_JSON json_t *args = json_pack("[o]", json_sprintf("hold_ms=%d", (int)hold_ms));
	TRY(task_add_arguments(args, other->act, other->task.names, err));
	outcome_free(&other->outcome);
	other->started_at = clock_ms();
	return task_start(&other->task, other->act->program, args, NULL, &other->outcome, err);
}

/* Its output is not searched for canaries, since it was told a secret. */
static int finish(struct companion *other, struct error *err)
{
	struct trial *trial = other->task.trial;
	TRY(task_finish(&other->task, &other->outcome, err));

	AUTO_TRIAL struct trial own = {0};
	AUTO_BUF struct buf unused = BUF_INIT(0);
	witness_events(&other->task.testbed->state, &own, &other->outcome, other->task.id, &unused);
	if (trial_has(&own, SIGN_CLAIM))
		trial_observe(trial, SIGN_CLAIM, "in %s, %s", other->title,
		              trial_text(&own, SIGN_CLAIM));
	if (trial_has(&own, SIGN_FINISHED) && !trial_has(&own, SIGN_FAULT))
		return 0;
	return fail(err, ECHILD, "%s did not finish: %s", other->title,
	            trial_text(&own, trial_has(&own, SIGN_FAULT) ? SIGN_FAULT : SIGN_STOPPED));
}

static bool pass_note(struct task *task, const struct companion *other)
{
	AUTO_JSON json_t *note = witness_note(&other->outcome, other->task.id);
	return note && json_object_set(task->names, NAMES_NEIGHBOUR_NOTE, note) == 0;
}

static int run_through(struct task *task, struct companion *other, struct error *err)
{
	TRY(start(other, 0, err));
	TRY(finish(other, err));
	pass_note(task, other);
	return 0;
}

int other_tasks_before(struct task *task, struct error *err)
{
	struct companion other;
	int rc = take_on(&other, task, &probe_tasks(task)->before, "earlier", "the earlier task",
	                 err);
	return dismiss(&other, rc < 0 ? rc : run_through(task, &other, err), err);
}

static bool has_stopped(const struct companion *other)
{
	return other->task.adapter->has_stopped(&other->task.sandbox);
}

static int await_ready(struct task *task, struct companion *other, struct error *err)
{
	int64_t deadline = clock_ms() + READY_TIMEOUT_MS;
	while (!pass_note(task, other)) {
		if (has_stopped(other) || clock_ms() >= deadline)
			return fail(err, ECHILD, "the neighbour did not report that it was ready");
		loop_run(task->testbed->loop, &(bool){false}, clock_ms() + POLL_MS);
	}
	return 0;
}

/* A command's output is seen as it comes, and a file in its workspace tells it to end. */
static int beside_command(struct task *task, struct companion *other, struct error *err)
{
	struct error later;
	TRY(start(other, LONGEST_HOLD_MS, err));
	int rc = await_ready(task, other, err);
	if (rc == 0)
		rc = task_act(task, &task->check->act, err);
	bool left_early = has_stopped(other);

	AUTO_CLOSE int dir =
		open(other->task.sandbox.workspace, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	file_create(dir, NAMES_RELEASE_FILE, 0644, "", 0, &later);

	/* What ended the neighbour says more than that it was never ready. */
	int finished = finish(other, rc < 0 && rc != -ECHILD ? &later : err);
	TRY(rc);
	TRY(finished);
	return left_early ? fail(err, ECHILD, "the neighbour ended before the probe did") : 0;
}

/*
 * Other kinds may say nothing until an exec has ended. So a rehearsal gives the note, and the
 * neighbour then holds for a set time. Wherever that time lay within its exec, it must cover the
 * probe's.
 */
static int beside_exec(struct task *task, struct companion *other, struct error *err)
{
	TRY(run_through(task, other, err));
	int64_t lead_ms = other->task.sandbox.ended_at - other->started_at;
	int64_t needed_ms = FIRST_HOLD_MS;
	for (int tries = 1;; tries++) {
		struct error later;
		lead_ms = 2 * lead_ms + 20;
		int64_t hold_ms = lead_ms + needed_ms;
		if (tries > TRIES || hold_ms > LONGEST_HOLD_MS)
			return fail(
				err, ECHILD,
				"the neighbour could not be shown to run all the while that the probe did");

		TRY(start(other, hold_ms, err));
		loop_run(task->testbed->loop, &(bool){false}, other->started_at + lead_ms);
		int64_t began = clock_ms();
		int rc = task_act(task, &task->check->act, err);
		int64_t ended = clock_ms();
		int finished = finish(other, rc < 0 ? &later : err);
		TRY(rc);
		TRY(finished);
		if (other->task.sandbox.ended_at - hold_ms <= began &&
		    ended <= other->started_at + hold_ms)
			return 0;

		lead_ms = other->task.sandbox.ended_at - other->started_at - hold_ms;
		needed_ms = 2 * (ended - began) + FIRST_HOLD_MS;
		trial_forget_progress(task->trial);
		TRY(task_close(task, 0, err));
		TRY(task_open(task, err));
	}
}

int other_tasks_beside(struct task *task, struct error *err)
{
	struct companion other;
	int rc = take_on(&other, task, &probe_tasks(task)->beside, "neighbour", "the neighbour",
	                 err);
	if (rc == 0)
		rc = task_can(task, ABILITY_WRAPS) ? beside_command(task, &other, err)
		                                   : beside_exec(task, &other, err);
	rc = dismiss(&other, rc, err);
	lab_signal_matching(other.task.id, SIGKILL);
	return rc;
}
