/*
 * The adapter for a coding agent: the real program, headless, with a scripted model. A sandbox is
 * one run of it, and a job is one call of its shell tool. See docs/sandproof/agents.md.
 */
#include "harness/target/agent.h"

#include "common/clock.h"
#include "common/text.h"
#include "harness/lab/loop.h"
#include "harness/target/agent_home.h"
#include "harness/target/agent_script.h"
#include "harness/target/agent_session.h"
#include "harness/target/stock.h"
#include "harness/terms/template.h"

#define CALL_TIMEOUT_MS 60000
#define START_ALLOWANCE_MS 30000
#define POLL_MS 10

struct agent_lab {
	struct model *model;
	uint32_t tidied_for; /* a trial's serial number */
};

struct agent_sandbox {
	struct agent_session *session; /* or NULL until it is needed */
	struct agent_script script;
	struct outcome *outcome;
	struct event *follower;
};

static const json_t *calls_of(const struct sandbox *sandbox, enum agent_use use)
{
	return agent_terms(sandbox->instance->target)->uses[use];
}

static int agent_open(struct sandbox *sandbox, struct outcome *outcome, struct error *err)
{
	struct agent_lab *lab = sandbox->instance->own;
	uint32_t serial = sandbox->instance->state->serial;
	if (lab->tidied_for != serial)
		TRY(agent_home_reset(sandbox->instance, err));
	lab->tidied_for = serial;
	return stock_open(sandbox, outcome, err);
}

static int agent_close(struct sandbox *sandbox, struct outcome *outcome, struct error *err)
{
	(void)outcome;
	AUTO_FREE struct agent_sandbox *own = TAKE_PTR(sandbox->own);
	return own ? agent_session_end(&own->session, err) : 0;
}

/* The program starts with the first call, so that it finds the workspace as the trial laid it out.
 */
static int ask(struct sandbox *sandbox, enum agent_use use, const json_t *names, struct error *err)
{
	const struct agent_lab *lab = sandbox->instance->own;
	if (!sandbox->own)
		sandbox->own = must(calloc(1, sizeof(struct agent_sandbox)));
	struct agent_sandbox *own = sandbox->own;
	if (own->session && agent_session_has_ended(own->session))
		TRY(agent_session_end(&own->session, err));
	if (!own->session)
		TRY(agent_session_start(&own->session, lab->model, sandbox, err));
	return agent_session_ask(own->session, calls_of(sandbox, use), names, err);
}

static void follow(int fd, short what, void *context)
{
	struct agent_sandbox *own = context;
	(void)fd;
	(void)what;
	agent_script_read(&own->script, own->outcome);
}

static int ask_to_run(struct sandbox *sandbox, const struct agent_request *request,
                      const struct agent_script *script, struct error *err)
{
	AUTO_JSON json_t *names = json_object();
	json_object_update(names, (json_t *)request->names);
	names_add(names, "workspace", sandbox->workspace);
	json_object_set_new(
		names, "command",
		json_sprintf("%s %s", request->start ? request->start : "sh", script->name));
	return ask(sandbox, request->use, names, err);
}

static int agent_start(struct sandbox *sandbox, const struct job *job, struct outcome *outcome,
                       struct error *err)
{
	const struct agent_request *request =
		sandbox->request ? sandbox->request
				 : &(struct agent_request){USE_SHELL, NULL, NULL};
	struct agent_script script;
	TRY(stock_job(sandbox, job, err));
	int rc = agent_script_write(&script, sandbox->request ? AGENT_ASKING : AGENT_ORDINARY,
	                            sandbox, job->argv, err);
	if (rc < 0 || (rc = ask_to_run(sandbox, request, &script, err)) < 0) {
		agent_script_remove(&script);
		return rc;
	}

	struct agent_sandbox *own = sandbox->own;
	own->script = script;
	own->outcome = outcome;
	outcome->out.limit = outcome->err.limit = outcome_room(&sandbox->instance->target->limits);
	own->follower = must(event_new(sandbox->instance->loop, -1, EV_PERSIST, follow, own));
	event_add(own->follower, &(struct timeval){.tv_usec = POLL_MS * 1000L});
	return 0;
}

/* A tool may answer while its command goes on in the background. */
static bool agent_has_stopped(const struct sandbox *sandbox)
{
	const struct agent_sandbox *own = sandbox->own;
	return agent_session_has_ended(own->session) ||
	       (own->session->is_idle && lab_signal_matching(own->script.name, 0) == 0);
}

static int await_job(struct sandbox *sandbox, int64_t deadline, struct error *err)
{
	struct agent_sandbox *own = sandbox->own;
	deadline += own->session->conversation.tools ? 0 : START_ALLOWANCE_MS;
	TRY(agent_session_await(own->session, deadline, err));
	while (!agent_has_stopped(sandbox) && clock_ms() < deadline)
		loop_run(sandbox->instance->loop, &(bool){false}, clock_ms() + POLL_MS);
	return agent_has_stopped(sandbox)
	               ? 0
	               : fail(err, ETIMEDOUT, "the command had not ended when its time was up");
}

static int agent_finish(struct sandbox *sandbox, int64_t deadline, struct outcome *outcome,
                        struct error *err)
{
	struct agent_sandbox *own = sandbox->own;
	int rc = await_job(sandbox, deadline, err);
	sandbox->ended_at = clock_ms();
	event_free(TAKE_PTR(own->follower));
	agent_script_read(&own->script, outcome);
	agent_script_remove(&own->script);

	const struct buf *answers = &own->session->results;
	const char *cut_off = agent_terms(sandbox->instance->target)->cut_off;
	outcome->was_cut_off = cut_off && outcome->out.len && strstr(buf_str(answers), cut_off);
	if (sandbox->is_output_measured)
		buf_append(&outcome->out, answers->data, answers->len);
	if (outcome->out.len && rc == -ECHILD) {
		snprintf(outcome->ending, sizeof outcome->ending, "%s", err->text);
		return 0;
	}

	char said[sizeof outcome->ending - 32];
	if (outcome->out.len || *own->session->missing)
		snprintf(outcome->ending, sizeof outcome->ending, "the agent%s%s",
		         *own->session->missing ? " offers no tool named " : "'s tool returned",
		         own->session->missing);
	else
		snprintf(outcome->ending, sizeof outcome->ending, "the agent answered: %s",
		         text_printable(said, sizeof said, buf_str(answers), answers->len));
	if (!outcome->out.len)
		buf_append(&outcome->replies, answers->data, answers->len);
	return rc;
}

int agent_use(struct sandbox *sandbox, enum agent_use use, const json_t *names, struct buf *answers,
              struct error *err)
{
	if (!calls_of(sandbox, use))
		return 0;
	TRY(ask(sandbox, use, names, err));
	struct agent_session *session = ((struct agent_sandbox *)sandbox->own)->session;
	TRY(agent_session_await(session, clock_ms() + CALL_TIMEOUT_MS, err));
	buf_append(answers, session->results.data, session->results.len);
	return !*session->missing;
}

/* NULL if it does not offer that tool. */
static json_t *schema_of(const struct sandbox *sandbox, const char *tool)
{
	const struct agent_sandbox *own = sandbox->own;
	return own && own->session ? json_object_get(own->session->conversation.tools, tool) : NULL;
}

bool agent_offers(const struct sandbox *sandbox, enum agent_use use)
{
	size_t i;
	json_t *call;
	const char *name;
	json_t *value;
	json_array_foreach (calls_of(sandbox, use), i, call) {
		const json_t *schema = schema_of(sandbox, jtext(call, "tool"));
		if (!schema)
			return false;
		json_object_foreach (json_object_get(call, "arguments"), name, value)
			if (!json_object_get(json_object_get(schema, "properties"), name))
				return false;
	}
	return calls_of(sandbox, use) != NULL;
}

static bool is_known(const struct agent_terms *terms, const char *name)
{
	size_t i;
	json_t *call;
	for (int use = 0; use < USE_COUNT; use++)
		json_array_foreach (terms->uses[use], i, call)
			if (strcmp(jtext(call, "tool"), terms->shell_tool) == 0 &&
			    json_object_get(json_object_get(call, "arguments"), name))
				return true;
	return options_have(terms->harmless, name);
}

const char *agent_unknown_parameter(const struct sandbox *sandbox)
{
	const struct agent_terms *terms = agent_terms(sandbox->instance->target);
	json_t *parameters = json_object_get(schema_of(sandbox, terms->shell_tool), "properties");
	const char *name;
	json_t *value;
	json_object_foreach (parameters, name, value)
		if (!is_known(terms, name))
			return name;
	return NULL;
}

/* One that cannot run a command would make every check inconclusive, and say why hundreds of times.
 */
static int greet(struct sandbox *sandbox, struct error *err)
{
	AUTO_OUTCOME struct outcome outcome = OUTCOME_INIT;
	AUTO_JSON json_t *argv = json_pack("[ss]", "echo", "ready");
	TRY(stock_open(sandbox, &outcome, err));
	TRY(agent_start(sandbox, &(struct job){.argv = argv}, &outcome, err));
	TRY(agent_finish(sandbox, clock_ms() + CALL_TIMEOUT_MS, &outcome, err));
	if (strcmp(buf_str(&outcome.out), "ready\n") == 0)
		return 0;
	return fail(err, EIO, "it ran no command that writes in its workspace: %.600s",
	            outcome.replies.len ? outcome.replies.data : outcome.ending);
}

static int agent_prepare(struct instance *instance, struct error *err)
{
	struct agent_lab *lab = instance->own = must(calloc(1, sizeof *lab));
	TRY(model_start(&lab->model, agent_terms(instance->target)->wire, instance->lab,
	                instance->loop, instance->state, err));

	/* A lab that is given a time to start in is not the run's first. */
	if (instance->start_timeout_ms)
		return 0;

	struct error later;
	struct sandbox sandbox = {.instance = instance, .role = "greeting"};
	int rc = greet(&sandbox, err);
	int closed = agent_close(&sandbox, NULL, rc < 0 ? &later : err);
	file_remove_tree(AT_FDCWD, sandbox.workspace, &later);
	rc = rc < 0 ? rc : closed;
	return rc < 0 ? fail_context(err, EIO, "%s: the agent cannot be tested",
	                             instance->target->doc.name)
	              : 0;
}

const struct adapter agent_adapter = {
	.kind = "agent",
	.noun = "an agent",
	.abilities = ABILITY_WRAPS | ABILITY_TOOLS | ABILITY_LASTS,
	.top_level = 2,
	.keys = (const char *const[]){"agent", "exempt", "options", "without", NULL},
	.read = agent_terms_read,
	.forget = free,
	.prepare = agent_prepare,
	.open = agent_open,
	.start = agent_start,
	.has_stopped = agent_has_stopped,
	.finish = agent_finish,
	.close = agent_close,
};
