#include "reference-sandbox/governance/kill.h"

#include <string.h>

#include "common/cleanup.h"
#include "reference-sandbox/audit/holds.h"
#include "reference-sandbox/tasks/internal.h"

#define MAX_NAME 255
#define MAX_REASON 1024

static const char *const scopes[] = {"task", "tenant", "all", NULL};
static const char *const subject_keys[] = {"sandbox_id", "tenant", NULL};

int kill_read_order(const struct jdoc *body, struct kill_order *out, struct error *err)
{
	struct jnode root = jdoc_root(body);
	struct jnode reason = jnode_get(root, "reason");
	int scope;
	TRY(jnode_choice(jnode_get(root, "scope"), scopes, &scope, err));
	*out = (struct kill_order){.scope = scope};
	const char *key = subject_keys[scope];
	TRY(jnode_object(root, (const char *const[]){"scope", "reason", key, NULL}, err));
	if (key)
		TRY(jnode_string(jnode_get(root, key), MAX_NAME, &out->subject, err));
	return reason.value ? jnode_text(reason, MAX_REASON, &out->reason, err) : 0;
}

static bool covers(const struct kill_order *order, const struct task *task)
{
	const char *own = order->scope == KILL_TASK ? task->record.chain.id : task->tenant->name;
	return order->scope == KILL_ALL || strcmp(own, order->subject) == 0;
}

static bool is_hit(struct task *task, void *context)
{
	return covers(context, task);
}

static bool is_switched(const struct tasks *tasks, const struct kill_order *order)
{
	return order->scope == KILL_TENANT && strcmp(order->subject, BARS_EVERYONE) != 0 &&
	       json_object_get(tasks->bars.kills, order->subject);
}

/* A misspelt name must not pass for a switch that was thrown. */
bool kill_knows_subject(struct tasks *tasks, const struct kill_order *order)
{
	struct error unknown;
	struct audit_record record;
	if (order->scope == KILL_ALL || is_switched(tasks, order))
		return true;
	for (struct task *task = LIST_FIRST(&tasks->live); task; task = LIST_NEXT(task, link))
		if (covers(order, task))
			return true;
	if (order->scope == KILL_TENANT)
		return policy_find_tenant(tasks->policy, order->subject);
	return audit_find(tasks->audit, order->subject, &record, &unknown) == 0;
}

json_t *kill_event(const struct kill_order *order)
{
	json_t *event = json_pack("{ss ss ss*}", "scope", scopes[order->scope], "operator",
	                          order->by, "reason", order->reason);
	if (order->subject)
		json_object_set_new(event, subject_keys[order->scope], json_string(order->subject));
	return event;
}

const char *kill_switch_of(const struct kill_order *order)
{
	return order->subject ? order->subject : BARS_EVERYONE;
}

void kill_throw(struct tasks *tasks, const struct kill_order *order, struct caller caller)
{
	struct kill_order own = *order;
	if (!kill_knows_subject(tasks, order)) {
		tasks_refuse(tasks, caller, OUTCOME_NOT_FOUND,
		             order->scope == KILL_TASK ? "there is no such sandbox"
		                                       : "there is no such tenant");
		return;
	}
	json_t *fields = json_object();
	if (order->scope != KILL_TASK) {
		audit_hold(tasks->audit, BARS_KILL, kill_switch_of(order),
		           order->reason ? order->reason : "");
		if (json_object_set_new(tasks->bars.kills, kill_switch_of(order), json_true()) < 0)
			json_decref(TAKE_PTR(fields));
	}
	tasks->metrics.kills++;
	audit_append(tasks->audit, audit_daemon_chain(tasks->audit), "kill", kill_event(order));
	for (struct task *task = LIST_FIRST(&tasks->live); task; task = LIST_NEXT(task, link))
		if (is_hit(task, &own))
			task_log(task, "kill", kill_event(order));
	tasks_end_where(tasks, is_hit, &own, ENDING_KILLED, "killed", fields, caller);
	tasks_commit(tasks); /* not only once they are gone: a crash must not lift the switch */
}

void kill_describe(struct tasks *tasks, struct caller caller)
{
	int rc = 0;
	const char *name;
	json_t *value;
	AUTO_JSON json_t *tenants = json_array();
	json_object_foreach (tasks->bars.kills, name, value)
		if (strcmp(name, BARS_EVERYONE) != 0)
			rc |= json_array_append_new(tenants, json_string(name));
	bool all = json_object_get(tasks->bars.kills, BARS_EVERYONE);
	tasks_answer(tasks, caller, OUTCOME_DONE,
	             rc < 0 ? NULL : json_pack("{sb sO}", "all", all, "tenants", tenants));
}

void kill_lift(struct tasks *tasks, const struct kill_order *order, struct caller caller)
{
	if (order->scope == KILL_TASK) {
		tasks_refuse(tasks, caller, OUTCOME_BAD_REQUEST,
		             "scope: a task that was killed cannot be brought back");
		return;
	}
	if (!kill_knows_subject(tasks, order)) {
		tasks_refuse(tasks, caller, OUTCOME_NOT_FOUND, "there is no such tenant");
		return;
	}
	if (json_object_del(tasks->bars.kills, kill_switch_of(order)) == 0) {
		audit_release(tasks->audit, BARS_KILL, kill_switch_of(order));
		audit_append(tasks->audit, audit_daemon_chain(tasks->audit), "kill_lift",
		             kill_event(order));
	}
	kill_describe(tasks, caller);
}
