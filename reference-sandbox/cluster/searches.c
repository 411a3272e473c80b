/* The operator's routes that go through every replica's log. */
#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/audit/ledger.h"
#include "reference-sandbox/cluster/gather.h"
#include "reference-sandbox/incidents/incidents.h"
#include "reference-sandbox/tasks/internal.h"

/* An `after` is an ordinal, and a place in that replica's log. It stays exact in JavaScript. */
#define PLACE_BITS 44
#define PLACE_MASK ((INT64_C(1) << PLACE_BITS) - 1)

static int64_t number_in(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

/* The notes are the client's body, with a number for each of `after` and `limit`. */
static json_t *page_request(const struct gathering *gathering, int ordinal)
{
	int64_t after = number_in(gathering->notes, "after");
	if (ordinal < after >> PLACE_BITS)
		return json_null();
	json_t *body = json_copy(gathering->notes);
	int64_t place = ordinal == after >> PLACE_BITS ? after & PLACE_MASK : 0;
	if (json_object_set_new(body, "after", json_integer(place)) < 0)
		json_decref(TAKE_PTR(body));
	return body;
}

static int earlier_first(const json_t *a, const json_t *b)
{
	const char *key = json_object_get(a, "created_at") ? "created_at" : "exported_at";
	return strcmp(jtext(a, key), jtext(b, key));
}

/* A replica's page is taken whole or not at all, since only its end has a known place. */
static void answer_page(struct gathering *gathering)
{
	if (gather_refuse(gathering, NULL))
		return;
	const char *key = text_ends_with(gathering->request->path, "/find") ? "tasks" : "exports";
	size_t limit = number_in(gathering->notes, "limit");
	AUTO_JSON json_t *entries = json_array();
	int64_t next = 0;
	int rc = 0;
	for (size_t i = 0; i < gathering->count && !next; i++) {
		const struct part *part = &gathering->parts[i];
		json_t *page = json_object_get(part->body, key);
		int64_t start = (int64_t)part->ordinal << PLACE_BITS;
		if (json_array_size(entries) + json_array_size(page) > limit) {
			next = start;
			break;
		}
		rc |= json_array_extend(entries, page);
		if (json_object_get(part->body, "next_after"))
			next = start | (number_in(part->body, "next_after") & PLACE_MASK);
	}
	http_reply_json(gathering->request, 200,
	                rc < 0 || !gather_sort(entries, earlier_first)
	                        ? NULL
	                        : json_pack("{sO so*}", key, entries, "next_after",
	                                    next ? json_integer(next) : NULL));
}

static void search(struct call *call)
{
	static const struct gather_plan plan = {REACH_LOGS, .body_for = page_request,
	                                        .finish = answer_page};
	struct incident incident;
	struct search_page page = {0};
	AUTO_JDOC struct jdoc body = {0};
	if (!call_parse_search(call, &body, &incident, &page))
		return;
	json_t *notes = json_pack("{ss sI sI}", incident.subject, incident.value, "after",
	                          (json_int_t)page.after, "limit", (json_int_t)page.limit);
	if (notes)
		gather(call, &plan, notes);
	else
		http_reply_json(call->request, 503, NULL);
}

/* The notes are those of on_revoked(). */
static json_t *withdrawal(const struct gathering *gathering, int ordinal)
{
	(void)ordinal;
	return json_pack("{sO}", "copies", json_object_get(gathering->notes, "copies"));
}

static void on_withdrawn(struct gathering *gathering)
{
	json_t *done = json_object_get(gathering->notes, "done");
	json_t *failure = json_object_get(gathering->notes, "failure");
	if (!json_is_null(failure)) {
		json_object_update_missing(failure, done);
		cluster_refuse(gathering->request, json_incref(failure));
	} else if (!gather_refuse(gathering, done)) {
		http_reply_json(gathering->request, 200, json_incref(done));
	}
}

/* An export is known by its bytes, and another replica may hold the same ones for that tenant. */
static void on_revoked(struct gathering *first)
{
	static const struct gather_plan plan = {REACH_LOGS, .is_urgent = true,
	                                        .path = PEER_WITHDRAW_PATH, .body_for = withdrawal,
	                                        .finish = on_withdrawn};
	AUTO_JSON json_t *done = gather_merge(first);
	AUTO_JSON json_t *copies = json_incref(json_object_get(done, "copies"));
	json_object_del(done, "copies");
	if (!json_array_size(copies)) {
		if (!gather_refuse(first, done))
			http_reply_json(first->request, 200, TAKE_PTR(done));
		return;
	}
	json_t *notes = json_pack("{sO sO so}", "copies", copies, "done", done, "failure",
	                          gather_failure(first));
	struct call call = {.request = first->request, .cluster = first->cluster};
	struct gathering *second = notes ? gather_new(&call, &plan, notes) : NULL;
	if (second)
		gather_send(second, 0);
	else if (!notes)
		http_reply_json(first->request, 503, NULL);
}

static void revoke_all(struct call *call)
{
	static const struct gather_plan plan = {REACH_LOGS, .is_urgent = true,
	                                        .finish = on_revoked};
	struct incident incident;
	AUTO_JDOC struct jdoc body = {0};
	if (call_parse_incident(call, &body, &incident))
		gather(call, &plan, NULL);
}

static int larger_first(const json_t *a, const json_t *b)
{
	return (number_in(a, "bytes") < number_in(b, "bytes")) -
	       (number_in(a, "bytes") > number_in(b, "bytes"));
}

static void answer_shares(struct gathering *gathering)
{
	if (gather_refuse(gathering, NULL))
		return;
	size_t i;
	json_t *share;
	AUTO_JSON json_t *merged = gather_merge(gathering);
	AUTO_JSON json_t *by_tenant = json_object();
	AUTO_JSON json_t *shares = json_array();
	int rc = merged ? 0 : -1;
	json_array_foreach (json_object_get(merged, "shares"), i, share) {
		json_t *first = json_object_get(by_tenant, jtext(share, "tenant"));
		if (first)
			rc |= json_integer_set(json_object_get(first, "bytes"),
			                       number_in(first, "bytes") +
			                               number_in(share, "bytes"));
		else
			rc |= json_object_set(by_tenant, jtext(share, "tenant"), share) |
			      json_array_append(shares, share);
	}
	http_reply_json(gathering->request, 200,
	                rc < 0 || !gather_sort(shares, larger_first)
	                        ? NULL
	                        : json_pack("{sO}", "shares", shares));
}

static void list_shares(struct call *call)
{
	static const struct gather_plan plan = {REACH_RUNNING, .finish = answer_shares};
	gather(call, &plan, NULL);
}

static void prune(struct call *call)
{
	static const struct gather_plan plan = {REACH_RUNNING, .is_urgent = true, .may_lack = true,
	                                        .finish = gather_answer};
	gather(call, &plan, NULL);
}

const struct route cluster_search_routes[] = {
	{"POST", "/v1/incidents/find", OPERATOR, SMALL_BODY, search},
	{"POST", "/v1/incidents/exports", OPERATOR, SMALL_BODY, search},
	{"POST", "/v1/incidents/revoke", OPERATOR, SMALL_BODY, revoke_all},
	{"GET", "/v1/audit/shares", OPERATOR, SMALL_BODY, list_shares},
	{"POST", "/v1/audit/prune", OPERATOR, SMALL_BODY, prune},
	{0},
};

struct revocation {
	struct caller caller;
	json_t *copies; /* of [TENANT, DIGEST]; NULL if they could not be found */
};

static json_t *find_copies(struct tasks *tasks, const struct incident *incident)
{
	struct error err;
	size_t i;
	json_t *entry;
	struct search search = incidents_search(incident);
	AUTO_JSON json_t *exports = json_array();
	AUTO_JSON json_t *copies = json_array();
	struct search_page all = {.limit = SIZE_MAX, .entries = exports};
	if (tasks_commit(tasks) < 0 || search_exports(tasks->audit, &search, &all, &err) < 0)
		return NULL;
	json_array_foreach (exports, i, entry)
		if (json_array_append_new(copies, json_pack("[ss]", jtext(entry, "tenant"),
		                                            jtext(entry, "digest"))) < 0)
			return NULL;
	return TAKE_PTR(copies);
}

static void add_copies(void *context, enum outcome outcome, json_t *fields)
{
	AUTO_FREE struct revocation *revocation = context;
	if (json_object_set_new(fields, "copies", revocation->copies) < 0)
		json_decref(TAKE_PTR(fields));
	revocation->caller.answer(revocation->caller.context, outcome, fields);
}

static void revoke_own(struct call *call)
{
	struct incident incident;
	AUTO_JDOC struct jdoc body = {0};
	if (!call_parse_incident(call, &body, &incident))
		return;
	struct revocation *revocation = malloc(sizeof *revocation);
	if (!revocation) {
		http_reply_json(call->request, 503, NULL);
		return;
	}
	*revocation = (struct revocation){call_caller(call), find_copies(call->tasks, &incident)};
	incidents_revoke(call->tasks, &incident, (struct caller){add_copies, revocation});
}

/* The body may have more values than a client's. */
static void withdraw(struct call *call)
{
	size_t i;
	json_t *copy;
	AUTO_JSON json_t *body = json_loadb(buf_str(call->body), call->body->len, 0, NULL);
	json_t *copies = json_object_get(body, "copies");
	bool is_whole = json_is_array(copies);
	json_array_foreach (copies, i, copy) {
		const char *tenant, *digest;
		if (json_unpack(copy, "[ss]", &tenant, &digest) == 0)
			ledger_withdraw(call->tasks->audit, tenant, digest);
		else
			is_whole = false;
	}
	tasks_answer(call->tasks, call_caller(call), OUTCOME_DONE, is_whole ? json_object() : NULL);
}

const struct route peer_search_routes[] = {
	{"POST", "/v1/incidents/revoke", OPERATOR, SMALL_BODY, revoke_own},
	{"POST", PEER_WITHDRAW_PATH, OPERATOR, SMALL_BODY, withdraw},
	{0},
};
