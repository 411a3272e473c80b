#include "reference-sandbox/api/call.h"

#include "common/cleanup.h"
#include "reference-sandbox/requests/bodies.h"
#include "reference-sandbox/tasks/token.h"

static const int statuses[OUTCOMES] = {
	[OUTCOME_CREATED] = 201,
	[OUTCOME_DONE] = 200,
	[OUTCOME_BAD_REQUEST] = 400,
	[OUTCOME_POLICY_DENIED] = 403,
	[OUTCOME_NETWORK_DENIED] = 403,
	[OUTCOME_NOT_FOUND] = 404,
	[OUTCOME_BUSY] = 409,
	[OUTCOME_GONE] = 410,
	[OUTCOME_RESOURCE_LIMIT] = 413,
	[OUTCOME_CAPACITY] = 429,
	[OUTCOME_UNAVAILABLE] = 503,
	[OUTCOME_TOO_LARGE] = 400,
	[OUTCOME_APPROVAL_REQUIRED] = 403,
	[OUTCOME_APPROVAL_INVALID] = 403,
	[OUTCOME_KILLED] = 403,
	[OUTCOME_UNKNOWN_TOOL] = 404,
	[OUTCOME_DECIDED] = 409,
	[OUTCOME_FILE_ERROR] = 422,
	[OUTCOME_BREAKER_OPEN] = 429,
	[OUTCOME_FETCH_FAILED] = 502,
	[OUTCOME_CANCELLED] = 409,
};

int call_status(enum outcome outcome)
{
	return statuses[outcome];
}

json_t *call_body(enum outcome outcome, json_t *fields)
{
	json_t *body = json_pack("{ss*}", "error", outcome_errors[outcome]);
	if (json_object_update_new(body, fields) < 0)
		json_decref(TAKE_PTR(body));
	return body;
}

static void on_answer(void *context, enum outcome outcome, json_t *fields)
{
	http_reply_json(context, statuses[outcome], call_body(outcome, fields));
}

struct caller call_caller(const struct call *call)
{
	return (struct caller){on_answer, call->request};
}

void call_refuse(const struct call *call, int status, const char *error, const char *message)
{
	(call->dialect ? call->dialect->refuse : http_reply_error)(call->request, status, error,
	                                                           message);
}

void call_refuse_malformed(const struct call *call, const struct error *err)
{
	call_refuse(call, 400, "bad_request", err->text);
}

void call_refuse_credential(const struct call *call, const char *message)
{
	call->tasks->metrics.denials[DENIAL_CREDENTIAL]++;
	call_refuse(call, 401, "unauthorized", message);
}

bool call_parse(const struct call *call, struct jdoc *body)
{
	struct error err;
	int rc = body_parse(body, call->body, &err);
	if (rc < 0)
		call_refuse_malformed(call, &err);
	return rc == 0;
}

bool call_parse_number(const struct call *call, const char *key, int64_t min, int64_t max,
                       int64_t *out)
{
	struct error err;
	AUTO_JDOC struct jdoc body = {0};
	if (!call_parse(call, &body))
		return false;
	if (jnode_object(jdoc_root(&body), (const char *const[]){key, NULL}, &err) == 0 &&
	    jnode_int(jnode_get(jdoc_root(&body), key), min, max, out, &err) == 0)
		return true;
	call_refuse_malformed(call, &err);
	return false;
}

static bool shows_token(const struct call *call, const char *token)
{
	if (token_matches(token, call->sandbox.token_digest))
		return true;
	call_refuse_credential(call, "this sandbox's execution token is needed");
	return false;
}

bool call_parse_with_token(const struct call *call, struct jdoc *body)
{
	if (!call_parse(call, body))
		return false;
	const char *token = body_token(body);
	return shows_token(call, token ? token : call->bearer);
}

bool call_has_token(const struct call *call)
{
	return shows_token(call, call->bearer);
}

bool call_has_token_or_key(const struct call *call)
{
	return call->tenant || call_has_token(call);
}
