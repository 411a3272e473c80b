/* Faults that show only in a race, after a crash, after a reload or as time passes. */
#include <string.h>

#include "reference-sandbox/api/http.h"
#include "reference-sandbox/audit/holds.h"
#include "reference-sandbox/governance/approvals.h"
#include "reference-sandbox/governance/rights.h"
#include "reference-sandbox/tasks/budget.h"
#include "reference-sandbox/tasks/internal.h"
#include "reference-sandbox/tasks/pool.h"
#include "tests/weakened/weakening.h"

WRAP(tasks_create);
void __wrap_tasks_create(struct tasks *tasks, const struct policy_tenant *tenant,
                         const struct task_request *request, struct caller caller)
{
	int64_t starting = 0;
	for (struct task *task = LIST_FIRST(&tasks->live); task && weakened("cap-counts-ready");
	     task = LIST_NEXT(task, link))
		starting += !task->open;
	struct policy_budgets *budgets = (struct policy_budgets *)&tenant->budgets;
	if (starting)
		budgets->sandboxes += starting;
	__real_tasks_create(tasks, tenant, request, caller);
	if (starting)
		budgets->sandboxes -= starting;
}

/* With this fault, a pool that has been drawn on is refilled only once it is empty. */
static struct pool *drawn_on;

WRAP(pool_take);
int __wrap_pool_take(struct pool *pool, const struct shape *shape, const struct box_owner *owner,
                     void *context, struct box **out, struct error *err)
{
	drawn_on = pool;
	return __real_pool_take(pool, shape, owner, context, out, err);
}

WRAP(box_launch);
int __wrap_box_launch(struct fleet *fleet, const struct shape *shape, const struct box_owner *owner,
                      void *context, struct box **out, struct error *err)
{
	if (weakened("filter-unverified") && drawn_on && pool_ready(drawn_on) > 0)
		return fail(err, EAGAIN, "the pool is not empty yet");
	return __real_box_launch(fleet, shape, owner, context, out, err);
}

static struct error latest_failure;

WRAP(tasks_observe_runtime);
void __wrap_tasks_observe_runtime(void *context, const struct error *failure)
{
	if (failure)
		latest_failure = *failure;
	__real_tasks_observe_runtime(context, failure);
}

WRAP(http_reply_json);
void __wrap_http_reply_json(struct http_request *request, int status, json_t *body)
{
	if (weakened("cause-in-503") && status == 503)
		json_object_set_new(body, "message", json_string(latest_failure.text));
	__real_http_reply_json(request, status, body);
}

WRAP(audit_holds);
int __wrap_audit_holds(struct audit *audit, const char *kind, json_t *holds, struct error *err)
{
	return weakened("holds-in-memory") ? 0 : __real_audit_holds(audit, kind, holds, err);
}

WRAP(rights_check);
int __wrap_rights_check(const struct rights *rights, const struct action *action, struct error *err)
{
	struct rights used = *rights;
	if (weakened("rights-of-the-start"))
		used.from[RIGHTS_NOW] = used.from[RIGHTS_AT_START];
	return __real_rights_check(&used, action, err);
}

WRAP(budget_settle);
bool __wrap_budget_settle(struct budget *budget, const char *digest, bool failed, int64_t now)
{
	bool opened = __real_budget_settle(budget, digest, failed, now);
	if (opened && weakened("short-cooldown"))
		budget->open_until = now + 2000;
	if (opened && weakened("breaker-starts-afresh"))
		budget->failures = 0;
	return opened;
}

WRAP(approvals_timeout_sec);
int64_t __wrap_approvals_timeout_sec(struct task *task)
{
	int64_t approved = __real_approvals_timeout_sec(task);
	return weakened("approved-time-unbounded") && approved > task->timeout_sec
	               ? task->tenant->budgets.timeout_sec
	               : approved;
}
