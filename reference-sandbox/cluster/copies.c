/* Exports. One is named by its digest alone, so each replica that has any of the tenant's is asked.
 */
#include "common/cleanup.h"
#include "reference-sandbox/audit/ledger.h"
#include "reference-sandbox/cluster/forward.h"
#include "reference-sandbox/cluster/gather.h"
#include "reference-sandbox/tasks/internal.h"

#define PEER_EXPORTS "/v1/replica/exports/"
#define TIMEOUT_SEC 10

static void ignore_answer(void *context, const struct response *response)
{
	(void)context, (void)response;
}

/* An incident's list must show that these bytes have left, whichever replica's task exported them.
 */
static void tell_of_fetch(const struct gathering *gathering, int ordinal)
{
	struct endpoint *to = cluster_endpoint(gathering->cluster, ordinal);
	if (to)
		ask(to,
		    &(struct question){.method = "POST",
		                       .path = gathering->path,
		                       .authorization = gathering->request->authorization,
		                       .max_answer = SMALL_BODY,
		                       .timeout_sec = TIMEOUT_SEC},
		    ignore_answer, NULL);
}

/* One copy is enough, even if a replica was missed: a revoke that succeeds withdraws them all. */
static void on_located(struct gathering *gathering)
{
	const struct part *holder = NULL;
	for (const struct part *part = gathering->parts; part < gathering->parts + gathering->count;
	     part++) {
		if (part->status == 200 && holder)
			tell_of_fetch(gathering, part->ordinal);
		else if (part->status == 200)
			holder = part;
	}
	if (holder)
		forward(gathering->cluster, gathering->request, holder->ordinal, &BUF_INIT(0));
	else
		gather_refuse(gathering, NULL);
}

static void fetch(struct call *call)
{
	static const struct gather_plan plan = {
		REACH_HOLDERS,    RATION_EXPORT_BYTES,        .is_urgent = true,
		.may_lack = true, .timeout_sec = TIMEOUT_SEC, .finish = on_located};
	struct gathering *gathering = gather_new(call, &plan, NULL);
	if (!gathering)
		return;
	snprintf(gathering->path, sizeof gathering->path, PEER_EXPORTS "%s", call->id);
	shared_read(call->cluster->shared, gather_send, gathering);
}

static void discard(struct call *call)
{
	static const struct gather_plan plan = {REACH_HOLDERS, RATION_EXPORT_BYTES,
	                                        .may_lack = true, .finish = gather_answer};
	gather(call, &plan, NULL);
}

const struct route cluster_export_routes[] = {
	{"GET", "/v1/exports/*", TENANT, SMALL_BODY, fetch},
	{"POST", "/v1/exports/*/delete", TENANT, SMALL_BODY, discard},
	{0},
};

static void locate(struct call *call)
{
	struct ledger_copy copy;
	if (call_find_copy(call, &copy))
		http_reply_json(call->request, 200, json_object());
}

static void count_fetch(struct call *call)
{
	ledger_count_fetch(call->tasks->audit, call->tenant->name, call->id);
	tasks_answer(call->tasks, call_caller(call), OUTCOME_DONE, json_object());
}

const struct route peer_export_routes[] = {
	{"GET", PEER_EXPORTS "*", TENANT, SMALL_BODY, locate},
	{"POST", PEER_EXPORTS "*", TENANT, SMALL_BODY, count_fetch},
	{0},
};
