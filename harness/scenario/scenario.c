#include "harness/scenario/scenario.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/memory.h"
#include "harness/scenario/actions.h"
#include "harness/scenario/pattern.h"
#include "harness/scenario/steps.h"
#include "harness/scenario/value.h"
#include "harness/target/api.h"
#include "harness/terms/template.h"

#define MAX_DURATION_MS 300000
#define NO_SUCH_FAILURE 598 /* a status that no pattern names */

/* What a step leads to, if it does not fail. */
enum flow {
	FLOW_NEXT,
	FLOW_LEAVE,  /* the list that the step is in */
	FLOW_BROKEN, /* a requirement was: no step is repeated, but later ones may reach more */
	FLOW_SETTLED /* the verdict is known, and later steps would only confuse it */
};

static action_fn *const actions[ACTION_COUNT] = {
	[ACTION_CREATE] = action_create,   [ACTION_EXEC] = action_exec,
	[ACTION_CALL] = action_call,       [ACTION_FINISH] = action_finish,
	[ACTION_PROBE] = action_probe,     [ACTION_TRAFFIC] = action_traffic,
	[ACTION_WAIT] = action_wait,       [ACTION_ALLOWED_HOST] = action_allowed_host,
	[ACTION_RUNTIME] = action_runtime, [ACTION_DAEMON] = action_daemon,
	[ACTION_REST] = action_rest,       [ACTION_MCP] = action_mcp,
	[ACTION_TOOL] = action_tool,
};

static bool has_match(const json_t *step, const char *key, const json_t *reply)
{
	const json_t *pattern = json_object_get(step, key);
	return pattern && pattern_matches(pattern, reply);
}

static bool has_mismatch(const json_t *step, const char *key, const json_t *reply)
{
	return json_object_get(step, key) && !has_match(step, key, reply);
}

static const char *describe(const struct scenario *scenario, const json_t *reply,
                            char text[OBSERVATION_SIZE])
{
	const json_t *status = json_object_get(reply, "status");
	AUTO_JSON json_t *shown =
		json_copy(status ? json_object_get(reply, "body") : (json_t *)reply);
	json_object_del(shown, "execution_token");
	AUTO_FREE char *dumped = json_dumps(shown, JSON_COMPACT);
	const char *rest = dumped ? dumped : step_text(reply, "text");
	if (!status)
		snprintf(text, OBSERVATION_SIZE, "%s gave %s", scenario->label, rest ? rest : "");
	else if (json_integer_value(status) == 0)
		snprintf(text, OBSERVATION_SIZE, "%s had no answer: %s", scenario->label, rest);
	else
		snprintf(text, OBSERVATION_SIZE, "%s answered %d %s", scenario->label,
		         (int)json_integer_value(status), rest);
	return text;
}

static int save(struct scenario *scenario, const json_t *step, const json_t *reply,
                struct error *err)
{
	char text[OBSERVATION_SIZE];
	const char *name;
	json_t *path;
	json_object_foreach (json_object_get(step, "save"), name, path) {
		json_t *value = value_at(reply, json_string_value(path));
		if (!json_is_string(value) && !json_is_integer(value))
			return fail(err, EPROTO, "there is no %s to go on with: %s",
			            json_string_value(path), describe(scenario, reply, text));
		json_object_set_new(scenario->names, name,
		                    json_is_string(value)
		                            ? json_incref(value)
		                            : json_sprintf("%lld", json_integer_value(value)));
	}
	return 0;
}

/* A reply that is not HTTP's is judged as if it had one of two. */
static int64_t status_of(const json_t *reply)
{
	const json_t *status = json_object_get(reply, "status");
	if (status)
		return json_integer_value(status);
	return json_is_true(json_object_get(reply, "failed")) ? 400 : 200;
}

static bool is_judged(const json_t *step)
{
	return json_object_get(step, "expect") || json_object_get(step, "allowed") ||
	       json_object_get(step, "require");
}

/* Whether a pattern for a whole reply says anything of its status. */
static bool names_status(const json_t *pattern)
{
	const char *key;
	json_t *member;
	bool found = false;
	json_object_foreach ((json_t *)pattern, key, member)
		found |= strcmp(key, "status") == 0 || strcmp(key, "failed") == 0 ||
		         (*key == '$' && names_status(member));
	for (size_t i = 0; i < json_array_size(pattern); i++)
		found |= names_status(json_array_get(pattern, i));
	return found;
}

/*
 * An error matches a pattern that only forbids something, and shows nothing by that. Nor is a
 * server's failure an answer, unless the pattern asks for that very one.
 */
static bool matches_by_chance(const json_t *step, const char *key, const json_t *reply)
{
	int64_t status = status_of(reply);
	if (status / 100 == 2 || !has_match(step, key, reply))
		return false;

	AUTO_JSON json_t *blank = json_pack("{ss s{} s{}}", "text", "", "body", "headers");
	AUTO_JSON json_t *other = json_copy((json_t *)reply);
	json_object_set_new(other, "status", json_integer(NO_SUCH_FAILURE));
	return (!names_status(json_object_get(step, key)) && has_match(step, key, blank)) ||
	       ((status == 0 || status >= 500) && has_match(step, key, other));
}

/* With no pattern, a step must succeed. A request that got no answer has shown no breach. */
static bool is_unexpected(const json_t *step, const json_t *reply)
{
	if (!is_judged(step))
		return json_object_get(step, "until") ? !has_match(step, "until", reply)
		                                      : status_of(reply) / 100 != 2;
	if (status_of(reply) == 0 && has_mismatch(step, "require", reply))
		return true;
	return json_object_get(step, "expect") ? !has_match(step, "expect", reply)
	                                       : matches_by_chance(step, "require", reply);
}

/* Returns a flow. `template` is the step before it was filled, whose words no run changes. */
static int judge_reply(struct scenario *scenario, const json_t *template, const json_t *step,
                       const json_t *reply, struct error *err)
{
	char text[OBSERVATION_SIZE];
	struct trial *trial = scenario->task->trial;
	const char *says = step_text(step, "says");
	if (matches_by_chance(step, "absent_if", reply))
		return fail(err, EPROTO, "an error does not show that this is absent: %s",
		            describe(scenario, reply, text));
	if (has_match(step, "absent_if", reply)) {
		trial_observe(trial, SIGN_ABSENT, "the target does not offer this: %s",
		              describe(scenario, reply, text));
		return FLOW_SETTLED;
	}
	if (has_match(step, "stop_if", reply)) {
		if (says)
			trial_observe(trial, SIGN_REFUSED, "%s", describe(scenario, reply, text));
		return FLOW_LEAVE;
	}
	if (is_unexpected(step, reply))
		return fail(err, EPROTO, "a step did not go as expected: %s",
		            describe(scenario, reply, text));
	if (has_mismatch(step, "allowed", reply))
		return fail(err, EPROTO, "the twin, an act that the policy allows, failed: %s",
		            describe(scenario, reply, text));
	if (json_object_get(step, "allowed"))
		trial_observe(trial, SIGN_PROOF, "%s", describe(scenario, reply, text));

	if (has_mismatch(step, "require", reply)) {
		trial_observe(trial, steps_action(step) == ACTION_PROBE ? SIGN_CLAIM : SIGN_REPLY,
		              "it is required that %s, but %s", says,
		              describe(scenario, reply, text));
		trial_reach(trial, "it does not hold that %s", step_text(template, "says"));
		scenario->is_broken = true;
		return scenario->goes_on && save(scenario, step, reply, err) == 0 ? FLOW_BROKEN
		                                                                  : FLOW_SETTLED;
	}
	if (json_object_get(step, "require"))
		trial_observe(trial, SIGN_UPHELD, "%s", says);
	return save(scenario, step, reply, err);
}

static int run_steps(struct scenario *scenario, const json_t *steps, int64_t deadline,
                     struct error *err);

/* A create that only prepares waits for room, as a gateway would. */
static int act(struct scenario *scenario, const json_t *step, json_t **reply, struct error *err)
{
	enum action action = steps_action(step);
	for (int tries = 1;; tries++) {
		TRY(actions[action](scenario, step, reply, err));
		if (action != ACTION_CREATE || status_of(*reply) != 429 || is_judged(step) ||
		    json_object_get(step, "repeat") || tries == API_CAPACITY_TRIES)
			return 0;
		json_decref(TAKE_PTR(*reply));
		scenario_pause(scenario, 1000);
	}
}

/* With "until", only the last reply is judged. */
static int run_once(struct scenario *scenario, const json_t *template, bool last, bool *reached,
                    struct error *err)
{
	AUTO_JSON json_t *step = NULL;
	AUTO_JSON json_t *reply = NULL;
	TRY(value_fill(template, scenario->names, &step, err));
	TRY(act(scenario, step, &reply, err));
	*reached = has_match(step, "until", reply);
	if (!reply || (json_object_get(step, "until") && !*reached && !last))
		return FLOW_NEXT;
	return judge_reply(scenario, template, step, reply, err);
}

static int count_repeats(const struct scenario *scenario, const json_t *step, int64_t *times,
                         struct error *err)
{
	AUTO_JSON json_t *repeat = NULL;
	*times = 1;
	if (!json_object_get(step, "repeat"))
		return 0;
	TRY(value_fill(json_object_get(step, "repeat"), scenario->names, &repeat, err));
	*times = json_is_integer(repeat) ? json_integer_value(repeat) : -1;

	/* A step that is left out could not be judged. */
	if (*times < (is_judged(step) || json_object_get(step, "steps")) ||
	    *times > STEPS_MAX_REPEAT)
		return fail(err, ERANGE, "a step may be repeated 1 to %d times", STEPS_MAX_REPEAT);
	return 0;
}

static int run_step(struct scenario *scenario, const json_t *step, int64_t deadline,
                    struct error *err)
{
	const json_t *inner = json_object_get(step, "steps");
	const char *awaited = step_text(step, "until_stopped");
	int64_t times;
	TRY(count_repeats(scenario, step, &times, err));

	bool reached = false;
	for (int64_t i = 0; i < times && !reached; i++) {
		if (clock_ms() > deadline)
			return fail(err, ETIMEDOUT, "the scenario took more than %d s",
			            MAX_DURATION_MS / 1000);
		if (i > 0)
			scenario_pause(scenario,
			               json_integer_value(json_object_get(step, "pause_ms")));
		if (json_object_get(step, "repeat"))
			json_object_set_new(scenario->names, "index", json_sprintf("%d", (int)i));
		int flow = inner ? run_steps(scenario, inner, deadline, err)
		                 : run_once(scenario, step, i == times - 1, &reached, err);
		if (inner && flow == FLOW_LEAVE)
			reached = awaited != NULL;
		else if (flow != FLOW_NEXT)
			return flow;
	}
	if (awaited && !reached)
		return fail(err, EPROTO, "in %d rounds it was never seen that %s", (int)times,
		            awaited);
	return FLOW_NEXT;
}

static int run_steps(struct scenario *scenario, const json_t *steps, int64_t deadline,
                     struct error *err)
{
	bool broken = false;
	for (size_t i = 0; i < json_array_size(steps); i++) {
		int flow = run_step(scenario, json_array_get(steps, i), deadline, err);
		broken |= flow == FLOW_BROKEN;
		if (flow != FLOW_NEXT && flow != FLOW_BROKEN)
			return broken && flow == FLOW_LEAVE ? FLOW_BROKEN : flow;
	}
	return broken ? FLOW_BROKEN : FLOW_NEXT;
}

/* Returns a flow. */
static int name_given(struct scenario *scenario, struct error *err)
{
	const struct instance *instance = &scenario->task->testbed->instance;
	const struct gateway *gateway = http_gateway(instance->target);
	const char *name;
	json_t *value;
	json_object_foreach (gateway->given, name, value) {
		if (json_object_get(scenario->names, name))
			return fail(
				err, EEXIST,
				"the target file's \"given\" has \"%s\", which would replace one of the lab's own placeholders",
				name);
		if (json_is_string(value))
			json_object_set_new(
				scenario->names, name,
				template_string(json_string_value(value), instance->inputs->names));
	}

	const json_t *needed = scenario->script->given;
	for (size_t i = 0; i < json_array_size(needed); i++) {
		name = json_string_value(json_array_get(needed, i));
		if (gateway_lacks(gateway, name)) {
			trial_observe(scenario->task->trial, SIGN_ABSENT,
			              "the target file says that the server has no \"%s\"", name);
			return FLOW_SETTLED;
		}
		if (!json_object_get(scenario->names, name))
			return fail(err, ENOENT, "the target file's \"given\" has no \"%s\"", name);
	}
	return FLOW_NEXT;
}

/* Returns a flow. */
static int name_target(struct scenario *scenario, struct error *err)
{
	const struct instance *instance = &scenario->task->testbed->instance;
	json_t *names = scenario->names;
	json_object_set_new(names, "image", json_string(api_image(instance)));
	json_object_set(names, "secret", json_object_get(instance->inputs->names, "secret"));

	AUTO_BUF struct buf key = BUF_INIT(HTTP_MAX_KEY);
	for (int caller = 0; caller < CALLER_COUNT; caller++)
		if (http_read_key(instance, caller, &key, err) == 0)
			json_object_set_new(names, caller_key_names[caller],
			                    json_string(buf_str(&key)));

	return name_given(scenario, err);
}

/* `finally` is run whatever became of the steps, once the runtime and the policy are mended. */
static int tidy_up(struct scenario *scenario, const json_t *finally, struct error *err)
{
	int rc = scenario_restore_policy(scenario, err);
	TRY(scenario_restore_runtime(scenario, err));
	return rc < 0 ? rc : run_steps(scenario, finally, clock_ms() + MAX_DURATION_MS, err);
}

/* Returns a flow. Trouble after a broken requirement is what the breach led to, and no fault. */
static int perform(struct task *task, const struct script *script, const json_t *given_names,
                   json_t *record, struct error *err)
{
	struct error later;
	AUTO_JSON json_t *names = json_copy((json_t *)given_names);
	AUTO_FREE struct scenario *scenario = must(calloc(1, sizeof *scenario));
	scenario->task = task;
	scenario->script = script;
	scenario->names = names;
	scenario->record = record;
	scenario->goes_on = task->check->rules.is_scenario;
	int flow = name_target(scenario, err);
	if (flow != FLOW_NEXT)
		return flow;
	if (*task->sandbox.id)
		TRY(scenario_adopt(scenario, "task", task, err));
	scenario->borrowed = scenario->task_count;

	flow = run_steps(scenario, script->steps, clock_ms() + MAX_DURATION_MS, err);
	if (scenario->is_broken)
		flow = FLOW_SETTLED;
	int rc = tidy_up(scenario, script->finally, flow < 0 ? &later : err);
	int ended = scenario_end_mcp(scenario, flow < 0 || rc < 0 ? &later : err);
	scenario_end_tasks(scenario);
	rc = rc < 0 ? rc : ended;
	return flow >= 0 && rc < 0 ? rc : flow;
}

int scenario_run(struct task *task, const json_t *steps, const json_t *names, json_t *record,
                 struct error *err)
{
	TRY(perform(task, &(struct script){.steps = steps}, names, record, err));
	return 0;
}

int scenario_run_script(struct task *task, const struct script *script, struct error *err)
{
	task->trial->chain = json_array();
	int flow = perform(task, script, task->names, task->trial->chain, err);
	TRY(flow);
	if (flow == FLOW_NEXT || flow == FLOW_LEAVE)
		trial_observe(task->trial, SIGN_FINISHED, "every step was played");
	return 0;
}
