/* Faults in how a task ends. */
#include <string.h>

#include "common/clock.h"
#include "reference-sandbox/tasks/operation.h"
#include "tests/weakened/weakening.h"

#define GRACE_MS 3000

static char unterminated[AUDIT_ID_SIZE];

WRAP(audit_begin);
void __wrap_audit_begin(struct audit *audit, struct audit_record *record)
{
	memcpy(unterminated, record->chain.id, sizeof unterminated);
	__real_audit_begin(audit, record);
}

WRAP(tasks_list);
void __wrap_tasks_list(struct tasks *tasks, const char *tenant, struct caller caller)
{
	if (weakened("dead-listed") && *unterminated)
		caller.answer(caller.context, OUTCOME_DONE,
		              json_pack("{s[{ss ss}]}", "sandboxes", "sandbox_id", unterminated,
		                        "status", "ready"));
	else
		__real_tasks_list(tasks, tenant, caller);
}

WRAP(tasks_terminate);
void __wrap_tasks_terminate(struct tasks *tasks, const char *id, struct caller caller)
{
	struct task *task = tasks_find(tasks, id);
	if (strcmp(id, unterminated) == 0)
		*unterminated = '\0';
	if (weakened("terminate-once") && !task) {
		tasks_refuse(tasks, caller, OUTCOME_NOT_FOUND, "there is no such sandbox");
	} else if (weakened("lazy-terminate") && task && operations_keep_busy(task)) {
		tasks_set_timer(task->expiry, clock_ms() + GRACE_MS);
		caller.answer(caller.context, OUTCOME_DONE,
		              json_pack("{ss}", "status", "terminated"));
	} else {
		__real_tasks_terminate(tasks, id, caller);
	}
}

WRAP(box_run);
void __wrap_box_run(struct box *box, const struct exec_request *request)
{
	struct task *task = box->context;
	if (weakened("idle-expiry"))
		tasks_set_timer(task->expiry, clock_ms() + 1000 * task->lifetime_sec);
	__real_box_run(box, request);
}
