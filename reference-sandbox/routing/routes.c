#include "reference-sandbox/routing/routes.h"

#include <string.h>
#include <strings.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/e2b/e2b.h"
#include "reference-sandbox/tasks/token.h"
#include "reference-sandbox/tasks/turns.h"

static const struct {
	const struct route *routes;
	const struct dialect *dialect;
} tables[] = {
	{sandbox_routes, NULL},
	{audit_routes, NULL},
	{governance_routes, NULL},
	{export_routes, NULL},
	{incident_routes, NULL},
	{operation_routes, NULL},
	{file_routes, NULL},
	{e2b_sandbox_routes, &e2b_dialect},
	{e2b_command_routes, &e2b_dialect},
	{e2b_file_routes, &e2b_dialect},
	{e2b_upload_routes, &e2b_dialect},
	{e2b_code_routes, &e2b_dialect},
	{e2b_context_routes, &e2b_dialect},
};

static const char *const credentials[] = {
	[TENANT] = "a tenant's key is needed, as a bearer token",
	[TOKEN] = "the bearer token must be the tenant's key or the sandbox's execution token",
	[APPROVER] = "an approver's key is needed, as a bearer token",
	[OPERATOR] = "an operator's key is needed, as a bearer token",
};

static struct call call_of(const struct http_request *request)
{
	const struct backend *backend = request->context;
	return (struct call){.request = (struct http_request *)request,
	                     .body = &request->body,
	                     .tasks = backend->tasks,
	                     .shelf = backend->shelf,
	                     .cluster = backend->cluster};
}

/* What cannot be an operation's number becomes 0, which none has. */
static bool rest_matches(const char *pattern, const char *path, uint32_t *number)
{
	size_t fixed = strcspn(pattern, "#");
	if (!pattern[fixed] || strncmp(pattern, path, fixed) != 0)
		return !pattern[fixed] && strcmp(pattern, path) == 0;
	path += fixed;
	size_t len = strcspn(path, "/");
	*number = len < 10 && strspn(path, "0123456789") == len ? strtoul(path, NULL, 10) : 0;
	return strcmp(pattern + fixed + 1, path + len) == 0;
}

/* What cannot be an id becomes the empty one, which nothing has. */
static void set_id(struct call *call, const char *text, size_t len)
{
	static const char id_characters[] = "abcdefghijklmnopqrstuvwxyz0123456789_:";
	bool plausible = len < CALL_ID_SIZE && strspn(text, id_characters) == len;
	snprintf(call->id, sizeof call->id, "%.*s", plausible ? (int)len : 0, text);
}

static bool path_matches(const char *pattern, struct call *call)
{
	const char *path = call->request->path;
	size_t fixed = strcspn(pattern, "*");
	if (!pattern[fixed])
		return strcmp(pattern, path) == 0;
	if (strncmp(pattern, path, fixed) != 0)
		return false;

	path += fixed;
	size_t len = strcspn(path, "/");
	set_id(call, path, len);
	return rest_matches(pattern + fixed + 1, path + len, &call->number);
}

static const struct route *take_route(struct call *call, const struct route *route,
                                      const struct dialect *dialect)
{
	call->dialect = dialect;
	if (dialect && route->access == TOKEN) {
		const char *id = http_header(call->request, dialect->sandbox_header);
		set_id(call, id ? id : "", id ? strlen(id) : 0);
	}
	return route;
}

static const struct route *find_override(struct call *call)
{
	const struct backend *backend = call->request->context;
	for (const struct route *const *table = backend->overrides; table && *table; table++)
		for (const struct route *route = *table; route->path; route++)
			if (strcmp(route->method, call->request->method) == 0 &&
			    path_matches(route->path, call))
				return route;
	return NULL;
}

/* If there is none, `methods` gets those that the path has. */
static const struct route *find_usual(struct call *call, struct buf *methods)
{
	for (size_t i = 0; i < ARRAY_LEN(tables); i++)
		for (const struct route *route = tables[i].routes; route->path; route++) {
			if (!path_matches(route->path, call))
				continue;
			if (strcmp(route->method, call->request->method) == 0)
				return take_route(call, route, tables[i].dialect);
			buf_printf(methods, "%s%s", methods->len ? ", " : "", route->method);
		}
	return NULL;
}

/* An override has the dialect of the route whose place it takes. */
static const struct route *find_route(struct call *call, struct buf *methods)
{
	const struct route *usual = find_usual(call, methods);
	const struct route *override = find_override(call);
	return override ? override : usual;
}

/* Only a client that knows a sandbox's id, which cannot be guessed, gets to send much. */
static size_t body_limit(const struct http_request *request)
{
	struct error unknown;
	struct call call = call_of(request);
	AUTO_BUF struct buf methods = BUF_INIT(0);
	const struct route *route = find_route(&call, &methods);
	if (route && route->body_limit > SMALL_BODY &&
	    audit_find(call.tasks->audit, call.id, &call.sandbox, &unknown) == 0)
		return route->body_limit;
	return SMALL_BODY;
}

static bool authenticate(struct call *call, enum access access)
{
	static const char scheme[] = "Bearer ";
	const struct policy *policy = call->tasks->policy;
	const char *header = call->request->authorization;
	if (call->dialect)
		call->bearer = call->dialect->credential(call->request, access);
	else if (header && strncasecmp(header, scheme, strlen(scheme)) == 0)
		call->bearer = header + strlen(scheme) + strspn(header + strlen(scheme), " ");
	if (!call->bearer)
		return access == ANYONE || (access == TOKEN && !header && !call->dialect);

	if (access == APPROVER || access == OPERATOR) {
		call->staff = policy_authenticate_staff(
			access == APPROVER ? &policy->approvers : &policy->operators, call->bearer);
		return call->staff;
	}
	call->tenant = policy_authenticate(policy, call->bearer);
	return access == ANYONE || call->tenant ||
	       (access == TOKEN && text_starts_with(call->bearer, TOKEN_PREFIX));
}

static bool is_of_sandbox(const struct call *call, const struct route *route)
{
	return call->dialect ? route->access == TOKEN || strchr(route->path, '*')
	                     : text_starts_with(route->path, "/v1/sandboxes/*");
}

/* Another tenant's sandbox is as unknown as one that never was. */
static int find_sandbox(struct call *call, const struct route *route, struct error *err)
{
	if (!is_of_sandbox(call, route))
		return 0;
	TRY(audit_find(call->tasks->audit, call->id, &call->sandbox, err));
	return call->tenant && strcmp(call->tenant->name, call->sandbox.tenant) != 0 ? -ENOENT : 0;
}

/*
 * An execution token may come in the body, and until then only the sandbox's id speaks for the
 * client. That is not enough to spend its tenant's share, so it gets one of its own.
 */
static void name_party(const struct http_request *request, char *name, size_t size)
{
	struct error unknown;
	struct call call = call_of(request);
	AUTO_BUF struct buf methods = BUF_INIT(0);
	const struct route *route = find_route(&call, &methods);
	if (!route || !authenticate(&call, route->access))
		return;
	if (call.staff)
		snprintf(name, size, "staff %s", call.staff->name);
	else if (call.tenant)
		snprintf(name, size, "tenant %s", call.tenant->name);
	else if (route->access == TOKEN && find_sandbox(&call, route, &unknown) == 0)
		snprintf(name, size, "%s %s",
		         token_matches(call.bearer, call.sandbox.token_digest) ? "tenant"
		                                                               : "unproven",
		         call.sandbox.tenant);
}

static void refuse_method(struct http_request *request, const char *allowed)
{
	static const char body[] =
		"{\"error\":\"method_not_allowed\",\"message\":\"see the Allow header\"}\n";
	char header[64];
	snprintf(header, sizeof header, "Allow: %s\r\n", allowed);
	http_reply(request, 405, header, "application/json", body, strlen(body));
}

/* Answers the request itself if it returns NULL. */
static const struct route *admit(struct call *call)
{
	struct error err;
	struct http_request *request = call->request;
	AUTO_BUF struct buf methods = BUF_INIT(32);
	const struct route *route = find_route(call, &methods);
	int rc = 0;
	if (!route && e2b_refuse_unrouted(request))
		return NULL;
	if (!route && methods.len)
		refuse_method(request, buf_str(&methods));
	else if (!route)
		http_reply_error(request, 404, "not_found", "there is no such route");
	else if (!authenticate(call, route->access))
		call_refuse_credential(
			call, (call->dialect ? call->dialect->needs : credentials)[route->access]);
	else if ((rc = find_sandbox(call, route, &err)) == -ENOENT)
		call_refuse(call, 404, "not_found", "there is no such sandbox");
	else if (rc < 0)
		call_refuse(call, 503, "unavailable", err.text);
	else if (!call->dialect || call->dialect->admits(call, route->access))
		return route;
	return NULL;
}

/* A tenant's request. The server keeps a body only until serve() returns, so this takes it. */
struct waiting {
	struct turn turn;
	struct http_request *request;
	struct buf body;
};

/* Admitted afresh, since the policy may have been reloaded. */
static void take_turn(struct turn *turn)
{
	AUTO_FREE struct waiting *waiting = (struct waiting *)turn;
	struct call call = call_of(waiting->request);
	call.body = &waiting->body;
	const struct route *route = admit(&call);
	if (route)
		route->handle(&call);
	buf_free(&waiting->body);
}

static void await_turn(const struct call *call, const char *tenant)
{
	struct http_request *request = call->request;
	struct waiting *waiting = malloc(sizeof *waiting);
	if (waiting) {
		*waiting = (struct waiting){
			{.take = take_turn, .bytes = request->body.len}, request, request->body};
		request->body = BUF_INIT(0);
		if (turns_queue(call->tasks->turns, tenant, &waiting->turn))
			return;
		buf_free(&waiting->body);
		free(waiting);
	}
	call->tasks->metrics.denials[DENIAL_UNAVAILABLE]++;
	call_refuse(call, 503, "unavailable", "too many of the tenant's requests are waiting");
}

/* Staff, and those who ask after the daemon's health, wait for no tenant. */
static void serve(struct http_request *request)
{
	struct call call = call_of(request);
	const struct route *route = admit(&call);
	if (route && (route->access == TENANT || route->access == TOKEN))
		await_turn(&call, call.tenant ? call.tenant->name : call.sandbox.tenant);
	else if (route)
		route->handle(&call);
}

struct http_handler routes_handler(struct backend *backend)
{
	return (struct http_handler){.body_limit = body_limit,
	                             .name_party = name_party,
	                             .serve = serve,
	                             .context = backend};
}
