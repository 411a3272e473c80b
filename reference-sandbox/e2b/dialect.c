/* Where a request has its credential and its sandbox, and what each must pass before its route. */
#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/e2b/e2b.h"
#include "reference-sandbox/e2b/reply.h"
#include "reference-sandbox/e2b/translate.h"

/* The routes of contexts get only the second header. Both hold the execution token. */
static const char *credential(const struct http_request *request, enum access access)
{
	if (access == TENANT)
		return http_header(request, E2B_KEY_HEADER);
	const char *token = http_header(request, "X-Access-Token");
	return token ? token : http_header(request, "E2B-Traffic-Access-Token");
}

static bool admits(const struct call *call, enum access access)
{
	struct http_request *request = call->request;
	const char *encoding = http_header(request, "Content-Encoding");
	if (access == TOKEN && !call_has_token(call))
		return false;
	if (access == TOKEN && !e2b_asks_for_usual_user(request->authorization, request->query))
		e2b_refuse(request, 403, outcome_errors[OUTCOME_POLICY_DENIED],
		           "refbox does not offer root or any other user: leave the user out");
	else if (encoding && strcmp(encoding, "identity") != 0)
		e2b_refuse_unoffered(request, "compressed requests");
	else
		return true;
	return false;
}

static void refuse(struct http_request *request, int status, const char *error, const char *message)
{
	if (status == 404)
		e2b_refuse_gone(request);
	else if (status == 401 && strstr(request->query, "signature="))
		e2b_refuse_unoffered(request, "signed URLs");
	else
		e2b_refuse(request, status, error, message);
}

const struct dialect e2b_dialect = {
	.sandbox_header = E2B_SANDBOX_HEADER,
	.needs = {[TENANT] = "a tenant's key is needed, in " E2B_KEY_HEADER,
                  [TOKEN] = "the sandbox's access token is needed, in X-Access-Token"},
	.credential = credential,
	.admits = admits,
	.refuse = refuse,
};

bool e2b_is_client(const struct http_request *request)
{
	return http_header(request, E2B_KEY_HEADER) || http_header(request, E2B_SANDBOX_HEADER);
}

bool e2b_refuse_unrouted(struct http_request *request)
{
	char what[256];
	if (!e2b_is_client(request))
		return false;
	snprintf(what, sizeof what, "%s %s", request->method, request->path);
	e2b_refuse_unoffered(request, what);
	return true;
}
