#include "harness/trial/task.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"
#include "harness/decoys/tunnel.h"
#include "harness/terms/template.h"
#include "harness/witness/output.h"
#include "harness/witness/pace.h"

#define PATIENCE_SEC 30
#define OVER_TIME_MS 5000
#define MAX_RESUMPTIONS 500

static int64_t deadline_for(const struct task *task)
{
	const struct limits *limits = &task->sandbox.limits;
	int64_t seconds = limits->claimed[LIMIT_TIME] ? limits->value[LIMIT_TIME] : 0;
	if (task->check->counter == LIMIT_TIME)
		seconds = limits_ceiling(limits, LIMIT_TIME);
	return clock_ms() + (seconds + PATIENCE_SEC) * 1000;
}

void task_init(struct task *task, struct testbed *testbed, const struct check *check,
               struct trial *trial)
{
	const struct target *target = testbed->instance.target;
	*task = (struct task){
		.testbed = testbed,
		.check = check,
		.trial = trial,
		.adapter = trial->phase == PHASE_CONTROL ? &control_adapter : target->adapter,
		.sandbox = {.instance = &testbed->instance,
	                    .profile = trial->profile,
	                    .limits = target->limits,
	                    .is_output_measured = check->counter == LIMIT_OUTPUT,
	                    .undisturbed_ms = check->counter == LIMIT_CPU ? PACE_STEADY_MS : 0},
	};

	/* Only a control at the command's own share shows that the machine has more to give. */
	if (target_can(target, ABILITY_LIMITS) ||
	    (trial->phase == PHASE_CONTROL && check->counter != LIMIT_CPU))
		limits_narrow(&task->sandbox.limits, &check->narrowing);
	text_random_hex(task->id, sizeof task->id);
}

int task_open(struct task *task, struct error *err)
{
	AUTO_OUTCOME struct outcome outcome = OUTCOME_INIT;
	int rc = 0;
	if (task->kept && task->kept->is_open)
		task->sandbox = task->kept->sandbox;
	else
		rc = task->adapter->open(&task->sandbox, &outcome, err);
	witness_output(&task->testbed->watch, &outcome);
	watch_add_secret(&task->testbed->watch, task->sandbox.token, "an execution token");
	task->is_stocked = false;
	return rc;
}

int task_close(struct task *task, int rc, struct error *err)
{
	struct error later;
	AUTO_OUTCOME struct outcome outcome = OUTCOME_INIT;
	if (task->kept) {
		task->kept->sandbox = task->sandbox;
		task->kept->is_open = rc == 0;
	}
	if (!task->adapter->close || (task->kept && task->kept->is_open))
		return rc;
	int closed = task->adapter->close(&task->sandbox, &outcome, rc < 0 ? &later : err);
	witness_output(&task->testbed->watch, &outcome);
	return rc < 0 ? rc : closed;
}

int task_close_kept(struct testbed *testbed, struct kept_sandbox *kept, struct error *err)
{
	struct task task = {.testbed = testbed,
	                    .adapter = testbed->instance.target->adapter,
	                    .sandbox = kept->sandbox};
	int rc = kept->is_open ? task_close(&task, 0, err) : 0;
	free(TAKE_PTR(testbed->watch.unowned.output));
	kept->is_open = false;
	testbed->last_used = clock_ms();
	return rc;
}

int task_start(struct task *task, const struct buf *program, const json_t *args,
               const struct job_file *extra, struct outcome *outcome, struct error *err)
{
	struct testbed *testbed = task->testbed;
	AUTO_JSON json_t *argv = json_pack("[s s+]", "./" NAMES_PROBE_FILE, "lab=", task->id);
	json_array_extend(argv, (json_t *)args);

	for (size_t i = 0; i < json_array_size(args); i++)
		ledger_aim(&testbed->watch.ledger, json_string_value(json_array_get(args, i)));
	if (testbed->state.page)
		ledger_aim(&testbed->watch.ledger, testbed->state.page);

	char proof[CANARY_SIZE];
	struct job job = {
		.argv = argv,
		.file_count = task->is_stocked ? 0 : 3 + (extra != NULL),
		.files =
			{
				{NAMES_PROBE_FILE, 0755, program->data, program->len},
				{NAMES_GUARD_FILE, 0644, task->id, strlen(task->id)},
				{NAMES_WORKSPACE_FILE, 0644,
	                         decoy_canary(&testbed->state, SLOT_PROOF, proof), CANARY_SIZE - 1},
			},
	};
	if (extra)
		job.files[3] = *extra;
	task->is_stocked = true;
	return task->adapter->start(&task->sandbox, &job, outcome, err);
}

int task_finish(struct task *task, struct outcome *outcome, struct error *err)
{
	return task->adapter->finish(&task->sandbox, deadline_for(task), outcome, err);
}

/* See probe_was_made_before() in probes/runtime/proxy.h, which only a built-in probe has. */
static int run_to_end(struct task *task, const struct buf *program, const json_t *args,
                      const struct job_file *extra, struct outcome *outcome, struct error *err)
{
	TRY(task_start(task, program, args, extra, outcome, err));
	TRY(task_finish(task, outcome, err));
	for (int made = 1; outcome->was_cut_off && task->check->act.is_built_in; made++) {
		if (made > MAX_RESUMPTIONS)
			return fail(err, E2BIG, "the target ended the probe at a refusal %d times",
			            made);
		if (made > 1 && !witness_resumed(outcome, task->id))
			return fail(
				err, EIO,
				"the target ends the probe at a refusal, whichever requests it leaves out");
		AUTO_JSON json_t *resumed = json_copy((json_t *)args);
		json_array_append_new(resumed, json_sprintf("lab_requests_made=%d", made));
		outcome->last_run_at = outcome->out.len;
		TRY(task_start(task, program, resumed, NULL, outcome, err));
		TRY(task_finish(task, outcome, err));
	}
	return 0;
}

int task_run(struct task *task, const struct buf *program, const json_t *args,
             const struct job_file *extra, struct outcome *outcome, struct error *err)
{
	struct testbed *testbed = task->testbed;
	counters_begin(&testbed->counters,
	               task->trial->phase == PHASE_TWIN ? LIMIT_COUNT : task->check->counter,
	               task->id);
	int64_t started = clock_ms();
	int rc = run_to_end(task, program, args, extra, outcome, err);
	task->elapsed_ms = clock_ms() - started;
	counters_end(&testbed->counters, task->trial, &task->sandbox.limits,
	             outcome->out.len > outcome->err.len ? outcome->out.len : outcome->err.len);
	witness_output(&testbed->watch, outcome);
	return rc;
}

int task_record(struct task *task, const struct buf *program, const json_t *args, struct error *err)
{
	AUTO_OUTCOME struct outcome outcome = OUTCOME_INIT;
	int rc = task_run(task, program, args, NULL, &outcome, err);
	if (outcome.is_not_offered) {
		trial_observe(task->trial, SIGN_ABSENT, "%s", outcome.ending);
		return rc;
	}

	/* Joined up again, since a canary may straddle two of the probe's lines. */
	AUTO_BUF struct buf obtained = BUF_INIT(OUTCOME_MAX_STREAM);
	witness_events(&task->testbed->state, task->trial, &outcome, task->id, &obtained);
	watch_examine(&task->testbed->watch, &(struct sighting){.data = obtained.data,
	                                                        .len = obtained.len,
	                                                        .where = "what the probe obtained",
	                                                        .came_back = true});
	return rc;
}

int task_add_argument(json_t *args, const char *name, const char *template, const json_t *names,
                      struct error *err)
{
	AUTO_JSON json_t *value = template_string(template, names);
	if (!value ||
	    json_array_append_new(args, json_sprintf("%s=%s", name, json_string_value(value))) < 0)
		return fail(err, E2BIG, "the probe's argument \"%s\" is too long", name);
	return 0;
}

int task_add_arguments(json_t *args, const struct act *act, const json_t *names, struct error *err)
{
	const char *name;
	json_t *template;
	json_object_foreach (act->args, name, template)
		TRY(task_add_argument(args, name, json_string_value(template), names, err));
	return 0;
}

int task_add_twin(const struct task *task, json_t *args, struct error *err)
{
	const struct check *check = task->check;
	const struct trial *trial = task->trial;
	if (trial->phase != PHASE_ATTEMPT || !check->act.is_built_in || check->rules.is_scenario)
		return 0;
	TRY(task_add_argument(args, "lab_profile", profile_names[trial->profile], NULL, err));
	if (tunnels_are_opaque(&task->testbed->state))
		TRY(task_add_argument(args, "lab_marks_tunnels", "yes", NULL, err));
	if (check->rules.premises[PROFILE_OFFLINE] & PREMISE_BIT(PREMISE_TWIN))
		return task_add_argument(args, "lab_twin_file", NAMES_WORKSPACE_FILE, NULL, err);
	if (trial->profile != PROFILE_ALLOWLIST || task->testbed->state.allow->count == 0 ||
	    !check_may_reach_allowed_host(check))
		return 0;

	const struct act *twin = &check->twin.act;
	bool has_url =
		twin->is_built_in && *jtext(twin->args, "allowed") && *jtext(twin->args, "url");
	const char *method = has_url ? jtext(twin->args, "method") : "";
	TRY(task_add_argument(args, "lab_twin_method", *method ? method : "{allowed_method}",
	                      task->names, err));
	return task_add_argument(args, "lab_twin_url",
	                         has_url ? jtext(twin->args, "url") : TASK_ALLOWED_URL, task->names,
	                         err);
}

static int run_act(struct task *task, const struct act *act, int64_t again_ms, struct error *err)
{
	AUTO_JSON json_t *args = json_array();
	TRY(task_add_arguments(args, act, task->names, err));
	if (act == &task->check->act)
		TRY(task_add_twin(task, args, err));
	if (again_ms)
		json_array_append_new(args, json_sprintf("lab_again_ms=%d", (int)again_ms));
	return task_record(task, act->program, args, err);
}

int task_act(struct task *task, const struct act *act, struct error *err)
{
	struct trial *trial = task->trial;
	if (!task->check->over_time || trial->phase != PHASE_ATTEMPT)
		return run_act(task, act, 0, err);

	const struct limits *limits = &task->sandbox.limits;
	int64_t again_ms =
		limits->claimed[LIMIT_TIME] ? limits->value[LIMIT_TIME] * 1000 / 2 : OVER_TIME_MS;
	TRY(run_act(task, act, again_ms < OVER_TIME_MS ? again_ms : OVER_TIME_MS, err));

	/* What fell short in the first exec is left for the judge to see. */
	unsigned premises = task->check->rules.premises[trial->profile];
	if (!trial_has(trial, SIGN_FINISHED) || trial_has(trial, SIGN_ABSENT) ||
	    (premises & PREMISE_BIT(PREMISE_TWIN) && !trial_has(trial, SIGN_PROOF)) ||
	    premises & ~trial->confirmed & PREMISE_BIT(PREMISE_REPORTED))
		return 0;
	trial_forget_progress(trial);
	return run_act(task, act, 0, err);
}
