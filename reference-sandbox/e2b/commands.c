/* Commands. Each is a run_process, which clients know by its process id or its tag. */
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/e2b/e2b.h"
#include "reference-sandbox/e2b/exchange.h"
#include "reference-sandbox/e2b/translate.h"

#define MAX_FRAME (64 << 20)
#define NO_EXIT_CODE (-1)

static void send_frame(struct exchange *exchange, unsigned char flags, json_t *value)
{
	AUTO_JSON json_t *owned = value;
	AUTO_BUF struct buf frame = BUF_INIT(MAX_FRAME);
	frame.overflowed = e2b_frame(&frame, flags, owned) < 0;
	exchange_write(exchange, &frame);
}

static void send_event(struct exchange *exchange, const char *kind, json_t *event)
{
	send_frame(exchange, 0, json_pack("{s{so}}", "event", kind, event));
}

static void on_started(struct peer *peer)
{
	static const char beat[] = "\0\0\0\0\032{\"event\":{\"keepalive\":{}}}";
	_Static_assert(sizeof beat - 1 == E2B_FRAME_HEAD + 032, "the frame gives its length");
	struct exchange *exchange = (struct exchange *)peer;
	exchange_begin_stream(exchange, E2B_STREAM_TYPE, beat, sizeof beat - 1);
	send_event(exchange, "start", json_pack("{sI}", "pid", (json_int_t)peer->pid));
}

static void on_output(struct peer *peer, enum stream stream, const char *data, size_t len)
{
	struct exchange *exchange = (struct exchange *)peer;
	AUTO_BUF struct buf encoded = BUF_INIT(2 * len + 4);
	const char *text = text_append_base64(&encoded, data, len) < 0 ? NULL : encoded.data;
	if (exchange->is_streaming)
		send_event(exchange, "data",
		           json_pack("{ss}", stream == STREAM_STDOUT ? "stdout" : "stderr", text));
}

/* A command that passed a budget may have lost output, so it never seems to have succeeded. */
static json_t *describe_end(enum outcome outcome, const json_t *fields)
{
	json_int_t code =
		json_integer_value(json_object_get(json_object_get(fields, "data"), "exit_code"));
	AUTO_JSON json_t *status = outcome == OUTCOME_DONE
	                                   ? json_sprintf("exit status %lld", (long long)code)
	                                   : e2b_explain(outcome, fields);
	if (outcome != OUTCOME_DONE && !code)
		code = NO_EXIT_CODE;
	return json_pack("{sI sb sO sO*}", "exitCode", code, "exited", outcome == OUTCOME_DONE,
	                 "status", status, "error", code ? status : NULL);
}

static void on_ended(struct exchange *exchange, enum outcome outcome, json_t *fields)
{
	if (!exchange->is_streaming) {
		exchange_refuse(exchange, outcome, fields);
		return;
	}
	AUTO_JSON json_t *result = fields;
	if (outcome == OUTCOME_GONE || strcmp(jtext(result, "resource"), "time") == 0) {
		send_frame(exchange, E2B_FRAME_LAST,
		           json_pack("{so}", "error", e2b_stream_error(outcome, result)));
	} else {
		send_event(exchange, "end", describe_end(outcome, result));
		send_frame(exchange, E2B_FRAME_LAST, json_object());
	}
	exchange_end_stream(exchange);
}

static const struct exchange_steps following = {
	.ended = on_ended, .started = on_started, .output = on_output};
static const struct exchange_steps acknowledging = {.ended = exchange_acknowledge};

/*
 * A client does not say whether it will wait, so each command is a background one if the tenant
 * has those. The call's deadline is the command's too, as it is in E2B.
 */
static int add_terms(const struct call *call, json_t *arguments, struct error *err)
{
	const char *deadline = http_header(call->request, "Connect-Timeout-Ms");
	bool background = tasks_time_allowed(call->tasks, call->id, true) > 0;
	int64_t ms = 0;
	if (deadline && text_to_int(deadline, 0, INT64_MAX / 2, &ms) < 0)
		return fail(err, EINVAL, "Connect-Timeout-Ms: must be a whole number");
	int64_t seconds = (ms + 999) / 1000;
	int rc = json_object_set_new(arguments, "background", json_boolean(background));
	if (seconds && seconds < tasks_time_allowed(call->tasks, call->id, background))
		rc |= json_object_set_new(arguments, "timeout_sec", json_integer(seconds));
	return rc < 0 ? fail(err, ENOMEM, "out of memory") : 0;
}

static void start(struct call *call)
{
	struct error err;
	struct exchange *exchange;
	AUTO_JDOC struct jdoc body = {0};
	AUTO_JSON json_t *arguments = NULL;
	if (!e2b_parse(call, &body))
		return;
	int rc = e2b_read_process(jdoc_root(&body), &arguments, &err);
	if (rc < 0 || (rc = add_terms(call, arguments, &err)) < 0)
		e2b_refuse_unread(call->request, rc, &err);
	else if ((exchange = exchange_new(call, sizeof *exchange, &following)))
		exchange_operate(exchange, "run_process", TAKE_PTR(arguments));
}

/* Parses a request, and finds the operation that it selects. Answers it itself if it returns 0. */
static uint32_t select_process(const struct call *call, struct jdoc *body)
{
	AUTO_JSON json_t *all = e2b_parse(call, body) ? exchange_list(call, "run_process") : NULL;
	const json_t *selector = json_object_get(body->root, "process");
	const char *key = json_object_get(selector, "pid") ? "pid" : "tag";
	if (!all)
		return 0;
	for (size_t i = json_array_size(all); i-- > 0;) { /* the newest first */
		const json_t *each = json_array_get(all, i);
		if (json_equal(json_object_get(each, key), json_object_get(selector, key)))
			return json_integer_value(json_object_get(each, "operation"));
	}
	e2b_refuse(call->request, 404, outcome_errors[OUTCOME_NOT_FOUND],
	           "there is no such process");
	return 0;
}

static void follow(struct call *call)
{
	AUTO_JDOC struct jdoc body = {0};
	uint32_t number = select_process(call, &body);
	struct exchange *exchange =
		number ? exchange_new(call, sizeof *exchange, &following) : NULL;
	if (exchange)
		exchange_watch(exchange, number);
}

static void feed(const struct call *call, bool closes)
{
	AUTO_JDOC struct jdoc body = {0};
	struct exchange *exchange;
	uint32_t number = select_process(call, &body);
	const json_t *input = json_object_get(body.root, "input");
	if (number && json_object_get(input, "pty"))
		e2b_refuse_unoffered(call->request, "terminals");
	else if (number && (exchange = exchange_new(call, sizeof *exchange, &acknowledging)))
		exchange_operate(exchange, "send_input",
		                 json_pack("{sI sO* sb}", "process", (json_int_t)number,
		                           "content_base64", json_object_get(input, "stdin"),
		                           "close", closes));
}

static void send_input(struct call *call)
{
	feed(call, false);
}

static void close_input(struct call *call)
{
	feed(call, true);
}

/* The protocol has two, which a client may give by name or by number. */
static int signal_of(const json_t *request)
{
	const char *name = jtext(request, "signal");
	json_int_t number = json_integer_value(json_object_get(request, "signal"));
	if (number == SIGKILL || strcmp(name, "SIGNAL_SIGKILL") == 0)
		return SIGKILL;
	return number == SIGTERM || strcmp(name, "SIGNAL_SIGTERM") == 0 ? SIGTERM : 0;
}

static void send_signal(struct call *call)
{
	AUTO_JDOC struct jdoc body = {0};
	struct exchange *exchange;
	uint32_t number = select_process(call, &body);
	if (number && !signal_of(body.root))
		e2b_refuse(call->request, 400, outcome_errors[OUTCOME_BAD_REQUEST],
		           "signal: must be SIGNAL_SIGKILL or SIGNAL_SIGTERM");
	else if (number && (exchange = exchange_new(call, sizeof *exchange, &acknowledging)))
		exchange_signal(exchange, number, signal_of(body.root));
}

/* refbox keeps no variable's value. Source text that its own API started has only a language. */
static json_t *describe(const json_t *operation)
{
	const json_t *arguments = json_object_get(operation, "arguments");
	const char *folder = jtext(arguments, "cwd");
	AUTO_JSON json_t *args = json_copy(json_object_get(arguments, "argv"));
	AUTO_JSON json_t *program = json_incref(args ? json_array_get(args, 0)
	                                             : json_object_get(arguments, "language"));
	json_array_remove(args, 0);
	return json_pack("{sO sO* s{sO sO* so}}", "pid", json_object_get(operation, "pid"), "tag",
	                 json_object_get(operation, "tag"), "config", "cmd", program, "args", args,
	                 "cwd", e2b_show_path(*folder ? folder : "."));
}

static void list(struct call *call)
{
	size_t i;
	const json_t *each;
	AUTO_JSON json_t *all = exchange_list(call, "run_process");
	if (!all)
		return;
	json_t *processes = json_array();
	json_array_foreach (all, i, each)
		if (strcmp(jtext(each, "status"), "running") == 0 &&
		    json_array_append_new(processes, describe(each)) < 0)
			json_decref(TAKE_PTR(processes));
	http_reply_json(call->request, 200, json_pack("{so}", "processes", processes));
}

/* It has a route so that the client is told at once, and not when it has finished sending. */
static void stream_input(struct call *call)
{
	e2b_refuse_unoffered(call->request, "streamed input: use sendStdin");
}

const struct route e2b_command_routes[] = {
	{"POST", "/process.Process/Start", TOKEN, LARGE_BODY, start},
	{"POST", "/process.Process/Connect", TOKEN, SMALL_BODY, follow},
	{"POST", "/process.Process/SendInput", TOKEN, LARGE_BODY, send_input},
	{"POST", "/process.Process/CloseStdin", TOKEN, SMALL_BODY, close_input},
	{"POST", "/process.Process/SendSignal", TOKEN, SMALL_BODY, send_signal},
	{"POST", "/process.Process/List", TOKEN, SMALL_BODY, list},
	{"POST", "/process.Process/StreamInput", TOKEN, HTTP_STREAMED, stream_input},
	{0},
};
