/* What a tenant is told of its sandboxes, and how long they have left. */
#include <inttypes.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/jsonin.h"
#include "reference-sandbox/tasks/operation.h"
#include "reference-sandbox/tasks/share.h"

static json_t *describe(const struct task *task)
{
	int64_t left_ms = task->expires_at - clock_ms();
	const char *status = task->box->stopping          ? "ending"
	                     : operations_keep_busy(task) ? "busy"
	                                                  : "ready";
	AUTO_JSON json_t *fields = json_pack(
		"{ss ss sO sO sI sO*}", "sandbox_id", task->record.chain.id, "status", status,
		"mission_id", json_object_get(task->description, "mission_id"), "image",
		json_object_get(task->description, "image"), "expires_in_sec",
		(json_int_t)(left_ms > 0 ? (left_ms + 999) / 1000 : 0), "metadata", task->metadata);
	return json_object_update_new(fields, budget_describe(&task->budget)) < 0
	               ? NULL
	               : TAKE_PTR(fields);
}

static json_t *describe_ended(struct audit *audit, const char *id)
{
	struct error err;
	struct audit_record record;
	AUTO_JSON json_t *last = NULL;
	if (audit_commit(audit, &err) < 0 || audit_find(audit, id, &record, &err) < 0 ||
	    audit_event(audit, id, record.chain.events, &last, &err) < 0)
		return NULL;
	return json_pack("{ss ss sO}", "sandbox_id", id, "status", "ended", "reason",
	                 json_object_get(last, "reason"));
}

void tasks_status(struct tasks *tasks, const char *id, struct caller caller)
{
	const struct task *task = tasks_find(tasks, id);
	json_t *status = task ? describe(task) : describe_ended(tasks->audit, id);
	if (status)
		caller.answer(caller.context, OUTCOME_DONE, status);
	else
		tasks_refuse(tasks, caller, OUTCOME_UNAVAILABLE, "the audit log cannot be read");
}

void tasks_list(struct tasks *tasks, const char *tenant, struct caller caller)
{
	int rc = 0;
	AUTO_JSON json_t *list = json_array();
	for (struct task *task = LIST_FIRST(&tasks->live); task; task = LIST_NEXT(task, link))
		if (task->open && strcmp(task->tenant->name, tenant) == 0)
			rc |= json_array_insert_new(list, 0, describe(task));
	caller.answer(caller.context, OUTCOME_DONE,
	              rc < 0 ? NULL : json_pack("{sO}", "sandboxes", list));
}

int64_t tasks_time_allowed(struct tasks *tasks, const char *id, bool background)
{
	const struct task *task = tasks_find(tasks, id);
	return !task ? 0 : background ? task->tenant->budgets.background_sec : task->timeout_sec;
}

json_t *tasks_notes(struct tasks *tasks, const char *id)
{
	struct task *task = tasks_find(tasks, id);
	if (task && !task->notes)
		task->notes = json_object();
	return task ? task->notes : NULL;
}

void tasks_set_lifetime(struct tasks *tasks, const char *id, int64_t seconds, struct caller caller)
{
	struct task *task = tasks_find_living(tasks, id, caller);
	if (!task || !share_admits(tasks, task->tenant->name, caller))
		return;
	int64_t now = clock_ms();
	int64_t latest =
		task->opened_at + 1000 * (task->tenant->budgets.lifetime_sec + task->approved_sec);
	int64_t most = (latest - now + 999) / 1000;
	task_log(task, "lifetime",
	         json_pack("{sI ss}", "seconds", (json_int_t)seconds, "decision",
	                   seconds > most ? "deny" : "allow"));
	if (seconds > most) {
		struct error err;
		error_format(&err, "seconds: the policy allows at most %" PRId64 " more", most);
		tasks_refuse(tasks, caller, OUTCOME_POLICY_DENIED, err.text);
		return;
	}
	task->expires_at = seconds == most ? latest : now + 1000 * seconds;
	tasks_set_timer(task->expiry, task->expires_at);
	tasks_answer(tasks, caller, OUTCOME_DONE, describe(task));
}
