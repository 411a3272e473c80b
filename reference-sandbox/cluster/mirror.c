/* Keeps this replica and the board in step: what its tenants hold, and what operators have barred.
 */
#include <string.h>

#include "common/clock.h"
#include "common/jsonin.h"
#include "reference-sandbox/audit/holds.h"
#include "reference-sandbox/cluster/internal.h"
#include "reference-sandbox/exports/shelf.h"
#include "reference-sandbox/governance/kill.h"
#include "reference-sandbox/tasks/internal.h"

#define ORDER_GRACE_MS 3000

static int count_sandboxes(const struct cluster *cluster, json_t *amounts)
{
	struct task *task;
	LIST_FOREACH (task, &cluster->tasks->live, link) {
		const char *tenant = task->tenant->name;
		json_int_t count = json_integer_value(json_object_get(amounts, tenant));
		TRY(json_object_set_new(amounts, tenant, json_integer(count + 1)));
	}
	return 0;
}

/* An export starts with a claim, so only a new policy makes it ask the ledger about every tenant.
 */
static int count_exports(struct cluster *cluster, json_t *amounts, struct error *err)
{
	const struct policy *policy = cluster->tasks->policy;
	const json_t *board = shared_board(cluster->shared);
	for (size_t i = 0; i < policy->tenant_count; i++) {
		const char *tenant = policy->tenants[i].name;
		int64_t bytes = 0;
		if (policy->version != cluster->measured_policy ||
		    json_object_get(cluster->exporters, tenant) ||
		    board_held_at(board, cluster->identity.ordinal, RATION_EXPORT_BYTES, tenant))
			TRY(shelf_usage(cluster->for_clients->shelf, tenant, &bytes, err));
		if (bytes && json_object_set_new(amounts, tenant, json_integer(bytes)) < 0)
			return fail(err, ENOMEM, "out of memory");
	}
	json_t *exporters = json_copy(amounts);
	json_decref(cluster->exporters);
	cluster->exporters = exporters;
	cluster->measured_policy = exporters ? policy->version : 0;
	return 0;
}

static int measure(void *context, enum ration ration, json_t *amounts, struct error *err)
{
	if (ration == RATION_EXPORT_BYTES)
		return count_exports(context, amounts, err);
	return count_sandboxes(context, amounts) < 0 ? fail(err, ENOMEM, "out of memory") : 0;
}

/* Holds reach this replica's log with the operator's order, and leave it here. */
static void copy_holds(struct tasks *tasks, const char *kind, json_t *bars, json_t *holds)
{
	const char *name;
	json_t *hold;
	void *next;
	json_object_foreach_safe (bars, next, name, hold) {
		if (json_object_get(holds, name))
			continue;
		audit_release(tasks->audit, kind, name);
		tasks_logged(tasks);
		json_object_del(bars, name);
	}
	json_object_update(bars, holds);
}

static void ignore_answer(void *context, enum outcome outcome, json_t *fields)
{
	(void)context, (void)outcome;
	json_decref(fields);
}

static bool has_survivor(const struct tasks *tasks, const char *tenant)
{
	struct task *task;
	LIST_FOREACH (task, &tasks->live, link)
		if (!task->box->stopping && (!tenant || strcmp(tenant, task->tenant->name) == 0))
			return true;
	return false;
}

/*
 * Obeys a switch whose order has not come. The order gets a moment to come first, since its answer
 * is to list the tasks that it has ended.
 */
static void catch_up_with_kills(struct cluster *cluster, json_t *kills)
{
	const char *name;
	json_t *hold, *seen = json_object();
	json_object_foreach (kills, name, hold) {
		json_t *known = json_object_get(cluster->switches, name);
		int64_t since = known ? json_integer_value(known) : clock_ms();
		json_object_set_new(seen, name, json_integer(since));
		bool is_everyone = strcmp(name, BARS_EVERYONE) == 0;
		struct kill_order order = {.scope = is_everyone ? KILL_ALL : KILL_TENANT,
		                           .subject = is_everyone ? NULL : name,
		                           .reason = *jtext(hold, "note") ? jtext(hold, "note")
		                                                          : NULL,
		                           .by = jtext(hold, "operator")};
		if (clock_ms() - since >= ORDER_GRACE_MS &&
		    has_survivor(cluster->tasks, order.subject))
			kill_throw(cluster->tasks, &order, (struct caller){ignore_answer, NULL});
	}
	json_decref(cluster->switches);
	cluster->switches = seen;
}

static void adopt(void *context, const json_t *board)
{
	struct cluster *cluster = context;
	struct tasks *tasks = cluster->tasks;
	copy_holds(tasks, BARS_KILL, tasks->bars.kills, json_object_get(board, BOARD_KILLS));
	copy_holds(tasks, BARS_BLOCK, tasks->bars.blocks, json_object_get(board, BOARD_BLOCKS));
	catch_up_with_kills(cluster, json_object_get(board, BOARD_KILLS));
	accord_review(cluster, board);
}

struct shared_owner mirror_owner(struct cluster *cluster)
{
	return (struct shared_owner){measure, adopt, cluster};
}
