#include "reference-sandbox/mcp/session.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/jsonin.h"
#include "reference-sandbox/mcp/rpc.h"

#define MAX_WAITING 64
#define MAX_PROPOSALS 256
#define PATIENCE_SEC 120
#define CALL_PATIENCE_SEC (86400 + PATIENCE_SEC) /* the daemon ends a call that runs too long */
#define PATH_SIZE 128

static const struct {
	const char *error, *advice;
} advices[] = {
	{"approval_required", "An approver must decide this proposal first. Once it is approved, "
                              "make exactly the same call again."},
	{"gone", "The sandbox has ended, and this session gets no other."},
};

static const char *path_of(const struct session *session, const char *route, char out[PATH_SIZE])
{
	snprintf(out, PATH_SIZE, "/v1/sandboxes/%s/%s", jtext(session->sandbox, "sandbox_id"),
	         route);
	return out;
}

static json_t *current(const struct session *session, const char *key)
{
	return json_object_get(json_array_get(session->calls, 0), key);
}

static const char *digest_of(json_t *body, char out[DIGEST_SIZE])
{
	AUTO_FREE char *text = json_dumps(body, JSON_COMPACT | JSON_SORT_KEYS);
	file_digest_bytes(text ? text : "", text ? strlen(text) : 0, out);
	return out;
}

static json_t *answer_of(json_t *id, const struct client_reply *reply)
{
	const char *error = jtext(reply->body, "error");
	if (strcmp(error, "unknown_tool") == 0)
		return rpc_error(id, RPC_INVALID_PARAMS, "there is no such tool");
	const char *advice = NULL;
	for (size_t i = 0; i < ARRAY_LEN(advices); i++)
		if (strcmp(error, advices[i].error) == 0)
			advice = advices[i].advice;

	/* What is refused before the gate has no status of its own. */
	AUTO_JSON json_t *result = json_pack("{ss}", "status", "error");
	if (reply->body)
		json_object_update(result, reply->body);
	else
		json_object_update_new(result, json_pack("{ss ss}", "error", "unavailable",
		                                         "message", reply->error.text));
	return rpc_result(id, rpc_tool_result(result, advice));
}

static void advance(struct session *session);

static void finish(struct session *session, const struct client_reply *reply)
{
	json_t *id = current(session, "id");
	if (id)
		session->send(session->context, answer_of(id, reply));
	json_array_remove(session->calls, 0);
	session->busy = false;
	advance(session);
}

/* The model repeats a call, and never handles an approval's id. */
static void on_called(void *context, const struct client_reply *reply)
{
	struct session *session = context;
	char digest[DIGEST_SIZE];
	const char *error = jtext(reply->body, "error");
	digest_of(current(session, "body"), digest);
	if (json_object_size(session->proposals) == MAX_PROPOSALS)
		json_object_del(session->proposals,
		                json_object_iter_key(json_object_iter(session->proposals)));
	if (strcmp(error, "approval_required") == 0)
		json_object_set(session->proposals, digest,
		                json_object_get(reply->body, "proposal_id"));
	else if (reply->body && strcmp(error, "breaker_open") != 0)
		json_object_del(session->proposals, digest);
	finish(session, reply);
}

static void on_created(void *context, const struct client_reply *reply)
{
	struct session *session = context;
	session->creating = false;
	if (reply->status != 201) {
		struct error err = reply->error;
		error_prepend(&err, "create a sandbox");
		error_print("refbox", &err);
		finish(session, reply);
		return;
	}
	session->sandbox = json_incref(reply->body);
	session->busy = false;
	fprintf(stderr, "refbox: the sandbox is %s\n", jtext(session->sandbox, "sandbox_id"));
	advance(session);
}

static void advance(struct session *session)
{
	char path[PATH_SIZE];
	char digest[DIGEST_SIZE];
	while (!session->busy && json_array_size(session->calls) && !current(session, "id"))
		json_array_remove(session->calls, 0);
	if (session->busy || !json_array_size(session->calls))
		return;
	session->busy = true;
	if (!session->sandbox) {
		session->creating = true;
		client_send(session->client,
		            (struct client_request){"/v1/sandboxes", json_incref(session->task),
		                                    NULL, PATIENCE_SEC},
		            on_created, session);
		return;
	}

	json_t *body = json_copy(current(session, "body"));
	json_t *proposal = json_object_get(session->proposals, digest_of(body, digest));
	if (proposal)
		json_object_set(body, "approval_id", proposal);
	client_send(session->client,
	            (struct client_request){path_of(session, "tools", path), body,
	                                    jtext(session->sandbox, "execution_token"),
	                                    CALL_PATIENCE_SEC},
	            on_called, session);
}

void session_call(struct session *session, json_t *id, json_t *params)
{
	json_t *name = json_object_get(params, "name");
	json_t *arguments = json_object_get(params, "arguments");
	if (!json_is_string(name)) {
		session->send(session->context,
		              rpc_error(id, RPC_INVALID_PARAMS, "a call needs a tool's name"));
		return;
	}
	arguments = arguments && !json_is_null(arguments) ? json_incref(arguments) : json_object();
	AUTO_JSON json_t *call =
		json_pack("{sO s{sO so}}", "id", id, "body", "tool", name, "arguments", arguments);
	if (json_array_size(session->calls) == MAX_WAITING ||
	    json_array_append(session->calls, call) < 0)
		session->send(session->context,
		              rpc_error(id, RPC_INTERNAL_ERROR, "too many calls are waiting"));
	advance(session);
}

void session_cancel(struct session *session, json_t *id)
{
	size_t i;
	json_t *call;
	json_array_foreach (session->calls, i, call)
		if (!id || json_equal(json_object_get(call, "id"), id))
			json_object_del(call, "id");
}

bool session_idle(const struct session *session)
{
	for (size_t i = 0; i < json_array_size(session->calls); i++)
		if (json_object_get(json_array_get(session->calls, i), "id"))
			return false;
	return true;
}

int session_open(struct session *session, struct error *err)
{
	session->calls = json_array();
	session->proposals = json_object();
	return session->calls && session->proposals ? 0 : fail(err, ENOMEM, "out of memory");
}

static void wait_while(struct session *session, const bool *condition)
{
	while (*condition && event_base_loop(session->client->base, EVLOOP_ONCE) == 0)
		continue;
}

int session_close(struct session *session, struct error *err)
{
	char path[PATH_SIZE];
	struct client_reply reply = {.status = 200};
	session_cancel(session, NULL);
	wait_while(session, &session->creating);
	if (session->sandbox)
		client_call(session->client,
		            (struct client_request){path_of(session, "terminate", path),
		                                    json_object(), NULL, PATIENCE_SEC},
		            &reply);
	if (reply.status == 200 && session->sandbox)
		fprintf(stderr, "refbox: the sandbox has ended, with the audit head %s\n",
		        jtext(reply.body, "audit_head"));
	wait_while(session, &session->busy);
	json_decref(reply.body);
	json_decref(TAKE_PTR(session->sandbox));
	json_decref(TAKE_PTR(session->calls));
	json_decref(TAKE_PTR(session->proposals));
	if (reply.status != 200)
		return fail(err, EIO, "terminate the sandbox: %s", reply.error.text);
	return 0;
}
