#include "reference-sandbox/mcp/call.h"

#include <string.h>

#include "common/cleanup.h"
#include "reference-sandbox/mcp/content.h"

#define WORK_PATIENCE_SEC (86400 + LEASE_PATIENCE_SEC) /* the daemon ends what runs too long */
#define MAX_EXPORT (16 << 20)                          /* that a policy can allow */

json_t *call_result_of(const char *tool, const struct client_reply *reply)
{
	if (!reply->body)
		return content_failure("unavailable", reply->error.text);
	if (reply->status < 300 && !json_object_get(reply->body, "evidence_id"))
		return json_pack("{ss ss* sb sO}", "status", "ok", "tool", tool, "untrusted", true,
		                 "data", reply->body);

	/* What is refused before the gate has no status of its own. */
	AUTO_JSON json_t *result = json_pack("{ss}", "status", "error");
	return json_object_update(result, reply->body) < 0 ? NULL : TAKE_PTR(result);
}

/* Each answer ends with this, after it has sent whatever follows from it. */
static void release(struct call *call)
{
	if (--call->requests == 0)
		call->ended(call);
}

static void send_request(struct call *call, struct client_request request, client_done *done)
{
	call->requests++;
	client_send(call->lease->client, request, done, call);
}

static void set_result(struct call *call, json_t *result)
{
	json_decref(call->result);
	call->result = result;
}

static void on_killed(void *context, const struct client_reply *reply)
{
	struct call *call = context;
	(void)reply; /* it may have ended by itself */
	call->kills--;
	release(call);
}

static void kill_operation(struct call *call, json_t *described)
{
	char route[sizeof call->plan.route];
	char path[LEASE_PATH_SIZE];
	json_t *number = json_object_get(described, "operation");
	if (!json_is_integer(number))
		return;
	snprintf(route, sizeof route, "operations/%lld/signal", json_integer_value(number));
	call->kills++;
	send_request(call, lease_request(call->lease, route, json_object(), path), on_killed);
}

/* Only this process has the token, so whatever is in the foreground is this call's. */
static void on_listed(void *context, const struct client_reply *reply)
{
	size_t i;
	json_t *each;
	json_array_foreach (json_object_get(reply->body, "operations"), i, each)
		if (json_is_false(json_object_get(each, "background")) &&
		    strcmp(jtext(each, "status"), "lingering") != 0)
			kill_operation(context, each);
	on_killed(context, reply);
}

void call_stop(struct call *call)
{
	char path[LEASE_PATH_SIZE];
	call->is_stopping = true;
	if (call->kills)
		return;
	call->kills++;
	send_request(call, lease_request(call->lease, "operations", NULL, path), on_listed);
}

static json_t *path_of(const struct call *call)
{
	return json_object_get(json_object_get(call->plan.body, "arguments"), "path");
}

static int take_export(void *context, const char *data, size_t len)
{
	return buf_append(&((struct call *)context)->exported, data, len);
}

/* The daemon keeps an export that could not be saved, so the result still describes it. */
static void on_fetched(void *context, const struct client_reply *reply)
{
	struct call *call = context;
	struct error err = reply->error;
	json_t *data = json_object_get(call->result, "data"), *saved = NULL;
	if (reply->status == 200 &&
	    lease_save(call->lease, json_string_value(path_of(call)), jtext(data, "digest"),
	               &call->exported, &saved, &err) == 0) {
		json_object_set(data, "saved_as", saved);
	} else {
		error_prepend(&err, "save the export");
		json_object_update_new(call->result, content_failure("not_saved", err.text));
	}
	release(call);
}

static void on_exported(void *context, const struct client_reply *reply)
{
	struct call *call = context;
	char path[LEASE_PATH_SIZE];
	set_result(call, call_result_of(call->plan.tool, reply));
	snprintf(path, sizeof path, "/v1/exports/%s", jtext(reply->body, "digest"));
	if (reply->status == 200 && call->lease->exports && !call->is_stopping)
		send_request(call,
		             (struct client_request){.path = path,
		                                     .timeout_sec = LEASE_PATIENCE_SEC,
		                                     .take = take_export},
		             on_fetched);
	release(call);
}

/* The route takes the tenant's key, and knows nothing of the task's lists, approvals or budgets. */
static void request_export(struct call *call)
{
	char path[LEASE_PATH_SIZE];
	struct client_request request = lease_request(
		call->lease, "export", json_pack("{sO}", "path", path_of(call)), path);
	request.bearer = NULL;
	request.timeout_sec = WORK_PATIENCE_SEC;
	call->exported = BUF_INIT(MAX_EXPORT);
	send_request(call, request, on_exported);
}

static int take_stream(void *context, const char *data, size_t len)
{
	return transcript_add(&((struct call *)context)->transcript, data, len);
}

static void on_answered(void *context, const struct client_reply *reply)
{
	struct call *call = context;
	json_t *result = transcript_take_result(&call->transcript);
	if (!result && reply->status == 200 && !json_object_size(reply->body))
		result = content_failure("unavailable", "the stream ended before its result");
	set_result(call, result ? result : call_result_of(call->plan.tool, reply));
	lease_note_answer(call->lease, call->plan.body, call->result);

	bool is_done = strcmp(jtext(call->result, "status"), "ok") == 0;
	if (call->is_stopping && call->plan.can_linger)
		kill_operation(call, reply->status == 202 ? reply->body : call->result);
	else if (!call->is_stopping && is_done && call->plan.sequel == SEQUEL_EXPORT &&
	         json_is_string(path_of(call)))
		request_export(call);
	release(call);
}

void call_start(struct call *call)
{
	char path[LEASE_PATH_SIZE];
	bool streams = call->wants_news && call->plan.can_stream;
	json_t *proposal = lease_proposal(call->lease, call->plan.body);
	json_t *body = json_copy(call->plan.body);
	if (proposal)
		json_object_set(body, "approval_id", proposal);
	if (streams)
		json_object_set_new(body, "stream", json_true());
	transcript_init(&call->transcript);

	struct client_request request = lease_request(call->lease, call->plan.route, body, path);
	request.timeout_sec = WORK_PATIENCE_SEC;
	request.take = streams ? take_stream : NULL;
	send_request(call, request, on_answered);
}

void call_free(struct call *call)
{
	json_decref(call->plan.body);
	json_decref(call->result);
	transcript_free(&call->transcript);
	buf_free(&call->exported);
}
