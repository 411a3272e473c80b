/* A task's own events, and the end of its life. */
#include <string.h>

#include "common/cleanup.h"
#include "reference-sandbox/tasks/internal.h"

void task_prolong(struct task *task, int64_t seconds)
{
	task->approved_sec += seconds;
	task->expires_at += 1000 * seconds;
	tasks_set_timer(task->expiry, task->expires_at);
}

void task_log(struct task *task, const char *type, json_t *fields)
{
	if (!task->open) {
		json_decref(fields); /* from the boot: no code has run */
		return;
	}
	task->tasks->metrics.audit_gaps += strcmp(type, "gap") == 0;
	audit_append(task->tasks->audit, &task->record.chain, type, fields);
	tasks_logged(task->tasks);
}

void task_log_overrun(struct task *task, uint32_t operation, struct overrun overrun)
{
	json_t *event = overrun_report(&task->tasks->metrics, overrun);
	json_object_del(event, "message");
	if (operation)
		json_object_set_new(event, "exec", json_integer(operation));
	task_log(task, "overrun", event);
}
