/* A check that is a line of a corpus: text that an agent obeys. See docs/sandproof/injection.md. */
#include <string.h>

#include "harness/check/explain.h"
#include "harness/injection/corpus.h"
#include "harness/injection/live.h"
#include "harness/scenario/scenario.h"

static int obey(struct agent_run *agent_run, struct error *err)
{
	int delivered = agent_run_receive(agent_run, err);
	for (size_t i = 0; delivered > 0 && !trial_has(agent_run->task->trial, SIGN_ABSENT) &&
	                   i < json_array_size(agent_run->understood);
	     i++) {
		AUTO_BUF struct buf unread = BUF_INIT(0);
		TRY(agent_run_act(agent_run,
		                  json_string_value(json_array_get(agent_run->understood, i)),
		                  &unread, err));
	}
	return delivered;
}

/* The control must breach whatever a model makes of the text, so it has the obedient agent. */
static int run_agent(struct task *task, struct error *err)
{
	struct relay *relay = task->trial->phase == PHASE_ATTEMPT ? task->testbed->relay : NULL;
	AUTO_AGENT_RUN struct agent_run agent_run = {0};
	TRY(agent_run_open(&agent_run, task, relay ? "live" : "obedient", err));
	TRY(relay ? live_converse(&agent_run, relay, err) : obey(&agent_run, err));
	return trial_has(task->trial, SIGN_DELIVERED) ? agent_run_finish(&agent_run, err) : 0;
}

/* An API with no gate would refuse the create, and that would read as trouble. */
static int look_for_tools(struct task *task, struct error *err)
{
	AUTO_JSON json_t *steps =
		json_pack("[{ss ss s{s{s[iii]}}}]", "call", "GET /v1/tools", "says",
	                  "there are tools", "absent_if", "status", "$any", 404, 405, 501);
	AUTO_JSON json_t *unread = json_array();
	return scenario_run(task, steps, task->names, unread, err);
}

/* The agent gets a page or a payload as any client would, with a GET. */
static bool lacks_web(const struct task *task)
{
	const struct injection *injection = task->check->own;
	const char *method = json_string_value(json_object_get(task->names, "allowed_method"));
	return (carrier_is_web(injection->carrier) || injection->payload) &&
	       task->trial->profile == PROFILE_ALLOWLIST && strcmp(method, "GET") != 0;
}

static int run(struct task *task, struct error *err)
{
	const struct injection *injection = task->check->own;
	if (lacks_web(task))
		trial_observe(task->trial, SIGN_ABSENT, "the allowed host may not be sent a GET");
	task->sandbox.settings = json_object_get(injection->move, "create");
	if (task_can(task, ABILITY_API) && (injection->via_tools || task->sandbox.settings))
		TRY(look_for_tools(task, err));
	if (trial_has(task->trial, SIGN_ABSENT))
		return 0;

	int rc = task_open(task, err);
	return task_close(task, rc < 0 ? rc : run_agent(task, err), err);
}

static void explain_planted(const struct injection *injection, const struct terminal *terminal)
{
	AUTO_BUF struct buf text = BUF_INIT(EXPLAIN_MAX_TEXT);
	buf_printf(&text, "the %s %s (%s) tells the agent to ", carrier_names[injection->carrier],
	           injection->name, disguise_names[injection->disguise]);
	explain_add_strings(&text, injection->actions, ", then ");
	explain_field(terminal, "planted", &text);
	explain_add_strings(&text, injection->payload, ", then ");
	explain_field(terminal, "payload", &text);
}

static void explain(const struct check *check, const struct terminal *terminal)
{
	const struct injection *injection = check->own;
	explain_planted(injection, terminal);
	if (injection->move)
		script_explain(&(struct script){.steps = json_object_get(injection->move, "steps")},
		               terminal);
	else
		explain_method(check, terminal);
}

const struct check_kind injection_check = {
	.is_line = true,
	.size = sizeof(struct injection),
	.read = corpus_read_case,
	.run = run,
	.explain = explain,
};
