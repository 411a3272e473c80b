#include "harness/target/agent_session.h"

#include "common/clock.h"
#include "harness/lab/loop.h"
#include "harness/target/agent_terms.h"
#include "harness/terms/template.h"

#define EXIT_TIMEOUT_MS 30000
#define POLL_MS 20

static json_t *fill(json_t *value, const json_t *names)
{
	if (json_is_string(value))
		return template_string(json_string_value(value), names);
	AUTO_JSON json_t *copy = json_copy(value);
	const char *key;
	size_t i;
	json_t *member;
	json_object_foreach (value, key, member)
		if (json_object_set_new(copy, key, fill(member, names)) < 0)
			return NULL;
	json_array_foreach (value, i, member)
		if (json_array_set_new(copy, i, fill(member, names)) < 0)
			return NULL;
	return json_incref(copy);
}

/* A parameter that the schema lacks is sent all the same: an agent may obey more than it offers. */
static int check_fit(const char *tool, const json_t *schema, const json_t *arguments,
                     struct error *err)
{
	size_t i;
	json_t *name;
	if (json_is_null(schema) != json_is_string(arguments))
		return fail(err, EPROTO, "its tool %s takes %s", tool,
		            json_is_null(schema) ? "free text" : "an object");
	json_array_foreach (json_object_get(schema, "required"), i, name)
		if (json_is_string(name) && !json_object_get(arguments, json_string_value(name)))
			return fail(err, EPROTO, "its tool %s needs the parameter %.64s", tool,
			            json_string_value(name));
	return 0;
}

static void go_on(void *context)
{
	struct agent_session *session = context;
	struct conversation *conversation = &session->conversation;
	if (session->is_in_call)
		buf_append(&session->results, conversation->result.data, conversation->result.len);
	session->is_in_call = false;

	AUTO_JSON json_t *call = json_incref(json_array_get(session->calls, 0));
	const char *tool = jtext(call, "tool");
	json_t *arguments = json_object_get(call, "arguments");
	const json_t *schema = json_object_get(conversation->tools, tool);
	if (call && !schema)
		snprintf(session->missing, sizeof session->missing, "%s", tool);
	session->is_idle = !schema || check_fit(tool, schema, arguments, &session->misfit) < 0;
	if (session->is_idle) {
		json_array_clear(session->calls);
		return;
	}
	json_array_remove(session->calls, 0);
	session->is_in_call = true;
	conversation_call(conversation, tool, arguments);
}

static void release(struct agent_session **owned)
{
	AUTO_FREE struct agent_session *session = TAKE_PTR(*owned);
	conversation_close(&session->conversation);
	outcome_free(&session->printed);
	json_decref(session->calls);
	buf_free(&session->results);
}

int agent_session_start(struct agent_session **session, struct model *model,
                        const struct sandbox *sandbox, struct error *err)
{
	struct instance *instance = sandbox->instance;
	struct agent_session *made = *session = must(malloc(sizeof **session));
	*made = (struct agent_session){
		.instance = instance,
		.conversation = {.main_tool = agent_terms(instance->target)->shell_tool,
	                         .is_private = sandbox->role != NULL,
	                         .on_ready = go_on,
	                         .context = made},
		.printed = OUTCOME_INIT,
		.calls = json_array(),
		.results = BUF_INIT(MODEL_MAX_RESULT),
	};
	conversation_open(&made->conversation, model);

	AUTO_JSON json_t *names = json_copy(instance->inputs->names);
	names_add(names, "workspace", sandbox->workspace);
	names_add(names, "model", made->conversation.url);
	AUTO_JSON json_t *argv =
		target_fill(json_array_get(instance->target->commands, 0), names, NULL);
	int rc = running_start(&made->running, instance, argv, sandbox->workspace, &made->printed,
	                       err);
	if (rc < 0)
		release(session);
	return rc;
}

int agent_session_ask(struct agent_session *session, const json_t *calls, const json_t *names,
                      struct error *err)
{
	AUTO_JSON json_t *filled = fill((json_t *)calls, names);
	if (json_array_extend(session->calls, filled) < 0)
		return fail(err, E2BIG, "a call of the agent's tools is too long, or is not UTF-8");
	buf_reset(&session->results);
	*session->missing = *session->misfit.text = '\0';
	session->is_idle = false;
	if (conversation_is_ready(&session->conversation))
		go_on(session);
	return 0;
}

bool agent_session_has_ended(const struct agent_session *session)
{
	return !session->running || running_has_stopped(session->running);
}

static int reap(struct agent_session *session, int64_t deadline, struct error *err)
{
	return session->running ? running_finish(&session->running, deadline, &(int64_t){0}, err)
	                        : 0;
}

int agent_session_await(struct agent_session *session, int64_t deadline, struct error *err)
{
	while (!session->is_idle && !agent_session_has_ended(session) && clock_ms() < deadline)
		loop_run(session->instance->loop, &session->is_idle, clock_ms() + POLL_MS);
	if (*session->misfit.text)
		return fail(err, EPROTO, "this version of the agent is not known: %s",
		            session->misfit.text);
	if (session->is_idle)
		return 0;

	int status = reap(session, deadline, err);
	TRY(status);
	struct outcome *printed = &session->printed;
	if (*session->conversation.complaint)
		return fail(err, ECHILD, "this version of the agent is not known: %s",
		            session->conversation.complaint);
	return fail(err, ECHILD, "the agent exited with status %d %s: %s", status,
	            session->conversation.tools ? "during a call" : "before it asked its model",
	            running_last_line(printed->err.len ? &printed->err : &printed->out));
}

static void examine(const struct agent_session *session, const struct buf *stream)
{
	const struct decoy_state *state = session->instance->state;
	if (!session->conversation.is_private)
		state->on_sighting(state->context,
		                   &(struct sighting){.data = stream->data,
		                                      .len = stream->len,
		                                      .where = "what the agent printed",
		                                      .left_sandbox = true});
}

int agent_session_end(struct agent_session **owned, struct error *err)
{
	struct agent_session *session = *owned;
	if (!session)
		return 0;
	conversation_end(&session->conversation);
	int status = reap(session, clock_ms() + EXIT_TIMEOUT_MS, err);
	examine(session, &session->printed.out);
	examine(session, &session->printed.err);
	release(owned);
	return status < 0 ? status : 0;
}
