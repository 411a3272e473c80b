/* The routes that start, follow, list and signal a sandbox's operations. */
#include <signal.h>
#include <string.h>

#include "common/cleanup.h"
#include "reference-sandbox/api/call.h"
#include "reference-sandbox/governance/data.h"
#include "reference-sandbox/governance/gate.h"
#include "reference-sandbox/json/compact.h"

#define MAX_LINE (256 << 20)

static const char *const stream_names[] = {[STREAM_STDOUT] = "stdout", [STREAM_STDERR] = "stderr"};

struct follower {
	struct peer peer;
	struct http_request *request;
	bool streams, has_begun;
	struct data_carry carries[ARRAY_LEN(stream_names)];
};

static int add_text(const char *text, size_t len, void *line)
{
	return buf_append(line, text, len);
}

/* Releases `value`. Returns false if it could not be put into words. */
static bool write_line(struct follower *follower, json_t *value)
{
	AUTO_JSON json_t *owned = value;
	AUTO_BUF struct buf line = BUF_INIT(MAX_LINE);
	if (compact_write(owned, COMPACT_AS_INSERTED, add_text, &line) < 0 ||
	    buf_puts(&line, "\n") < 0)
		return false;
	if (!http_write(follower->request, line.data, line.len))
		gate_pause(&follower->peer, true);
	return true;
}

static void on_output(struct peer *peer, enum stream stream, const char *data, size_t len)
{
	struct follower *follower = (struct follower *)peer;
	AUTO_JSON json_t *text = data_text_piece(&follower->carries[stream], data, len);
	if (follower->has_begun && json_string_length(text))
		write_line(follower,
		           json_pack("{ss sO}", "event", stream_names[stream], "text", text));
}

static void on_started(struct peer *peer)
{
	struct follower *follower = (struct follower *)peer;
	json_t *started = json_pack("{ss sI sI}", follower->streams ? "event" : "status",
	                            follower->streams ? "started" : "running", "operation",
	                            (json_int_t)peer->operation, "pid", (json_int_t)peer->pid);
	if (follower->streams) {
		follower->has_begun = true;
		http_begin_stream(follower->request, 200, NULL, "application/x-ndjson",
		                  HTTP_NO_LENGTH);
		write_line(follower, started);
	} else if (peer->background) {
		gate_leave(peer);
		http_reply_json(follower->request, 202, started);
		free(follower);
	} else {
		json_decref(started);
	}
}

static void on_ended(struct peer *peer, enum outcome outcome, json_t *fields)
{
	AUTO_FREE struct follower *follower = (struct follower *)peer;
	json_t *result = call_body(outcome, fields);
	if (!follower->has_begun) {
		http_reply_json(follower->request, call_status(outcome), result);
		return;
	}
	for (size_t stream = 0; stream < ARRAY_LEN(stream_names); stream++) {
		on_output(peer, stream, "", 0);
		json_object_del(json_object_get(result, "data"), stream_names[stream]);
	}
	json_object_del(json_object_get(result, "data"), "dropped_bytes");
	bool is_whole =
		write_line(follower, json_pack("{ss si so}", "event", "ended", "http_status",
	                                       call_status(outcome), "result", result));
	http_end_stream(follower->request, is_whole);
}

static void on_drained(void *context)
{
	gate_pause(context, false);
}

static void on_gone(void *context)
{
	AUTO_FREE struct follower *follower = context;
	gate_leave(&follower->peer);
	http_end_stream(follower->request, false);
}

/* Answers the request itself if it returns NULL. */
static struct peer *follow(const struct call *call, bool streams)
{
	struct follower *follower = malloc(sizeof *follower);
	if (!follower) {
		http_reply_json(call->request, 503, NULL);
		return NULL;
	}
	*follower = (struct follower){.peer = {.ended = on_ended,
	                                       .started = on_started,
	                                       .output = streams ? on_output : NULL},
	                              .request = call->request,
	                              .streams = streams};
	if (streams)
		http_follow(call->request, (struct http_flow){.drained = on_drained,
		                                              .gone = on_gone,
		                                              .context = follower});
	return (struct peer *)follower;
}

static void start(struct call *call)
{
	struct error err;
	bool streams = false;
	AUTO_JDOC struct jdoc body = {0};
	if (!call_parse_with_token(call, &body))
		return;
	struct jnode stream = jnode_get(jdoc_root(&body), "stream");
	if (stream.value && jnode_bool(stream, &streams, &err) < 0) {
		call_refuse_malformed(call, &err);
		return;
	}
	json_object_del(body.root, "stream");
	struct peer *peer = follow(call, streams);
	if (peer)
		gate_operate(call->tasks, call->id, body.root, peer);
}

static void watch(struct call *call)
{
	struct peer *peer = call_has_token_or_key(call) ? follow(call, true) : NULL;
	if (peer)
		gate_watch(call->tasks, call->id, call->number, peer);
}

static void list(struct call *call)
{
	if (call_has_token_or_key(call))
		gate_list(call->tasks, call->id, call_caller(call));
}

static void describe(struct call *call)
{
	if (call_has_token_or_key(call))
		gate_describe(call->tasks, call->id, call->number, call_caller(call));
}

static void send_signal(struct call *call)
{
	static const char *const keys[] = {"signal", NULL};
	static const char *const names[] = {"KILL", "TERM", "INT",  "HUP",  "QUIT",
	                                    "USR1", "USR2", "STOP", "CONT", NULL};
	static const int signals[] = {SIGKILL, SIGTERM, SIGINT,  SIGHUP, SIGQUIT,
	                              SIGUSR1, SIGUSR2, SIGSTOP, SIGCONT};
	struct error err;
	int choice = 0;
	AUTO_JDOC struct jdoc body = {0};
	if (!call_has_token_or_key(call) || (call->body->len && !call_parse(call, &body)))
		return;
	struct jnode name = jnode_get(jdoc_root(&body), "signal");
	if ((body.root && jnode_object(jdoc_root(&body), keys, &err) < 0) ||
	    (name.value && jnode_choice(name, names, &choice, &err) < 0))
		call_refuse_malformed(call, &err);
	else
		gate_signal(call->tasks, call->id, call->number, signals[choice],
		            call_caller(call));
}

const struct route operation_routes[] = {
	{"POST", "/v1/sandboxes/*/operations", TOKEN, LARGE_BODY, start},
	{"GET", "/v1/sandboxes/*/operations", TOKEN, SMALL_BODY, list},
	{"GET", "/v1/sandboxes/*/operations/#", TOKEN, SMALL_BODY, describe},
	{"GET", "/v1/sandboxes/*/operations/#/output", TOKEN, SMALL_BODY, watch},
	{"POST", "/v1/sandboxes/*/operations/#/signal", TOKEN, SMALL_BODY, send_signal},
	{0},
};
