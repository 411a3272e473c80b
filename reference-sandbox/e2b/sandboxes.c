/*
 * A sandbox's life. A connect hands the tenant's key the sandbox's token, which refbox's own API
 * never does. So these routes know only the sandboxes that they made, by the notes kept with each.
 */
#include <string.h>
#include <sys/param.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "reference-sandbox/e2b/e2b.h"
#include "reference-sandbox/e2b/exchange.h"
#include "reference-sandbox/e2b/listing.h"
#include "reference-sandbox/e2b/translate.h"
#include "reference-sandbox/requests/bodies.h"

/* Clients choose features by this. It has streamed uploads, and no metadata on files. */
#define ENVD_VERSION "0.5.7"
#define MAX_LIST (512 << 20)

struct creation {
	struct http_request *request;
	struct tasks *tasks;
	json_t *notes;
};

static json_t *stamp_in(int64_t seconds)
{
	char text[CLOCK_STAMP_SIZE];
	clock_stamp_in(seconds, text);
	return json_string(text);
}

static json_t *describe_access(const json_t *notes)
{
	json_t *token = json_object_get(notes, "token");
	AUTO_JSON json_t *access =
		json_pack("{sO sO}", "envdAccessToken", token, "trafficAccessToken", token);
	return json_object_update(access, json_object_get(notes, "sandbox")) < 0 ? NULL
	                                                                         : TAKE_PTR(access);
}

static void on_created(void *context, enum outcome outcome, json_t *fields)
{
	AUTO_FREE struct creation *creation = context;
	AUTO_JSON json_t *notes = creation->notes;
	if (outcome != OUTCOME_CREATED) {
		e2b_refuse_outcome(creation->request, outcome, fields);
		return;
	}
	AUTO_JSON json_t *created = fields;
	json_t *sandbox = json_object_get(notes, "sandbox");
	int rc = json_object_set(sandbox, "sandboxID", json_object_get(created, "sandbox_id"));
	rc |= json_object_set_new(sandbox, "startedAt", stamp_in(0));
	rc |= json_object_set(notes, "token", json_object_get(created, "execution_token"));
	rc |= json_object_update(tasks_notes(creation->tasks, jtext(created, "sandbox_id")), notes);
	http_reply_json(creation->request, 201, rc < 0 ? NULL : describe_access(notes));
}

static json_t *first_notes(const struct policy_tenant *tenant, const struct task_request *request,
                           json_t *template)
{
	const struct policy_budgets *budgets = &tenant->budgets;
	return json_pack("{sI s{ss sO ss ss ss sI sI sI sb so*}}", "latest_ms",
	                 (json_int_t)clock_ms() + 1000 * budgets->lifetime_sec, "sandbox",
	                 "templateID", request->image, "alias", template, "clientID", "refbox",
	                 "envdVersion", ENVD_VERSION, "state", "running", "cpuCount",
	                 (json_int_t)(budgets->default_cpu_mc + 999) / 1000, "memoryMB",
	                 (json_int_t)budgets->default_mem_mb, "diskSizeMB",
	                 (json_int_t)budgets->default_workspace_mb, "allowInternetAccess",
	                 request->allowlist, "network",
	                 request->hosts ? json_pack("{sO}", "allowOut", request->hosts) : NULL);
}

static void create(struct call *call)
{
	struct error err;
	struct task_request request;
	AUTO_JDOC struct jdoc body = {0};
	AUTO_JSON json_t *own = NULL;
	if (http_header(call->request, "Idempotency-Key")) {
		e2b_refuse_unoffered(call->request, "idempotency keys");
		return;
	}
	if (!e2b_parse(call, &body))
		return;
	int rc = e2b_read_create(jdoc_root(&body), call->tenant, &own, &err);
	struct jdoc translated = {.name = "request", .root = own};
	rc = rc < 0 ? rc : body_read_create(&translated, &request, &err);
	struct creation *creation = rc < 0 ? NULL : malloc(sizeof *creation);
	if (!creation) {
		e2b_refuse_unread(call->request, rc < 0 ? rc : -ENOMEM, &err);
		return;
	}
	*creation = (struct creation){
		call->request, call->tasks,
		first_notes(call->tenant, &request, json_object_get(body.root, "templateID"))};
	tasks_create(call->tasks, call->tenant, &request, (struct caller){on_created, creation});
}

static bool is_living(const json_t *status)
{
	return strcmp(jtext(status, "status"), "ready") == 0 ||
	       strcmp(jtext(status, "status"), "busy") == 0;
}

/* Of a living sandbox that these routes made, or else NULL. */
static const json_t *notes_of(struct tasks *tasks, const json_t *status)
{
	json_t *notes = is_living(status) ? tasks_notes(tasks, jtext(status, "sandbox_id")) : NULL;
	return json_object_get(notes, "token") ? notes : NULL;
}

static int64_t seconds_left(const json_t *status)
{
	return json_integer_value(json_object_get(status, "expires_in_sec"));
}

static json_t *describe(const json_t *notes, const json_t *status)
{
	AUTO_JSON json_t *sandbox = json_pack("{so sO*}", "endAt", stamp_in(seconds_left(status)),
	                                      "metadata", json_object_get(status, "metadata"));
	return json_object_update(sandbox, json_object_get(notes, "sandbox")) < 0
	               ? NULL
	               : TAKE_PTR(sandbox);
}

/* Answers the request itself if it returns NULL. Release *status either way. */
static const json_t *find(const struct call *call, json_t **status)
{
	struct answer answer;
	tasks_status(call->tasks, call->id, answer_into(&answer));
	const json_t *notes = notes_of(call->tasks, *status = answer.fields);
	if (answer.outcome != OUTCOME_DONE)
		e2b_refuse_outcome(call->request, answer.outcome, TAKE_PTR(*status));
	else if (!notes)
		e2b_refuse_gone(call->request);
	return notes;
}

static void get(struct call *call)
{
	AUTO_JSON json_t *status = NULL;
	const json_t *notes = find(call, &status);
	if (notes)
		http_reply_json(call->request, 200, describe(notes, status));
}

static void list(struct call *call)
{
	struct error err;
	struct answer answer;
	char next[LISTING_TOKEN_SIZE], header[LISTING_TOKEN_SIZE + 32];
	size_t i;
	const json_t *status, *notes;
	tasks_list(call->tasks, call->tenant->name, answer_into(&answer));
	AUTO_JSON json_t *all = answer.fields;
	AUTO_JSON json_t *page = json_array();
	AUTO_BUF struct buf text = BUF_INIT(MAX_LIST);
	int rc = all && page ? 0 : -ENOMEM;
	json_array_foreach (json_object_get(all, "sandboxes"), i, status)
		if ((notes = notes_of(call->tasks, status)) &&
		    json_array_append_new(page, describe(notes, status)) < 0)
			rc = -ENOMEM;
	if (rc < 0 || (rc = listing_cut(page, call->request->query, next, &err)) < 0 ||
	    (rc = e2b_append_json(&text, page)) < 0) {
		e2b_refuse_unread(call->request, rc, &err);
		return;
	}
	snprintf(header, sizeof header, "X-Next-Token: %s\r\n", next);
	http_reply(call->request, 200, *next ? header : NULL, "application/json", text.data,
	           text.len);
}

/* Each answers the request itself if it returns false. */
static bool read_timeout(const struct call *call, bool is_required, int64_t *seconds)
{
	struct error err;
	AUTO_JDOC struct jdoc body = {0};
	if (!e2b_parse(call, &body))
		return false;
	struct jnode timeout = jnode_get(jdoc_root(&body), "timeout");
	*seconds = 0;
	if (json_is_false(json_object_get(body.root, "memory")))
		e2b_refuse_unoffered(call->request, "a reboot");
	else if ((timeout.value || is_required) &&
	         jnode_int(timeout, 0, INT32_MAX, seconds, &err) < 0)
		e2b_refuse_unread(call->request, -EINVAL, &err);
	else
		return true;
	return false;
}

static bool set_lifetime(const struct call *call, int64_t seconds)
{
	struct answer answer;
	tasks_set_lifetime(call->tasks, call->id, seconds, answer_into(&answer));
	if (answer.outcome == OUTCOME_DONE)
		json_decref(answer.fields);
	else
		e2b_refuse_outcome(call->request, answer.outcome, answer.fields);
	return answer.outcome == OUTCOME_DONE;
}

static void set_timeout(struct call *call)
{
	int64_t seconds;
	AUTO_JSON json_t *status = NULL;
	if (read_timeout(call, true, &seconds) && find(call, &status) &&
	    set_lifetime(call, seconds))
		e2b_reply_empty(call->request);
}

/* Older clients always ask for more time, so here that is given only as far as it is allowed. */
static void reconnect(struct call *call)
{
	int64_t seconds;
	AUTO_JSON json_t *status = NULL;
	const json_t *notes = read_timeout(call, false, &seconds) ? find(call, &status) : NULL;
	if (!notes)
		return;
	int64_t latest_ms = json_integer_value(json_object_get(notes, "latest_ms"));
	seconds = MIN(seconds, (latest_ms - clock_ms()) / 1000);
	if (seconds <= seconds_left(status) || set_lifetime(call, seconds))
		http_reply_json(call->request, 200, describe_access(notes));
}

static void on_terminated(void *request, enum outcome outcome, json_t *fields)
{
	if (outcome != OUTCOME_DONE) {
		e2b_refuse_outcome(request, outcome, fields);
		return;
	}
	json_decref(fields);
	e2b_reply_empty(request);
}

static void terminate(struct call *call)
{
	AUTO_JSON json_t *status = NULL;
	if (find(call, &status))
		tasks_terminate(call->tasks, call->id,
		                (struct caller){on_terminated, call->request});
}

static void health(struct call *call)
{
	struct answer answer;
	tasks_status(call->tasks, call->id, answer_into(&answer));
	AUTO_JSON json_t *status = answer.fields;
	if (is_living(status))
		e2b_reply_empty(call->request);
	else
		e2b_refuse_gone(call->request);
}

const struct route e2b_sandbox_routes[] = {
	{"POST", "/sandboxes", TENANT, SMALL_BODY, create},
	{"POST", "/v2/sandboxes", TENANT, SMALL_BODY, create},
	{"GET", "/sandboxes", TENANT, SMALL_BODY, list},
	{"GET", "/v2/sandboxes", TENANT, SMALL_BODY, list},
	{"GET", "/sandboxes/*", TENANT, SMALL_BODY, get},
	{"DELETE", "/sandboxes/*", TENANT, SMALL_BODY, terminate},
	{"POST", "/sandboxes/*/timeout", TENANT, SMALL_BODY, set_timeout},
	{"POST", "/sandboxes/*/connect", TENANT, SMALL_BODY, reconnect},
	{"POST", "/v2/sandboxes/*/connect", TENANT, SMALL_BODY, reconnect},
	{"GET", "/health", TOKEN, SMALL_BODY, health},
	{0},
};
