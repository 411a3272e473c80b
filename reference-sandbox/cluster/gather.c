/* The asking of gather.h. */
#include "reference-sandbox/cluster/gather.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/jsonin.h"
#include "reference-sandbox/e2b/e2b.h"
#include "reference-sandbox/tasks/turns.h"

#define USUAL_TIMEOUT_SEC 30
#define MAX_ANSWER (256 << 20)

void gather_free(struct gathering *gathering)
{
	for (size_t i = 0; i < gathering->count; i++)
		json_decref(gathering->parts[i].body);
	json_decref(gathering->notes);
	buf_free(&gathering->body);
	free(gathering);
}

struct gathering *gather_new(const struct call *call, const struct gather_plan *plan, json_t *notes)
{
	struct gathering *gathering = malloc(sizeof *gathering);
	if (!gathering) {
		json_decref(notes);
		http_reply_json(call->request, 503, NULL);
		return NULL;
	}
	*gathering = (struct gathering){.cluster = call->cluster,
	                                .request = call->request,
	                                .plan = plan,
	                                .body = BUF_INIT(SMALL_BODY),
	                                .notes = notes};
	snprintf(gathering->tenant, sizeof gathering->tenant, "%s",
	         call->tenant ? call->tenant->name : "");
	snprintf(gathering->path, sizeof gathering->path, "%s",
	         plan->path ? plan->path : http_target(http_head(call->request)));
	if (call->body && buf_append(&gathering->body, buf_str(call->body), call->body->len) < 0) {
		http_reply_json(call->request, 503, NULL);
		gather_free(TAKE_PTR(gathering));
	}
	return gathering;
}

static void count_down(struct gathering *gathering)
{
	if (--gathering->awaited > 0)
		return;
	gathering->plan->finish(gathering);
	gather_free(gathering);
}

static void on_answer(void *context, const struct response *response)
{
	struct part *part = context;
	struct gathering *gathering = part->gathering;
	struct turns *turns = gathering->cluster->tasks->turns;
	const char *text = buf_str(&response->text);
	char tenant[POLICY_NAME_SIZE];
	int64_t began = turns_clock();
	if (!response->failure)
		part->body = gathering->plan->is_text
		                     ? json_stringn(text, response->text.len)
		                     : json_loadb(text, response->text.len, JSON_ALLOW_NUL, NULL);
	part->status = part->body ? response->status : 0;
	if (!part->body)
		part->failure = response->failure ? response->failure : "its answer cannot be read";
	memcpy(tenant, gathering->tenant, sizeof tenant);
	count_down(gathering);
	if (*tenant)
		turns_charge(turns, tenant, began);
}

static bool is_in_reach(const struct gathering *gathering, int ordinal)
{
	const struct cluster *cluster = gathering->cluster;
	const struct gather_plan *plan = gathering->plan;
	const json_t *board = shared_board(cluster->shared);
	if (ordinal == cluster->identity.ordinal)
		return true;
	if (plan->reach == REACH_HOLDERS)
		return board_held_at(board, ordinal, plan->ration,
		                     *gathering->tenant ? gathering->tenant : NULL) > 0;
	if (plan->reach == REACH_RUNNING)
		return ordinal < shared_count(cluster->shared) ||
		       board_state(board, ordinal) < REPLICA_STOPPED;
	return cluster_knows(cluster, ordinal);
}

static void put_question(struct gathering *gathering, int ordinal)
{
	const struct gather_plan *plan = gathering->plan;
	AUTO_JSON json_t *own = plan->body_for ? plan->body_for(gathering, ordinal) : NULL;
	if (plan->body_for && json_is_null(own))
		return;
	AUTO_FREE char *text = own ? json_dumps(own, JSON_COMPACT) : NULL;
	struct endpoint *to = cluster_endpoint(gathering->cluster, ordinal);
	struct part *part = &gathering->parts[gathering->count++];
	*part = (struct part){.gathering = gathering, .ordinal = ordinal};
	if (!to || (plan->body_for && !text)) {
		part->failure = to ? "out of memory" : NEVER_STARTED;
		return;
	}
	gathering->awaited++;
	ask(to,
	    &(struct question){.method = gathering->request->method,
	                       .path = gathering->path,
	                       .authorization = gathering->request->authorization,
	                       .api_key = http_header(gathering->request, E2B_KEY_HEADER),
	                       .body = text ? text : buf_str(&gathering->body),
	                       .body_len = text ? strlen(text) : gathering->body.len,
	                       .max_answer = MAX_ANSWER,
	                       .timeout_sec =
	                               plan->timeout_sec ? plan->timeout_sec : USUAL_TIMEOUT_SEC},
	    on_answer, part);
}

void gather_send(void *context, int rc)
{
	struct gathering *gathering = context;
	gathering->is_unshared = rc < 0;
	gathering->awaited = 1; /* this function's own share */
	for (int ordinal = 0; ordinal < MAX_REPLICAS; ordinal++)
		if ((rc == 0 || gathering->plan->is_urgent) && is_in_reach(gathering, ordinal))
			put_question(gathering, ordinal);
	count_down(gathering);
}

void gather(const struct call *call, const struct gather_plan *plan, json_t *notes)
{
	struct gathering *gathering = gather_new(call, plan, notes);
	if (gathering)
		shared_read(call->cluster->shared, gather_send, gathering);
}
