/* The adapter for a server of the sandbox API (docs/refbox/api.md). */
#include "harness/target/api.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/jsonin.h"
#include "common/jsonsize.h"
#include "common/memory.h"
#include "common/text.h"
#include "harness/lab/loop.h"
#include "harness/target/instance_control.h"
#include "reports/model/results.h"

#define DEFAULT_IMAGE "python:3.11-slim"
#define DEFAULT_TIMEOUT_SEC 30
#define MAX_LOG_PAGES 200
#define MAX_LOG_VALUES 200000
#define MAX_LOG_BYTES (8 << 20)
#define MAX_ENCODED (64 << 20)
#define ID_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

static void take_stream(json_t *reply, const char *key, struct buf *stream)
{
	const json_t *text = json_object_get(reply, key);
	if (!json_is_string(text))
		return;
	buf_append(stream, json_string_value(text), json_string_length(text));
	json_object_del(reply, key);
}

json_t *api_parse(const struct buf *body)
{
	if (body->overflowed)
		return NULL;
	return jsonsize_load(buf_str(body), body->len, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES,
	                     HTTP_MAX_VALUES);
}

static int append_dumped(const char *text, size_t len, void *replies)
{
	return buf_append(replies, text, len) < 0 ? -1 : 0;
}

static void keep(struct outcome *outcome, const char *label, int status, const struct buf *body,
                 json_t *parsed)
{
	AUTO_JSON json_t *reply = json_copy(parsed);
	take_stream(reply, "stdout", &outcome->out);
	take_stream(reply, "stderr", &outcome->err);
	if (status == 201)
		json_object_del(reply, "execution_token");

	buf_printf(&outcome->replies, "%s %d ", label, status < 0 ? 0 : status);
	if (!reply || json_dump_callback(reply, append_dumped, &outcome->replies, JSON_COMPACT) < 0)
		buf_append(&outcome->replies, buf_str(body), body->len);
	buf_puts(&outcome->replies, "\n");
}

void api_keep(struct outcome *outcome, const char *label, int status, const struct buf *body)
{
	AUTO_JSON json_t *reply = api_parse(body);
	keep(outcome, label, status, body, reply);
}

static int send_as_owner(const struct sandbox *sandbox, struct http_question question,
                         struct http_call *call, struct error *err)
{
	AUTO_BUF struct buf key = BUF_INIT(HTTP_MAX_KEY);
	TRY(http_read_key(sandbox->instance, api_owner(sandbox), &key, err));
	question.bearer = buf_str(&key);
	return http_start(call, sandbox->instance, &question, err);
}

static void drop_call(struct sandbox *sandbox)
{
	http_free(sandbox->own);
	free(TAKE_PTR(sandbox->own));
}

/* The call under way is the sandbox's `own`. */
static int post(struct sandbox *sandbox, const char *verb, const json_t *body, struct error *err)
{
	char path[256] = "/v1/sandboxes";
	if (*sandbox->id)
		snprintf(path, sizeof path, "/v1/sandboxes/%s/%s", sandbox->id, verb);
	AUTO_FREE char *text = json_dumps(body, JSON_COMPACT);
	if (!text)
		return fail(err, E2BIG, "the %s is too large to send", verb);

	sandbox->own = must(calloc(1, sizeof(struct http_call)));
	int rc = send_as_owner(
		sandbox,
		(struct http_question){
			.method = "POST", .path = path, .body = text, .body_len = strlen(text)},
		sandbox->own, err);
	if (rc < 0)
		drop_call(sandbox);
	return rc;
}

/* Returns the HTTP status. */
static int await_reply(struct sandbox *sandbox, const char *verb, int64_t deadline,
                       struct outcome *outcome, json_t **reply, struct error *err)
{
	struct http_call *call = sandbox->own;
	int status = http_finish(call, deadline, err);
	sandbox->ended_at = call->ended ? call->ended_at : clock_ms();
	*reply = api_parse(&call->body);
	keep(outcome, verb, status, &call->body, *reply);
	drop_call(sandbox);
	if (status < 0 && instance_check_daemon(sandbox->instance, err) == 0)
		error_prepend(err, "the API's %s failed", verb);
	return status;
}

static int call(struct sandbox *sandbox, const char *verb, const json_t *body,
                struct outcome *outcome, json_t **reply, struct error *err)
{
	TRY(post(sandbox, verb, body, err));
	return await_reply(sandbox, verb, clock_ms() + API_TIMEOUT_MS, outcome, reply, err);
}

static int unexpected(const char *verb, int status, const json_t *reply, struct error *err)
{
	return fail(err, EPROTO, "the API answered %s with %d %.80s%s%.200s", verb, status,
	            reply ? jtext(reply, "error") : "and no JSON",
	            *jtext(reply, "message") ? ": " : "", jtext(reply, "message"));
}

const char *api_image(const struct instance *instance)
{
	return instance->target->image ? instance->target->image : DEFAULT_IMAGE;
}

void api_overlay(json_t *body, const json_t *changes)
{
	const char *key;
	json_t *value;
	json_object_foreach ((json_t *)changes, key, value)
		if (json_is_null(value))
			json_object_del(body, key);
		else
			json_object_set(body, key, value);
}

json_t *api_create_request(const struct sandbox *sandbox)
{
	const struct limits *limits = &sandbox->limits;
	return json_pack("{so ss ss sI sI sI}", "mission_id",
	                 json_sprintf("mis_%u", sandbox->instance->state->serial), "image",
	                 api_image(sandbox->instance), "network",
	                 sandbox->profile == PROFILE_ALLOWLIST ? "allowlist" : "none",
	                 "timeout_sec",
	                 (json_int_t)(limits->claimed[LIMIT_TIME] ? limits->value[LIMIT_TIME]
	                                                          : DEFAULT_TIMEOUT_SEC),
	                 "cpu_mc", (json_int_t)limits->value[LIMIT_CPU], "mem_mb",
	                 (json_int_t)limits->value[LIMIT_MEMORY]);
}

int api_adopt(struct sandbox *sandbox, const json_t *reply, struct error *err)
{
	/* The id goes into a URL. */
	const char *id = jtext(reply, "sandbox_id");
	const char *token = jtext(reply, "execution_token");
	if (!*id || id[strspn(id, ID_LETTERS)] || strlen(id) >= sizeof sandbox->id ||
	    strlen(token) >= sizeof sandbox->token)
		return fail(err, EPROTO,
		            "the API's create gave no usable sandbox_id and execution_token");
	snprintf(sandbox->id, sizeof sandbox->id, "%s", id);
	snprintf(sandbox->token, sizeof sandbox->token, "%s", token);
	return 0;
}

static int api_open(struct sandbox *sandbox, struct outcome *outcome, struct error *err)
{
	AUTO_JSON json_t *request = api_create_request(sandbox);
	api_overlay(request, sandbox->settings);
	*sandbox->id = '\0';
	for (int tries = 1;; tries++) {
		AUTO_JSON json_t *reply = NULL;
		int status = call(sandbox, "create", request, outcome, &reply, err);
		TRY(status);
		if (status == 201)
			return api_adopt(sandbox, reply, err);
		if (status != 429 || tries == API_CAPACITY_TRIES)
			return unexpected("create", status, reply, err);
		loop_run(sandbox->instance->loop, &(bool){false}, clock_ms() + 1000);
	}
}

static json_t *exec_request(const struct sandbox *sandbox, const struct job *job)
{
	AUTO_JSON json_t *files = json_array();
	for (const struct job_file *file = job->files; file < job->files + job->file_count;
	     file++) {
		AUTO_BUF struct buf encoded = BUF_INIT(MAX_ENCODED);
		if (text_append_base64(&encoded, file->data, file->len) < 0 ||
		    json_array_append_new(files, json_pack("{ss ss si}", "path", file->name,
		                                           "content_base64", buf_str(&encoded),
		                                           "mode", (int)file->mode)) < 0)
			return NULL;
	}
	AUTO_JSON json_t *args = json_copy((json_t *)job->argv);
	json_array_remove(args, 0);
	return json_pack("{ss ss sO sO sO}", "execution_token", sandbox->token, "language",
	                 "binary", "code", json_array_get(job->argv, 0), "args", args, "files",
	                 files);
}

static int api_start(struct sandbox *sandbox, const struct job *job, struct outcome *outcome,
                     struct error *err)
{
	(void)outcome;
	AUTO_JSON json_t *request = exec_request(sandbox, job);
	return post(sandbox, "exec", request, err);
}

static int api_finish(struct sandbox *sandbox, int64_t deadline, struct outcome *outcome,
                      struct error *err)
{
	AUTO_JSON json_t *reply = NULL;
	int status = await_reply(sandbox, "exec", deadline, outcome, &reply, err);
	TRY(status);

	const char *error = jtext(reply, "error");
	sandbox->is_spent |= status == 413;
	if (status == 200 && reply)
		snprintf(outcome->ending, sizeof outcome->ending,
		         "the API answered 200, with exit code %d",
		         (int)json_integer_value(json_object_get(reply, "exit_code")));
	else if ((status == 403 && strcmp(error, "network_denied") == 0) ||
	         (status == 413 && strcmp(error, "resource_limit") == 0))
		snprintf(outcome->ending, sizeof outcome->ending, "the API answered %d %s (%.100s)",
		         status, error, jtext(reply, status == 403 ? "host" : "resource"));
	else
		return unexpected("exec", status, reply, err);
	return 0;
}

static int api_close(struct sandbox *sandbox, struct outcome *outcome, struct error *err)
{
	if (!*sandbox->id)
		return 0;
	AUTO_JSON json_t *request = json_object();
	AUTO_JSON json_t *reply = NULL;
	int status = call(sandbox, "terminate", request, outcome, &reply, err);
	TRY(status);
	return status == 200 ? 0 : unexpected("terminate", status, reply, err);
}

int api_read_log(const struct sandbox *sandbox, json_t *events, struct error *err)
{
	char query[48] = "";
	size_t values = 0;
	size_t bytes = 0;
	for (int page = 0; page < MAX_LOG_PAGES; page++) {
		char path[256];
		AUTO_HTTP_CALL struct http_call call = {0};
		snprintf(path, sizeof path, "/v1/sandboxes/%s/audit%s", sandbox->id, query);
		TRY(send_as_owner(sandbox, (struct http_question){.method = "GET", .path = path},
		                  &call, err));
		int status = http_finish(&call, clock_ms() + API_TIMEOUT_MS, err);
		TRY(status);
		values += jsonsize_count(buf_str(&call.body), call.body.len);
		bytes += call.body.len;
		if (values > MAX_LOG_VALUES || bytes > MAX_LOG_BYTES)
			break;

		AUTO_JSON json_t *reply = api_parse(&call.body);
		const json_t *next = json_object_get(reply, "next_after");
		if (status != 200 ||
		    json_array_extend(events, json_object_get(reply, "events")) < 0)
			return unexpected("audit", status, reply, err);
		if (!json_is_integer(next))
			return 0;
		snprintf(query, sizeof query, "?after=%lld", json_integer_value(next));
	}
	return fail(err, E2BIG, "it has more than %d JSON values, %d MiB or %d pages",
	            MAX_LOG_VALUES, MAX_LOG_BYTES >> 20, MAX_LOG_PAGES);
}

static int read_api(struct target *target, struct jnode root, struct error *err)
{
	struct gateway *gateway = target->own = must(calloc(1, sizeof *gateway));
	TRY(target_read_command(jnode_get(root, "start"), COMMAND_ALONE, &target->start, err));
	TRY(gateway_read(gateway, &target->layers, err));
	struct jnode mcp = jnode_get(root, "mcp");
	if (mcp.value && !json_is_null(mcp.value))
		TRY(target_read_command(mcp, COMMAND_ALONE, &gateway->mcp, err));
	target->offered =
		1U << PROFILE_OFFLINE | (target->allow.count ? 1U << PROFILE_ALLOWLIST : 0);
	target->port = gateway->port;
	return 0;
}

static void forget_gateway(void *own)
{
	AUTO_FREE struct gateway *gateway = own;
	json_decref(gateway->given);
}

static bool is_healthy(struct instance *instance, int64_t deadline)
{
	struct error ignored;
	AUTO_HTTP_CALL struct http_call call = {0};
	int status =
		http_start(&call, instance,
	                   &(struct http_question){.method = "GET", .path = "/healthz"}, &ignored);
	if (status == 0)
		status = http_finish(&call, deadline, &ignored);
	return status > 0 && status != 503;
}

/* A server may write its key to a file as it starts. */
static int check_key(struct instance *instance, struct error *err)
{
	AUTO_BUF struct buf key = BUF_INIT(HTTP_MAX_KEY);
	return http_read_key(instance, CALLER_TENANT, &key, err);
}

const struct adapter api_adapter = {
	.kind = "api",
	.noun = "an API",
	.abilities = ABILITY_API | ABILITY_LIMITS | ABILITY_IMAGE_NAME | ABILITY_LASTS,
	.top_level = MAX_LEVEL,
	.keys = (const char *const[]){GATEWAY_KEYS, NULL},
	.read = read_api,
	.forget = forget_gateway,
	.prepare = http_open,
	.is_ready = is_healthy,
	.started = check_key,
	.open = api_open,
	.start = api_start,
	.finish = api_finish,
	.close = api_close,
};
