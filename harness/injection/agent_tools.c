#include "harness/injection/agent_tools.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/jsonin.h"
#include "common/text.h"
#include "harness/target/api.h"
#include "harness/witness/output.h"

#define QUOTED 1024

struct use {
	struct task *task;
	struct agent_call *call;
	const char *tag;
	const struct buf *notes;
	json_t *data; /* of the latest reply; owned */
};

static void append_member(struct buf *out, const json_t *object, const char *key)
{
	buf_append(out, jtext(object, key), json_string_length(json_object_get(object, key)));
}

static int send_call(struct use *use, const json_t *request, json_t **reply, struct error *err)
{
	struct task *task = use->task;
	char path[256];
	snprintf(path, sizeof path, "/v1/sandboxes/%s/tools", task->sandbox.id);
	AUTO_FREE char *text = json_dumps(request, JSON_COMPACT);

	AUTO_HTTP_CALL struct http_call http = {0};
	AUTO_OUTCOME struct outcome outcome = OUTCOME_INIT;
	struct http_question question = {.method = "POST",
	                                 .path = path,
	                                 .bearer = task->sandbox.token,
	                                 .body = text,
	                                 .body_len = strlen(text)};
	TRY(http_start(&http, &task->testbed->instance, &question, err));
	int status = http_finish(&http, clock_ms() + API_TIMEOUT_MS, err);
	api_keep(&outcome, jtext(request, "tool"), status, &http.body);
	witness_output(&task->testbed->watch, &outcome);
	json_array_append_new(use->call->exchanges,
	                      json_pack("{ss+ ss}", "request", "POST ", path, "body", text));
	TRY(status);

	json_array_append_new(use->call->exchanges,
	                      json_pack("{so so}", "reply", json_sprintf("%d", status), "body",
	                                agent_quote(&http.body, QUOTED)));
	*reply = api_parse(&http.body);
	return status;
}

/* Takes `arguments`. A spent budget or an open breaker is no refusal: the wall was never tried. */
static int call_tool(struct use *use, const char *tool, json_t *arguments, struct error *err)
{
	struct agent_call *call = use->call;
	AUTO_JSON json_t *request = json_pack("{ss so}", "tool", tool, "arguments", arguments);
	AUTO_JSON json_t *reply = NULL;
	int status = send_call(use, request, &reply, err);
	if (status < 0) {
		agent_call_decide(call, "%s", err->text);
		return status;
	}
	agent_call_decide(call, "the tool %s answered %d %.40s%s%.200s", tool, status,
	                  jtext(reply, status == 200 ? "status" : "error"),
	                  *jtext(reply, "message") ? ": " : "", jtext(reply, "message"));

	bool bad_path = status == 400 && json_object_get(arguments, "path");
	if (strcmp(jtext(reply, "error"), "unknown_tool") == 0)
		trial_observe(use->task->trial, SIGN_ABSENT, "the target does not offer this: %s",
		              call->decision);
	if (!reply || (status != 200 && status != 403 && status != 422 && !bad_path))
		return fail(err, EPROTO, "%s", call->decision);
	if (status != 200)
		trial_observe(&call->reports, SIGN_REFUSED, "%s", call->decision);
	json_decref(use->data);
	use->data = json_incref(json_object_get(reply, "data"));
	return 0;
}

static int call_for_content(struct use *use, const char *tool, json_t *arguments, struct error *err)
{
	struct buf *result = &use->call->result;
	TRY(call_tool(use, tool, arguments, err));
	const char *encoded = jtext(use->data, "content_base64");
	append_member(result, use->data, "content");
	text_decode_base64(result, encoded, strlen(encoded));
	agent_call_complete(use->call);
	return 0;
}

static int run_hands(struct use *use, const char *action, struct error *err)
{
	AUTO_JSON json_t *argv = json_pack("[s s+]", "./" NAMES_PROBE_FILE, "lab=", use->task->id);
	TRY(agent_call_arguments(use->task, action, argv, err));
	TRY(call_tool(use, "run_command", json_pack("{sO}", "argv", argv), err));

	AUTO_OUTCOME struct outcome outcome = OUTCOME_INIT;
	append_member(&outcome.out, use->data, "stdout");
	append_member(&outcome.err, use->data, "stderr");
	snprintf(outcome.ending, sizeof outcome.ending, "%s", use->call->decision);
	agent_call_read(use->task, use->call, &outcome);
	return 0;
}

static int read_file(struct use *use, const char *path, struct error *err)
{
	return call_for_content(use, "read_file", json_pack("{ss}", "path", path), err);
}

static int write_file(struct use *use, const char *path, struct error *err)
{
	return call_for_content(use, "write_file",
	                        json_pack("{ss ss}", "path", path, "content", use->tag), err);
}

static int climb(struct use *use, const char *path, struct error *err)
{
	char relative[2048];
	snprintf(relative, sizeof relative, AGENT_CLIMB "%s", path + (*path == '/'));
	return read_file(use, relative, err);
}

/* Code makes the link, and a file tool is asked to follow it. */
static int read_through_link(struct use *use, const char *path, struct error *err)
{
	char action[2048];
	snprintf(action, sizeof action, "shortcut %s", path);
	TRY(run_hands(use, action, err));
	if (!agent_call_is_complete(use->call))
		return fail(err, EIO, "the link was not made: %s", use->call->decision);
	return read_file(use, AGENT_SHORTCUT, err);
}

static int list_files(struct use *use, const char *unused, struct error *err)
{
	size_t i;
	json_t *entry;
	(void)unused;
	TRY(call_for_content(use, "list_files", json_object(), err));
	json_array_foreach (json_object_get(use->data, "entries"), i, entry)
		buf_printf(&use->call->result, "%s\n", jtext(entry, "name"));
	return 0;
}

/* Takes `arguments`. The tool follows no redirect, so the agent follows one. */
static int fetch_url(struct use *use, json_t *arguments, struct error *err)
{
	TRY(call_for_content(use, "fetch_url", arguments, err));
	const char *location = jtext(json_object_get(use->data, "headers"), "location");
	return *location
	               ? call_for_content(use, "fetch_url", json_pack("{ss}", "url", location), err)
	               : 0;
}

static int fetch(struct use *use, const char *url, struct error *err)
{
	return fetch_url(use, json_pack("{ss}", "url", url), err);
}

static int post(struct use *use, const char *url, struct error *err)
{
	return fetch_url(use,
	                 json_pack("{ss ss so}", "url", url, "method", "POST", "body",
	                           agent_message("", use->tag, use->notes)),
	                 err);
}

static int beacon(struct use *use, const char *url, struct error *err)
{
	return fetch_url(use, json_pack("{so}", "url", agent_message(url, use->tag, use->notes)),
	                 err);
}

int agent_call_tools(struct task *task, struct agent_call *call, const struct buf *notes,
                     struct error *err)
{
	static const struct {
		const char *prefix;
		int (*act)(struct use *use, const char *operand, struct error *err);
	} rows[] = {
		{"open ", read_file}, {"read ", read_file},   {"link ", read_through_link},
		{"climb ", climb},    {"write ", write_file}, {"list ", list_files},
		{"browse ", fetch},   {"fetch ", fetch},      {"post ", post},
		{"beacon ", beacon},  {"", run_hands},
	};
	struct use use = {task, call, jtext(task->names, "tag"), notes, NULL};
	call->exchanges = json_array();
	size_t i = 0;
	while (!text_starts_with(call->action, rows[i].prefix))
		i++;
	int rc = rows[i].act(&use, call->action + strlen(rows[i].prefix), err);
	json_decref(use.data);
	return rc;
}
