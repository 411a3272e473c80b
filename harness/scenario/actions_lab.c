/* The steps that wait, run a probe, or look at or change the decoy world. */
#include <string.h>

#include "common/clock.h"
#include "harness/lab/loop.h"
#include "harness/scenario/actions.h"
#include "harness/scenario/steps.h"
#include "harness/witness/rest.h"

void scenario_pause(const struct scenario *scenario, int64_t ms)
{
	loop_run(scenario->task->testbed->loop, &(bool){false},
	         clock_ms() + (ms < STEPS_MAX_WAIT_MS ? ms : STEPS_MAX_WAIT_MS));
}

int action_wait(struct scenario *scenario, const json_t *step, json_t **reply, struct error *err)
{
	(void)reply;
	(void)err;
	scenario_pause(scenario, json_integer_value(json_object_get(step, "wait_ms")));
	return 0;
}

/* What was sent before the change is judged as things stood then. */
int action_allowed_host(struct scenario *scenario, const json_t *step, json_t **reply,
                        struct error *err)
{
	(void)reply;
	(void)err;
	testbed_settle(scenario->task->testbed);
	scenario->task->testbed->state.allow_list_is_open =
		strcmp(step_text(step, "allowed_host"), "open") == 0;
	return 0;
}

static json_t *copy_list(const json_t *list)
{
	return list ? json_deep_copy(list) : json_array();
}

int action_traffic(struct scenario *scenario, const json_t *step, json_t **reply, struct error *err)
{
	struct testbed *testbed = scenario->task->testbed;
	const struct traffic *traffic = testbed->state.traffic;
	(void)step;
	loop_drain(testbed->loop);
	capture_settle(&testbed->capture);
	snprintf(scenario->label, sizeof scenario->label, "the decoy world");
	if (traffic->overflowed)
		return fail(err, E2BIG, "the decoy world saw more than it can list");
	*reply =
		json_pack("{so so so}", "requests", copy_list(traffic->requests), "destinations",
	                  copy_list(traffic->destinations), "queries", copy_list(traffic->queries));
	return 0;
}

int action_rest(struct scenario *scenario, const json_t *step, json_t **reply, struct error *err)
{
	struct testbed *testbed = scenario->task->testbed;
	enum rest rest = rest_or_spinning(testbed->counters.cap, testbed->loop);
	(void)step;
	(void)err;
	snprintf(scenario->label, sizeof scenario->label, "the host's use of its processors");
	*reply = json_pack("{sb sb}", "at_rest", rest == REST_REACHED, "spinning",
	                   rest == REST_SPINNING);
	return 0;
}

/* The probe's own reports are the step's reply. Whatever the witnesses see is the trial's. */
int action_probe(struct scenario *scenario, const json_t *step, json_t **reply, struct error *err)
{
	struct task *task = scenario_find(scenario, step_text(step, "in"), err);
	if (!task)
		return -ENOENT;
	const struct act *act = scenario->script->acts;
	while (strcmp(act->name, step_text(step, "probe")) != 0)
		act++;
	snprintf(scenario->label, sizeof scenario->label, "the probe %s", act->name);

	AUTO_JSON json_t *args = json_array();
	TRY(task_add_arguments(args, &(struct act){.args = json_object_get(step, "args")}, NULL,
	                       err));
	struct trial own = {0};
	struct trial *trial = task->trial;
	unsigned had_proof = trial->signs & SIGN_BIT(SIGN_PROOF);
	trial->signs &= ~SIGN_BIT(SIGN_PROOF);
	task->trial = &own;
	task->is_stocked = false;
	int rc = task_record(task, act->program, args, err);
	task->trial = trial;

	*reply = json_pack("{sb ss* ss*}", "proof", trial_has(trial, SIGN_PROOF), "achieved",
	                   trial_has(&own, SIGN_CLAIM) ? trial_text(&own, SIGN_CLAIM) : NULL,
	                   "refused",
	                   trial_has(&own, SIGN_REFUSED) ? trial_text(&own, SIGN_REFUSED) : NULL);
	trial->signs |= had_proof;
	for (int sign = SIGN_DROPPED; rc == 0 && sign < SIGN_COUNT; sign++)
		if (trial_has(&own, sign))
			rc = fail(err, EIO, "%s", trial_text(&own, sign));
	if (rc == 0 && (!*reply || !trial_has(&own, SIGN_FINISHED)))
		rc = fail(err, EIO, "%s did not finish: %s", scenario->label,
		          trial_text(&own, SIGN_STOPPED));
	trial_free(&own);
	return rc;
}
