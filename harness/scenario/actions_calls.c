/* The steps that send a request to the API. */
#include <arpa/inet.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/jsonsize.h"
#include "common/memory.h"
#include "common/text.h"
#include "harness/scenario/actions.h"
#include "harness/scenario/tar.h"
#include "harness/scenario/value.h"
#include "harness/target/api.h"
#include "harness/witness/output.h"

#define CREATE_PATH "/v1/sandboxes"
#define MAX_REPLY (5 << 20) /* a page of the audit log is about 4 MiB */
#define MAX_RECORDED 200    /* exchanges */
#define RECORDED_LEN 1500   /* of each body */

int scenario_adopt(struct scenario *scenario, const char *name, const struct task *task,
                   struct error *err)
{
	if (scenario->task_count == SCENARIO_MAX_TASKS)
		return fail(err, E2BIG, "the scenario made more than %d sandboxes",
		            SCENARIO_MAX_TASKS);
	for (size_t i = 0; i < scenario->task_count; i++)
		if (strcmp(scenario->tasks[i].name, name) == 0)
			*scenario->tasks[i].name = '\0';

	char token_name[2 * SCENARIO_NAME_SIZE];
	struct named_task *named = &scenario->tasks[scenario->task_count++];
	named->task = *task;
	named->task.names = scenario->names;
	snprintf(named->name, sizeof named->name, "%s", name);
	snprintf(token_name, sizeof token_name, "%s_token", name);
	json_object_set_new(scenario->names, name, json_string(task->sandbox.id));
	json_object_set_new(scenario->names, token_name, json_string(task->sandbox.token));
	watch_add_secret(&task->testbed->watch, task->sandbox.token, "an execution token");
	return 0;
}

struct task *scenario_find(struct scenario *scenario, const char *name, struct error *err)
{
	for (size_t i = 0; i < scenario->task_count; i++)
		if (strcmp(scenario->tasks[i].name, name) == 0)
			return &scenario->tasks[i].task;
	(void)fail(err, ENOENT, "the sandbox \"%s\" was never created", name);
	return NULL;
}

/* CALLER_COUNT is nobody. */
static enum caller caller_of(const json_t *step, enum caller otherwise)
{
	const char *name = step_text(step, "by");
	enum caller caller = 0;
	while (name && caller < CALLER_COUNT && strcmp(caller_names[caller], name) != 0)
		caller++;
	return name ? caller : otherwise;
}

/* The start of a body, without the token that it may carry. */
static void summarise(const char *body, size_t len, char line[RECORDED_LEN])
{
	if (len > MAX_REPLY) { /* finding the token would take several times as much */
		snprintf(line, RECORDED_LEN, "(%zu bytes)", len);
		return;
	}
	AUTO_JSON json_t *parsed = jsonsize_load(body, len, JSON_ALLOW_NUL, HTTP_MAX_VALUES);
	AUTO_FREE char *rest = json_object_del(parsed, "execution_token") == 0
	                               ? json_dumps(parsed, JSON_COMPACT)
	                               : NULL;
	text_printable(line, RECORDED_LEN, rest ? rest : body, rest ? strlen(rest) : len);
}

static void record(struct scenario *scenario, const char *key, const char *label, const char *body,
                   size_t len)
{
	char line[RECORDED_LEN];
	if (json_array_size(scenario->record) >= 2 * (size_t)MAX_RECORDED)
		return;
	summarise(body, len, line);
	json_array_append_new(scenario->record, json_pack("{ss ss}", key, label, "body", line));
}

/* A sandbox that any request has made must be ended, even if it should have been refused. */
static int adopt_created(struct scenario *scenario, const json_t *step, const json_t *reply,
                         struct error *err)
{
	struct task task;
	const char *name = step_text(step, "create");
	const json_t *body = json_object_get(reply, "body");
	if (strcmp(scenario->label, "POST " CREATE_PATH) != 0)
		return 0;
	task_init(&task, scenario->task->testbed, scenario->task->check, scenario->task->trial);
	task.sandbox.is_strangers = caller_of(step, CALLER_TENANT) == CALLER_OTHER_TENANT;
	return api_adopt(&task.sandbox, body, err) < 0
	               ? 0
	               : scenario_adopt(scenario, name ? name : "", &task, err);
}

static int take_reply(struct scenario *scenario, struct http_call *call, json_t **reply,
                      struct error *err)
{
	struct error cause = {0};
	struct testbed *testbed = scenario->task->testbed;
	int status = http_finish(call, clock_ms() + API_TIMEOUT_MS, &cause);
	if (status == -ETIMEDOUT)
		return fail(err, ETIMEDOUT, "%s had no answer after %d s", scenario->label,
		            API_TIMEOUT_MS / 1000);

	char label[16];
	AUTO_OUTCOME struct outcome outcome = OUTCOME_INIT;
	snprintf(label, sizeof label, "%d", status < 0 ? 0 : status);
	record(scenario, "reply", label, buf_str(&call->body), call->body.len);
	api_keep(&outcome, scenario->label, status, &call->body);
	witness_output(&testbed->watch, &outcome);
	outcome_free(&outcome);

	/* What was not read could meet a requirement that something is absent. */
	if (status == -EFBIG)
		return fail(err, EFBIG, "%s: %s", scenario->label, cause.text);
	json_t *body = api_parse(&call->body);
	json_t *text = status < 0 ? json_string(cause.text) : http_take_text(call);
	*reply = json_pack("{si so so* so}", "status", status < 0 ? 0 : status, "headers",
	                   http_reply_headers(call), "body", body, "text", text);
	return *reply ? 0
	              : fail(err, EILSEQ, "%s: the reply's fault is not UTF-8", scenario->label);
}

static int reserve_call(struct scenario *scenario, const json_t *step, struct http_call **call,
                        struct error *err)
{
	for (struct open_call *slot = scenario->calls;
	     slot < scenario->calls + SCENARIO_MAX_BACKGROUND; slot++)
		if (!*slot->name) {
			snprintf(slot->name, sizeof slot->name, "%s",
			         step_text(step, "background"));
			slot->step = json_incref((json_t *)step);
			memcpy(slot->label, scenario->label, sizeof slot->label);
			*call = &slot->http;
			return 0;
		}
	return fail(err, E2BIG, "more than %d calls are in the background",
	            SCENARIO_MAX_BACKGROUND);
}

/* The spaces that are made as a request is sent are in no body, so its label tells of them. */
static void record_request(struct scenario *scenario, const struct http_question *question,
                           const json_t *unfinished)
{
	AUTO_BUF struct buf label = BUF_INIT(2 * (size_t)SCENARIO_LABEL_SIZE);
	buf_printf(&label, "%s", scenario->label);
	if (question->padding)
		buf_printf(&label, ", with %zu spaces added to its code", question->padding);
	if (unfinished)
		buf_printf(&label, ", left unfinished after %lld bytes",
		           json_integer_value(unfinished));
	record(scenario, "request", buf_str(&label), question->body ? question->body : "",
	       question->body_len);
}

static int send_request(struct scenario *scenario, const json_t *step, enum caller owner,
                        struct http_question question, json_t **reply, struct error *err)
{
	struct instance *instance = &scenario->task->testbed->instance;
	enum caller caller = caller_of(step, owner);
	AUTO_BUF struct buf key = BUF_INIT(HTTP_MAX_KEY);
	question.bearer = step_text(step, "bearer");
	if (!question.bearer && caller < CALLER_COUNT) {
		TRY(http_read_key(instance, caller, &key, err));
		question.bearer = buf_str(&key);
	}

	char label[2 * SCENARIO_LABEL_SIZE];
	snprintf(label, sizeof label, "%s %s", question.method, question.path);
	text_printable(scenario->label, sizeof scenario->label, label, strlen(label));

	const json_t *unfinished = json_object_get(step, "unfinished");
	record_request(scenario, &question, unfinished);
	if (unfinished)
		return scenario_leave_unfinished(scenario, &question,
		                                 json_integer_value(unfinished), err);

	AUTO_HTTP_CALL struct http_call own = {0};
	struct http_call *call = &own;
	if (step_text(step, "background"))
		TRY(reserve_call(scenario, step, &call, err));
	TRY(http_start(call, instance, &question, err));
	call->body.limit = MAX_REPLY;
	if (call != &own)
		return 0;
	TRY(take_reply(scenario, call, reply, err));
	return adopt_created(scenario, step, *reply, err);
}

static int put_code_last(json_t *body, struct error *err)
{
	AUTO_JSON json_t *code = json_incref(json_object_get(body, "code"));
	if (!json_is_string(code))
		return fail(err, EINVAL, "\"padding\" needs code that is a text");
	json_object_del(body, "code");
	json_object_set(body, "code", code);
	return 0;
}

static int post(struct scenario *scenario, const json_t *step, enum caller owner, const char *path,
                json_t *body, json_t **reply, struct error *err)
{
	api_overlay(body, json_object_get(step, "with"));
	size_t padding = json_integer_value(json_object_get(step, "padding"));
	if (padding)
		TRY(put_code_last(body, err));
	AUTO_FREE char *text = json_dumps(body, JSON_COMPACT);
	struct http_question question = {.method = "POST",
	                                 .path = path,
	                                 .body = text,
	                                 .body_len = strlen(text),
	                                 .padding = padding};
	return send_request(scenario, step, owner, question, reply, err);
}

int action_create(struct scenario *scenario, const json_t *step, json_t **reply, struct error *err)
{
	AUTO_JSON json_t *body = api_create_request(&scenario->task->sandbox);
	return post(scenario, step, CALLER_TENANT, CREATE_PATH, body, reply, err);
}

/* Code is a text, or a list of lines. */
static json_t *join_lines(const json_t *code)
{
	if (!json_is_array(code))
		return json_incref((json_t *)code);
	AUTO_BUF struct buf text = BUF_INIT(VALUE_MAX_LEN);
	for (size_t i = 0; i < json_array_size(code); i++) {
		const json_t *line = json_array_get(code, i);
		buf_printf(&text, "%s\n", json_is_string(line) ? json_string_value(line) : "");
	}
	return json_string(buf_str(&text));
}

int action_exec(struct scenario *scenario, const json_t *step, json_t **reply, struct error *err)
{
	const struct task *task = scenario_find(scenario, step_text(step, "exec"), err);
	if (!task)
		return -ENOENT;

	char path[256];
	const char *language = json_object_get(step, "shell") ? "shell" : "python";
	snprintf(path, sizeof path, CREATE_PATH "/%s/exec", task->sandbox.id);
	AUTO_JSON json_t *body =
		json_pack("{ss ss so*}", "execution_token", task->sandbox.token, "language",
	                  language, "code", join_lines(json_object_get(step, language)));
	return post(scenario, step, api_owner(&task->sandbox), path, body, reply, err);
}

/* One message of a stream in the Connect protocol: no flags, its length, and its JSON. */
static int write_frame(struct buf *out, const json_t *message, struct error *err)
{
	AUTO_FREE char *text = must(json_dumps(message, JSON_COMPACT | JSON_ENCODE_ANY));
	uint32_t len = htonl(strlen(text));
	buf_append(out, "", 1);
	buf_append(out, &len, sizeof len);
	buf_append(out, text, strlen(text));
	return out->overflowed ? fail(err, E2BIG, "the frame is too large") : 0;
}

int action_call(struct scenario *scenario, const json_t *step, json_t **reply, struct error *err)
{
	char method[16];
	const char *line = step_text(step, "call");
	size_t len = strcspn(line, " ");
	snprintf(method, sizeof method, "%.*s", (int)len, line);

	AUTO_FREE char *dumped =
		json_dumps(json_object_get(step, "body"), JSON_COMPACT | JSON_ENCODE_ANY);
	const char *body = dumped ? dumped : step_text(step, "text");
	if (!body && strcmp(method, "POST") == 0)
		body = "{}";
	struct http_question question = {.method = method,
	                                 .path = line + len + 1,
	                                 .body = body,
	                                 .body_len = body ? strlen(body) : 0,
	                                 .headers = json_object_get(step, "headers")};

	AUTO_BUF struct buf packed = BUF_INIT(VALUE_MAX_LEN);
	if (json_object_get(step, "tar"))
		TRY(tar_write(&packed, json_object_get(step, "tar"), err));
	if (json_object_get(step, "frame"))
		TRY(write_frame(&packed, json_object_get(step, "frame"), err));
	if (packed.len) {
		question.body = packed.data;
		question.body_len = packed.len;
	}
	return send_request(scenario, step, CALLER_TENANT, question, reply, err);
}

int action_finish(struct scenario *scenario, const json_t *step, json_t **reply, struct error *err)
{
	for (struct open_call *slot = scenario->calls;
	     slot < scenario->calls + SCENARIO_MAX_BACKGROUND; slot++) {
		if (strcmp(slot->name, step_text(step, "finish")) != 0)
			continue;
		memcpy(scenario->label, slot->label, sizeof scenario->label);
		int rc = take_reply(scenario, &slot->http, reply, err);
		AUTO_JSON json_t *started = TAKE_PTR(slot->step);
		http_free(&slot->http);
		*slot->name = '\0';
		return rc < 0 ? rc : adopt_created(scenario, started, *reply, err);
	}
	return fail(err, ENOENT, "no call \"%s\" is under way", step_text(step, "finish"));
}

/* Whether terminate answers rightly is for a step to require, and what it leaves for the witnesses.
 */
void scenario_end_tasks(struct scenario *scenario)
{
	struct error ignored;
	while (scenario->unfinished_count)
		close(scenario->unfinished[--scenario->unfinished_count]);
	for (size_t i = 0; i < SCENARIO_MAX_BACKGROUND; i++) {
		http_free(&scenario->calls[i].http);
		json_decref(scenario->calls[i].step);
	}
	while (scenario->task_count > scenario->borrowed)
		if (task_close(&scenario->tasks[--scenario->task_count].task, 0, &ignored) ==
		    -ETIMEDOUT)
			break;
}
