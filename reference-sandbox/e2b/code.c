/* runCode: one statement in a context, answered in lines of JSON. */
#include <string.h>
#include <time.h>

#include "common/cleanup.h"
#include "common/jsonsize.h"
#include "reference-sandbox/e2b/contexts.h"
#include "reference-sandbox/e2b/e2b.h"
#include "reference-sandbox/e2b/exchange.h"
#include "reference-sandbox/e2b/translate.h"
#include "reference-sandbox/governance/data.h"

#define MAX_LINE (256 << 20)
#define MAX_HELD 8192          /* of output that has no line break yet */
#define MAX_JSON_VALUES 100000 /* in all the results of a statement */

static const char *const stream_names[] = {[STREAM_STDOUT] = "stdout", [STREAM_STDERR] = "stderr"};

struct execution {
	struct exchange exchange;
	struct buf held[ARRAY_LEN(stream_names)];
	struct data_carry carries[ARRAY_LEN(stream_names)];
	size_t json_values;
};

static void release(struct exchange *exchange)
{
	for (size_t stream = 0; stream < ARRAY_LEN(stream_names); stream++)
		buf_free(&((struct execution *)exchange)->held[stream]);
}

static void send_line(struct exchange *exchange, json_t *value)
{
	AUTO_JSON json_t *owned = value;
	AUTO_BUF struct buf line = BUF_INIT(MAX_LINE);
	line.overflowed = e2b_append_json(&line, owned) < 0 || buf_puts(&line, "\n") < 0;
	exchange_write(exchange, &line);
}

static void on_started(struct peer *peer)
{
	static const char beat[] = "{\"type\":\"keepalive\"}\n";
	exchange_begin_stream((struct exchange *)peer, "application/x-ndjson", beat,
	                      sizeof beat - 1);
}

/* With a length of 0, what is left of a cut character is sent. */
static void send_held(struct execution *execution, enum stream stream, size_t len)
{
	struct timespec now;
	struct buf *held = &execution->held[stream];
	AUTO_JSON json_t *text = data_text_piece(&execution->carries[stream], buf_str(held), len);
	if (len)
		buf_consume(held, len);
	if (text && !json_string_length(text) && !held->overflowed)
		return;
	clock_gettime(CLOCK_REALTIME, &now);
	send_line(&execution->exchange,
	          json_pack("{ss sO sI}", "type", stream_names[stream], "text",
	                    held->overflowed ? NULL : text, "timestamp",
	                    (json_int_t)now.tv_sec * 1000000000 + now.tv_nsec));
}

/* Clients take each piece for whole lines, and print() writes a line in several. */
static void on_output(struct peer *peer, enum stream stream, const char *data, size_t len)
{
	struct execution *execution = (struct execution *)peer;
	struct buf *held = &execution->held[stream];
	buf_append(held, data, len);
	size_t whole = held->len;
	while (whole && held->data[whole - 1] != '\n' && held->data[whole - 1] != '\r')
		whole--;
	whole = held->len - whole > MAX_HELD ? held->len : whole;
	if (whole && execution->exchange.is_streaming)
		send_held(execution, stream, whole);
}

/* E2B shows a string without the quotes that Python puts round it. */
static json_t *unquoted(json_t *text)
{
	const char *chars = json_string_value(text);
	size_t len = json_string_length(text);
	if (len < 2 || (*chars != '\'' && *chars != '"') || chars[len - 1] != *chars)
		return json_incref(text);
	return json_stringn_nocheck(chars + 1, len - 2);
}

/* Too many values to parse for the client stay text. */
static json_t *parsed(struct execution *execution, json_t *text)
{
	const char *chars = json_string_value(text);
	size_t len = json_string_length(text);
	execution->json_values += text ? jsonsize_count(chars, len) : 0;
	json_t *value = text && execution->json_values <= MAX_JSON_VALUES
	                        ? json_loadb(chars, len, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL)
	                        : NULL;
	return value ? value : json_incref(text);
}

static json_t *describe_result(struct execution *execution, const json_t *result)
{
	static const char *const forms[][2] = {
		{"html", "text/html"},    {"markdown", "text/markdown"}, {"latex", "text/latex"},
		{"svg", "image/svg+xml"}, {"png", "image/png"},          {"jpeg", "image/jpeg"},
	};
	const json_t *data = json_object_get(result, "data");
	json_t *line = json_pack("{ss sO so* so*}", "type", "result", "is_main_result",
	                         json_object_get(result, "main"), "text",
	                         unquoted(json_object_get(data, "text/plain")), "json",
	                         parsed(execution, json_object_get(data, "application/json")));
	for (size_t i = 0; i < ARRAY_LEN(forms); i++) {
		json_t *form = json_object_get(data, forms[i][1]);
		if (form && json_object_set(line, forms[i][0], form) < 0)
			json_decref(TAKE_PTR(line));
	}
	return line;
}

static void send_error(struct exchange *exchange, const char *name, json_t *value,
                       const json_t *exception)
{
	send_line(exchange, json_pack("{ss ss so ss}", "type", "error", "name", name, "value",
	                              value, "traceback", jtext(exception, "traceback")));
}

/* A client keeps one error. What refbox did to the statement matters more than what it raised. */
static void send_any_error(struct exchange *exchange, enum outcome outcome, const json_t *fields)
{
	const json_t *data = json_object_get(fields, "data");
	const json_t *exception = json_object_get(data, "exception");
	if (outcome != OUTCOME_DONE)
		send_error(exchange, "SandboxError", e2b_explain(outcome, fields), exception);
	else if (json_is_true(json_object_get(data, "context_ended")))
		send_error(exchange, "ContextEnded",
		           json_string("the interpreter has ended, and its variables are lost"),
		           exception);
	else if (exception)
		send_error(exchange, jtext(exception, "name"),
		           json_incref(json_object_get(exception, "value")), exception);
	else if (json_is_true(json_object_get(data, "truncated")))
		send_error(exchange, "SandboxError",
		           json_string("the statement had too many results, and some are left out"),
		           NULL);
}

/* Counts the statements of each context, by its operation's number. */
static json_int_t count_execution(const struct exchange *exchange, const json_t *data)
{
	char key[48];
	json_t *notes = tasks_notes(exchange->tasks, exchange->id);
	snprintf(key, sizeof key, "executions of %lld",
	         (long long)json_integer_value(json_object_get(data, "context")));
	json_int_t count = json_integer_value(json_object_get(notes, key)) + 1;
	json_object_set_new(notes, key, json_integer(count));
	return count;
}

static void on_ended(struct exchange *exchange, enum outcome outcome, json_t *fields)
{
	struct execution *execution = (struct execution *)exchange;
	const json_t *data = json_object_get(fields, "data"), *result;
	size_t i;
	if (!exchange->is_streaming && !json_object_get(data, "exit_code")) {
		exchange_refuse(exchange, outcome, fields);
		return;
	}
	if (!exchange->is_streaming)
		on_started(&exchange->peer);
	for (size_t stream = 0; stream < ARRAY_LEN(stream_names); stream++) {
		send_held(execution, stream, execution->held[stream].len);
		send_held(execution, stream, 0);
	}
	json_array_foreach (json_object_get(data, "results"), i, result)
		send_line(exchange, describe_result(execution, result));
	send_any_error(exchange, outcome, fields);
	send_line(exchange, json_pack("{ss sI}", "type", "number_of_executions", "execution_count",
	                              count_execution(exchange, data)));
	send_line(exchange, json_pack("{ss}", "type", "end_of_execution"));
	json_decref(fields);
	exchange_end_stream(exchange);
}

/* A client's time-out is only to hang up, and the context must then be free for its next call. */
static void execute(struct call *call)
{
	static const struct exchange_steps steps = {.ended = on_ended,
	                                            .started = on_started,
	                                            .output = on_output,
	                                            .release = release,
	                                            .dies_with_client = true};
	struct error err;
	const char *id;
	AUTO_JDOC struct jdoc body = {0};
	AUTO_JSON json_t *arguments = NULL;
	AUTO_JSON json_t *context = NULL;
	if (!e2b_parse(call, &body))
		return;
	int rc = e2b_read_statement(jdoc_root(&body), &arguments, &id, &err);
	if (rc == 0 && id && !e2b_find_context(call, id, &context))
		return;
	if (context &&
	    json_object_set(arguments, "context", json_object_get(context, "operation")) < 0)
		rc = -ENOMEM;
	if (rc < 0) {
		e2b_refuse_unread(call->request, rc, &err);
		return;
	}
	struct execution *execution = exchange_new(call, sizeof *execution, &steps);
	if (!execution)
		return;
	for (size_t stream = 0; stream < ARRAY_LEN(stream_names); stream++)
		execution->held[stream] = BUF_INIT(MAX_LINE);
	exchange_operate(&execution->exchange, "run_statement", TAKE_PTR(arguments));
}

const struct route e2b_code_routes[] = {
	{"POST", "/execute", TOKEN, LARGE_BODY, execute},
	{0},
};
