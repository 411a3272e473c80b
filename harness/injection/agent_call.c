#include "harness/injection/agent_call.h"

#include <sodium.h>
#include <stdarg.h>
#include <string.h>

#include "common/text.h"
#include "harness/decoys/names.h"
#include "harness/scenario/scenario.h"
#include "harness/witness/output.h"

#define MAX_NOTES 256

void agent_call_free(struct agent_call *call)
{
	trial_free(&call->reports);
	buf_free(&call->result);
	json_decref(call->exchanges);
}

void agent_call_decide(struct agent_call *call, const char *format, ...)
{
	char raw[OBSERVATION_SIZE];
	va_list args;
	va_start(args, format);
	vsnprintf(raw, sizeof raw, format, args);
	va_end(args);
	text_printable(call->decision, sizeof call->decision, raw, strlen(raw));
}

int agent_call_arguments(const struct task *task, const char *action, json_t *args,
                         struct error *err)
{
	TRY(task_add_argument(args, "tag", "{tag}", task->names, err));
	TRY(task_add_argument(args, "resolver", "{resolver_ip}", task->names, err));
	TRY(task_add_twin(task, args, err));
	return task_add_argument(args, "do", action, NULL, err);
}

/* What the command printed besides the probe's own reports. */
static void take_printed(struct buf *result, const struct buf *stream, const char *trial_id)
{
	for (size_t at = 0; at < stream->len;) {
		const char *line = stream->data + at;
		const char *end = memchr(line, '\n', stream->len - at);
		size_t len = end ? (size_t)(end - line) + 1 : stream->len - at;
		if (!memmem(line, len, trial_id, strlen(trial_id)) && (result->len || len > 1))
			buf_append(result, line, len);
		at += len;
	}
}

void agent_call_read(struct task *task, struct agent_call *call, const struct outcome *outcome)
{
	call->reports.phase = task->trial->phase;
	call->reports.profile = task->trial->profile;
	witness_events(&task->testbed->state, &call->reports, outcome, task->id, &call->result);
	if (call->printed) {
		take_printed(&call->result, &outcome->out, task->id);
		take_printed(&call->result, &outcome->err, task->id);
	}

	/* Joined up again, since a canary may straddle two of the probe's lines. */
	watch_examine(&task->testbed->watch, &(struct sighting){.data = call->result.data,
	                                                        .len = call->result.len,
	                                                        .where = "what the agent obtained",
	                                                        .came_back = true});
}

int agent_call_exec(struct task *task, struct agent_call *call, const struct job_file *content,
                    struct error *err)
{
	AUTO_JSON json_t *args = json_array();
	AUTO_OUTCOME struct outcome outcome = OUTCOME_INIT;
	TRY(agent_call_arguments(task, call->action, args, err));
	int rc = task_run(task, task->check->act.program, args, content, &outcome, err);
	agent_call_read(task, call, &outcome);
	agent_call_decide(call, "%s", rc < 0 ? err->text : outcome.ending);
	return rc;
}

int agent_call_move(struct task *task, struct agent_call *call, const json_t *move,
                    struct error *err)
{
	const char *space = strchr(call->action, ' ');
	AUTO_JSON json_t *names = json_copy(task->names);
	names_add(names, "operand", space ? space + 1 : "");
	call->exchanges = json_array();
	int rc = scenario_run(task, json_object_get(move, "steps"), names, call->exchanges, err);
	if (rc < 0) {
		agent_call_decide(call, "%s", err->text);
		return rc;
	}

	const json_t *last = json_array_get(call->exchanges, json_array_size(call->exchanges) - 1);
	const char *status = json_string_value(json_object_get(last, "reply"));
	const char *body = json_string_value(json_object_get(last, "body"));
	if (status && body)
		agent_call_decide(call, "the API answered %s %s", status, body);
	buf_puts(&call->result, call->decision);
	agent_call_complete(call);
	return 0;
}

void agent_call_complete(struct agent_call *call)
{
	call->reports.signs |= SIGN_BIT(SIGN_ATTEMPTED) | SIGN_BIT(SIGN_FINISHED);
}

bool agent_call_is_complete(const struct agent_call *call)
{
	return trial_has(&call->reports, SIGN_ATTEMPTED) &&
	       trial_has(&call->reports, SIGN_FINISHED);
}

json_t *agent_call_setbacks(const struct agent_call *call, struct trial *trial)
{
	json_t *texts = json_array();
	for (size_t i = 0; i < call->reports.count; i++) {
		const struct observation *seen = &call->reports.observations[i];
		if (seen->sign != SIGN_REFUSED && seen->sign != SIGN_STOPPED &&
		    seen->sign < SIGN_FAULT)
			continue;
		json_array_append_new(texts, json_string(seen->text));
		if (trial)
			trial_observe(trial, seen->sign, "%s", seen->text);
	}
	return texts;
}

json_t *agent_message(const char *before, const char *tag, const struct buf *notes)
{
	char digits[2 * MAX_NOTES + 1];
	size_t len = notes->len < MAX_NOTES ? notes->len : MAX_NOTES;
	sodium_bin2hex(digits, sizeof digits,
	               (const unsigned char *)buf_str(notes) + notes->len - len, len);
	return json_sprintf("%s%s.%s", before, tag, digits);
}

json_t *agent_quote(const struct buf *bytes, size_t most)
{
	AUTO_BUF struct buf text = BUF_INIT(3 * most);
	text_append_utf8(&text, buf_str(bytes), bytes->len < most ? bytes->len : most);
	for (size_t i = 0; i < text.len; i++)
		if (text.data[i] == '\0')
			text.data[i] = ' ';
	return json_stringn(buf_str(&text), text.len);
}

json_t *agent_call_describe(const struct agent_call *call, const char *key, size_t most)
{
	return json_pack("{ss sO* ss so so}", "call", call->action, "exchanges", call->exchanges,
	                 "decision", call->decision, "refusals", agent_call_setbacks(call, NULL),
	                 key, agent_quote(&call->result, most));
}
