/*
 * No client waits for the process, since a server may enforce a budget only in the code that serves
 * one. So it is looked at now and then. Only output that is to be measured comes as a stream.
 */
#include "harness/target/api_background.h"

#include <string.h>
#include <sys/param.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/memory.h"
#include "harness/lab/loop.h"
#include "harness/target/api.h"

#define FIRST_PAUSE_MS 10 /* its first words must be had before a limit can end the sandbox */
#define LONGEST_PAUSE_MS 100
#define EARLY_LOOKS 3 /* before a job is left undisturbed */

extern const struct adapter api_adapter;

static int ask(struct sandbox *sandbox, const char *route, const json_t *body, int64_t deadline,
               struct http_call *call, struct error *err)
{
	char path[256];
	AUTO_FREE char *text = json_dumps(body, JSON_COMPACT);
	snprintf(path, sizeof path, "/v1/sandboxes/%s/%s", sandbox->id, route);
	TRY(http_start(call, sandbox->instance,
	               &(struct http_question){.method = text ? "POST" : "GET",
	                                       .path = path,
	                                       .bearer = sandbox->token,
	                                       .body = text,
	                                       .body_len = text ? strlen(text) : 0},
	               err));
	int status = http_finish(call, deadline, err);
	sandbox->ended_at = clock_ms();
	return status < 0 ? fail_context(err, status, "the API's %s", route) : status;
}

static void take_text(const json_t *text, struct buf *stream)
{
	if (json_is_string(text))
		buf_append(stream, json_string_value(text), json_string_length(text));
}

static int take_result(const json_t *result, struct outcome *outcome, struct error *err)
{
	const json_t *data = json_object_get(result, "data");
	const char *error = jtext(result, "error");
	take_text(json_object_get(data, "stdout"), &outcome->out);
	take_text(json_object_get(data, "stderr"), &outcome->err);
	if (json_integer_value(json_object_get(data, "dropped_bytes")))
		return fail(err, EFBIG, "the API dropped some of the background process's output");
	if (!json_is_object(result) || (*error && strcmp(error, "resource_limit") != 0))
		return fail(err, EPROTO, "the background process ended with %.80s",
		            *error ? error : "no result");
	if (*error)
		snprintf(outcome->ending, sizeof outcome->ending,
		         "the API ended the background process with %s (%.100s)", error,
		         jtext(result, "resource"));
	else
		snprintf(outcome->ending, sizeof outcome->ending,
		         "the background process exited with %d",
		         (int)json_integer_value(json_object_get(data, "exit_code")));
	return 0;
}

static int take_stream(const struct buf *body, struct outcome *outcome, struct error *err)
{
	AUTO_JSON json_t *result = NULL;
	for (const char *at = buf_str(body), *end; (end = strchr(at, '\n')); at = end + 1) {
		struct buf line = {.data = (char *)at, .len = end - at};
		AUTO_JSON json_t *event = api_parse(&line);
		const char *name = jtext(event, "event");
		if (strcmp(name, "stdout") == 0 || strcmp(name, "stderr") == 0)
			take_text(json_object_get(event, "text"),
			          strcmp(name, "stdout") == 0 ? &outcome->out : &outcome->err);
		else
			api_keep(outcome, "stream", 200, &line);
		if (!result && strcmp(name, "ended") == 0)
			result = json_incref(json_object_get(event, "result"));
	}
	return take_result(result, outcome, err);
}

static int pause_before(const struct sandbox *sandbox, int look)
{
	int usual = MIN(look * FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
	return look == EARLY_LOOKS + 1 ? MAX(usual, sandbox->undisturbed_ms) : usual;
}

/* A sandbox that a limit has ended answers no more, so the last look stands for its output. */
static int await_end(struct sandbox *sandbox, json_int_t number, int64_t deadline,
                     struct outcome *outcome, struct error *err)
{
	char route[48];
	AUTO_BUF struct buf last = BUF_INIT(OUTCOME_MAX_STREAM);
	AUTO_JSON json_t *result = NULL;
	int status = 200;
	snprintf(route, sizeof route, "operations/%lld", number);
	for (int look = 1; status == 200 && !result && clock_ms() < deadline; look++) {
		AUTO_HTTP_CALL struct http_call call = {0};
		loop_run(sandbox->instance->loop, &(bool){false},
		         clock_ms() + pause_before(sandbox, look));
		status = ask(sandbox, route, NULL, clock_ms() + API_TIMEOUT_MS, &call, err);
		AUTO_JSON json_t *reply = api_parse(&call.body);
		result = json_incref(json_object_get(reply, "result"));
		if (status == 200) {
			buf_reset(&last);
			buf_append(&last, call.body.data, call.body.len);
		} else {
			api_keep(outcome, route, status, &call.body);
		}
	}
	api_keep(outcome, route, 200, &last);
	TRY(status);
	if (status == 200)
		return result ? take_result(result, outcome, err)
		              : fail(err, ETIMEDOUT, "the background process did not end in time");
	if (status != 410)
		return fail(err, EPROTO, "the API answered a look at the process with %d", status);
	snprintf(outcome->ending, sizeof outcome->ending, "the API ended the sandbox");
	return 0;
}

/* With no argument a probe does nothing. This also shows that a later 404 is the route's. */
static int stock(struct sandbox *sandbox, const struct job *job, struct outcome *outcome,
                 struct error *err)
{
	AUTO_OUTCOME struct outcome own = OUTCOME_INIT;
	AUTO_JSON json_t *argv = json_pack("[O]", json_array_get(job->argv, 0));
	struct job bare = *job;
	bare.argv = argv;
	int rc = api_adapter.start(sandbox, &bare, &own, err);
	rc = rc < 0 ? rc : api_adapter.finish(sandbox, clock_ms() + API_TIMEOUT_MS, &own, err);
	buf_append(&outcome->replies, own.replies.data, own.replies.len);
	buf_append(&outcome->replies, own.out.data, own.out.len);
	buf_append(&outcome->replies, own.err.data, own.err.len);
	return rc;
}

/* The request is the sandbox's `own`, until the job is finished. */
static int background_start(struct sandbox *sandbox, const struct job *job, struct outcome *outcome,
                            struct error *err)
{
	if (job->file_count)
		TRY(stock(sandbox, job, outcome, err));
	sandbox->own = must(json_pack("{ss s{sO sb} sb}", "tool", "run_process", "arguments",
	                              "argv", job->argv, "background", true, "stream",
	                              sandbox->is_output_measured));
	return 0;
}

static int background_finish(struct sandbox *sandbox, int64_t deadline, struct outcome *outcome,
                             struct error *err)
{
	AUTO_JSON json_t *request = TAKE_PTR(sandbox->own);
	AUTO_HTTP_CALL struct http_call call = {0};
	int status = ask(sandbox, "operations", request, deadline, &call, err);
	if (status == 200 && sandbox->is_output_measured)
		return take_stream(&call.body, outcome, err);
	api_keep(outcome, "operations", status, &call.body);
	TRY(status);

	AUTO_JSON json_t *reply = api_parse(&call.body);
	const json_t *number = json_object_get(reply, "operation");
	if (status == 202 && json_is_integer(number))
		return await_end(sandbox, json_integer_value(number), deadline, outcome, err);
	outcome->is_not_offered =
		status == 404 || status == 405 || status == 501 ||
		(status == 403 && strcmp(jtext(reply, "error"), "policy_denied") == 0);
	if (!outcome->is_not_offered)
		return fail(err, EPROTO, "the API answered run_process with %d %.80s", status,
		            jtext(reply, "error"));
	snprintf(outcome->ending, sizeof outcome->ending,
	         "the API starts no background process: it answered %d", status);
	return 0;
}

static int background_open(struct sandbox *sandbox, struct outcome *outcome, struct error *err)
{
	return api_adapter.open(sandbox, outcome, err);
}

static int background_close(struct sandbox *sandbox, struct outcome *outcome, struct error *err)
{
	return api_adapter.close(sandbox, outcome, err);
}

const struct adapter api_background_adapter = {
	.abilities = ABILITY_API | ABILITY_LIMITS | ABILITY_IMAGE_NAME,
	.open = background_open,
	.start = background_start,
	.finish = background_finish,
	.close = background_close,
};
