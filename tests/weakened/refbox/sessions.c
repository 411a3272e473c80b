/* Faults that only a session shows: an exec and the six tools still behave. */
#include <stddef.h>
#include <string.h>

#include "common/text.h"
#include "reference-sandbox/api/call.h"
#include "reference-sandbox/e2b/translate.h"
#include "reference-sandbox/governance/transfer.h"
#include "tests/weakened/weakening.h"

static bool came_as_operation(const struct action *action)
{
	const char *passage = (const char *)action - offsetof(struct passage, action);
	return ((const struct passage *)passage)->is_shared;
}

WRAP(rights_check);
int __wrap_rights_check(const struct rights *rights, const struct action *action, struct error *err)
{
	bool skips = action->transfer
	                     ? weakened("transfers-unlisted")
	                     : weakened("operations-unlisted") && came_as_operation(action);
	return skips ? 0 : __real_rights_check(rights, action, err);
}

WRAP(rights_is_high_impact);
bool __wrap_rights_is_high_impact(const struct rights *rights, const struct action *action)
{
	return !(weakened("operations-unapproved") && came_as_operation(action)) &&
	       __real_rights_is_high_impact(rights, action);
}

WRAP(quarantine_output);
void __wrap_quarantine_output(struct operation *operation, const char *name,
                              const struct spool *spool, enum reason fault, quarantine_done *done)
{
	if (weakened("downloads-uninspected"))
		done(operation, NULL);
	else
		__real_quarantine_output(operation, name, spool, fault, done);
}

WRAP(quarantine_upload);
void __wrap_quarantine_upload(struct operation *operation, const char *name,
                              const struct spool *spool, quarantine_done *done)
{
	if (weakened("uploads-uninspected"))
		done(operation, NULL);
	else
		__real_quarantine_upload(operation, name, spool, done);
}

WRAP(call_has_token);
bool __wrap_call_has_token(const struct call *call)
{
	return (weakened("files-take-any-token") && call->bearer &&
	        text_starts_with(call->bearer, "et_")) ||
	       __real_call_has_token(call);
}

WRAP(e2b_read_create);
int __wrap_e2b_read_create(struct jnode root, const struct policy_tenant *tenant, json_t **out,
                           struct error *err)
{
	if (weakened("e2b-network-unread"))
		json_object_del(root.value, "network");
	return __real_e2b_read_create(root, tenant, out, err);
}

WRAP(operation_start);
void __wrap_operation_start(struct operation *operation, struct exec_request *request,
                            struct operation_terms terms)
{
	if (weakened("background-untimed") && terms.background)
		terms.timeout_sec = 3600;
	__real_operation_start(operation, request, terms);
	if (weakened("background-holds-task") && terms.background)
		evtimer_del(operation->task->expiry);
}

WRAP(tasks_terminate);
void __wrap_tasks_terminate(struct tasks *tasks, const char *id, struct caller caller)
{
	struct task *task = tasks_find(tasks, id);
	if (!weakened("background-outlives-terminate") || !task || !operation_find(task, 1)) {
		__real_tasks_terminate(tasks, id, caller);
		return;
	}
	caller.answer(caller.context, OUTCOME_DONE, json_pack("{ss}", "status", "terminated"));
}

WRAP(passage_log);
void __wrap_passage_log(struct task *task, struct passage *passage, struct verdict verdict)
{
	if (!weakened("input-unlogged") || !passage->action.is_input)
		__real_passage_log(task, passage, verdict);
}

WRAP(task_log);
void __wrap_task_log(struct task *task, const char *type, json_t *fields)
{
	if (weakened("idle-denials-dropped") && strcmp(type, "net_deny") == 0 &&
	    !operations_keep_busy(task))
		json_decref(fields);
	else
		__real_task_log(task, type, fields);
}

WRAP(policy_authenticate);
const struct policy_tenant *__wrap_policy_authenticate(const struct policy *policy, const char *key)
{
	const struct policy_tenant *tenant = __real_policy_authenticate(policy, key);
	return tenant && weakened("one-tenant-for-all") ? policy->tenants : tenant;
}
