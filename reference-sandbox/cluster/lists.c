/* The lists of sandboxes and of proposals. Each replica adds an entry's age, by which they are
 * merged. */
#include "common/cleanup.h"
#include "common/clock.h"
#include "reference-sandbox/cluster/gather.h"
#include "reference-sandbox/e2b/listing.h"
#include "reference-sandbox/e2b/reply.h"
#include "reference-sandbox/governance/approvals.h"
#include "reference-sandbox/governance/proposal.h"
#include "reference-sandbox/json/compact.h"

#define AGE "age_ms"
#define MAX_PROPOSAL_BYTES (8 << 20)

static int older_first(const json_t *a, const json_t *b)
{
	json_int_t left = json_integer_value(json_object_get(a, AGE));
	json_int_t right = json_integer_value(json_object_get(b, AGE));
	return (left < right) - (left > right);
}

static void answer_by_age(struct gathering *gathering, const char *key, size_t max_bytes)
{
	if (gather_refuse(gathering, NULL))
		return;
	json_t *merged = gather_merge(gathering);
	json_t *list = json_object_get(merged, key);
	size_t kept = 0;
	if (!gather_sort(list, older_first))
		json_decref(TAKE_PTR(merged));
	for (size_t bytes = 0; merged && kept < json_array_size(list) && bytes < max_bytes;
	     kept++) {
		json_object_del(json_array_get(list, kept), AGE);
		bytes += compact_size(json_array_get(list, kept));
	}
	while (merged && json_array_size(list) > kept) {
		json_array_remove(list, json_array_size(list) - 1);
		json_object_set_new(merged, "truncated", json_true());
	}
	http_reply_json(gathering->request, merged ? 200 : 503, merged);
}

static void answer_sandboxes(struct gathering *gathering)
{
	answer_by_age(gathering, "sandboxes", SIZE_MAX);
}

static void answer_proposals(struct gathering *gathering)
{
	answer_by_age(gathering, "proposals", MAX_PROPOSAL_BYTES);
}

static void list_sandboxes(struct call *call)
{
	static const struct gather_plan plan = {REACH_HOLDERS, RATION_SANDBOXES,
	                                        .finish = answer_sandboxes};
	gather(call, &plan, NULL);
}

static void list_proposals(struct call *call)
{
	static const struct gather_plan plan = {REACH_HOLDERS, RATION_SANDBOXES,
	                                        .finish = answer_proposals};
	gather(call, &plan, NULL);
}

#define MAX_E2B_LIST (512 << 20)

static void answer_for_e2b(struct gathering *gathering)
{
	struct error err;
	struct http_request *request = gathering->request;
	char next[LISTING_TOKEN_SIZE], header[LISTING_TOKEN_SIZE + 32];
	AUTO_JSON json_t *page = json_array();
	AUTO_BUF struct buf text = BUF_INIT(MAX_E2B_LIST);
	if (gather_refuse(gathering, NULL))
		return;
	int rc = 0;
	for (size_t i = 0; i < gathering->count; i++)
		rc = json_array_extend(page, gathering->parts[i].body) < 0 ? -ENOMEM : rc;
	if (rc < 0 || (rc = listing_cut(page, request->query, next, &err)) < 0 ||
	    (rc = e2b_append_json(&text, page)) < 0) {
		e2b_refuse_unread(request, rc, &err);
		return;
	}
	snprintf(header, sizeof header, "X-Next-Token: %s\r\n", next);
	http_reply(request, 200, *next ? header : NULL, "application/json", text.data, text.len);
}

/* Without a query, a page has room for all the sandboxes of one replica. */
static void list_for_e2b(struct call *call)
{
	static const struct gather_plan plan = {REACH_HOLDERS, RATION_SANDBOXES,
	                                        .path = "/v2/sandboxes", .finish = answer_for_e2b};
	gather(call, &plan, NULL);
}

const struct route cluster_list_routes[] = {
	{"GET", "/sandboxes", TENANT, SMALL_BODY, list_for_e2b},
	{"GET", "/v2/sandboxes", TENANT, SMALL_BODY, list_for_e2b},
	{"GET", "/v1/sandboxes", TENANT, SMALL_BODY, list_sandboxes},
	{"GET", "/v1/approvals", APPROVER, SMALL_BODY, list_proposals},
	{0},
};

/* Both lists are given before their functions return, so the call is still there. */
static void add_ages(void *context, enum outcome outcome, json_t *fields)
{
	const struct call *call = context;
	json_t *entry, *list = json_object_get(fields, call->staff ? "proposals" : "sandboxes");
	int64_t now = clock_ms();
	size_t i;
	json_array_foreach (list, i, entry) {
		struct task *task = tasks_find(call->tasks, jtext(entry, "sandbox_id"));
		const struct proposal *proposal =
			task && call->staff ? proposal_find(task, jtext(entry, "proposal_id"))
					    : NULL;
		int64_t since = proposal ? proposal->made_at : task ? task->opened_at : now;
		json_object_set_new(entry, AGE, json_integer(now - since));
	}
	http_reply_json(call->request, call_status(outcome), call_body(outcome, fields));
}

static void list_own_sandboxes(struct call *call)
{
	tasks_list(call->tasks, call->tenant->name, (struct caller){add_ages, call});
}

static void list_own_proposals(struct call *call)
{
	approvals_list(call->tasks, call->staff, (struct caller){add_ages, call});
}

const struct route peer_list_routes[] = {
	{"GET", "/v1/sandboxes", TENANT, SMALL_BODY, list_own_sandboxes},
	{"GET", "/v1/approvals", APPROVER, SMALL_BODY, list_own_proposals},
	{0},
};
