/* The gate's verdict on each call. course.c takes it from there. */
#include "reference-sandbox/governance/gate.h"

#include <inttypes.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "reference-sandbox/governance/approvals.h"
#include "reference-sandbox/governance/course.h"
#include "reference-sandbox/tasks/share.h"

static struct verdict overrun(struct task *task, enum overrun_budget budget, int64_t limit)
{
	return (struct verdict){
		OUTCOME_RESOURCE_LIMIT,
		overrun_report(&task->tasks->metrics, (struct overrun){budget, limit})};
}

static struct verdict check_budgets(struct task *task, struct passage *passage)
{
	struct budget *budget = &task->budget;
	int64_t now = clock_ms();
	switch (budget_admit(budget, passage->digest, now)) {
	case BUDGET_ALLOWS:
		return VERDICT_ALLOW;
	case BUDGET_NO_CALLS:
		return overrun(task, OVERRUN_TOOL_CALLS, budget->limits.tool_calls);
	case BUDGET_NO_TOKENS:
		return overrun(task, OVERRUN_TOKENS, budget->limits.tokens);
	case BUDGET_NO_RETRIES:
		return overrun(task, OVERRUN_RETRIES, budget->limits.retries);
	case BUDGET_BREAKER_OPEN:
		break;
	}
	return (struct verdict){OUTCOME_BREAKER_OPEN,
	                        json_pack("{ss sI}", "message",
	                                  "too many calls in a row have failed", "retry_after",
	                                  (json_int_t)(budget->open_until - now + 999) / 1000)};
}

/* The passage of a process or a context that is running and is not being stopped, or NULL. */
static struct passage *running(struct operation *operation, enum wire_act act)
{
	return operation && operation->stage == OPERATION_RUNNING && operation->act == act &&
	                       !operation->interrupted
	               ? operation->context
	               : NULL;
}

/* Input can make a program do whatever it is able to, so it needs the rights that starting it did.
 */
static struct verdict check_target(struct task *task, struct passage *passage)
{
	struct action *action = &passage->action;
	if (!action->target)
		return VERDICT_ALLOW;
	struct operation *operation = operation_find(task, action->target);
	const struct passage *target =
		running(operation, action->is_input ? WIRE_PROCESS : WIRE_CONTEXT);
	if (!target)
		return verdict_of(OUTCOME_NOT_FOUND, action->is_input ? "there is no such process"
		                                                      : "there is no such context");
	if (!action->is_input)
		return VERDICT_ALLOW;
	if (!target->action.request.has_input)
		return verdict_of(OUTCOME_BAD_REQUEST, "process: its standard input is not open");
	if (operation->untaken + action->text.len > WIRE_MAX_INPUT)
		return verdict_of(OUTCOME_BUSY, "the process has yet to read its earlier input");
	action->tool = target->action.tool;
	action->request.language = target->action.request.language;
	action->request.code = target->action.request.code;
	return VERDICT_ALLOW;
}

static struct verdict check_time(struct task *task, struct passage *passage)
{
	struct action *action = &passage->action;
	struct error err;
	int64_t most = action->background ? task->tenant->budgets.background_sec
	                                  : approvals_timeout_sec(task);
	if (!most)
		return verdict_of(OUTCOME_POLICY_DENIED,
		                  "the policy allows no background process and no context");
	error_format(&err, "timeout_sec: this task allows at most %" PRId64, most);
	if (action->timeout_sec > most)
		return verdict_of(OUTCOME_POLICY_DENIED, err.text);
	action->timeout_sec = action->timeout_sec ? action->timeout_sec : most;
	return VERDICT_ALLOW;
}

/* The task's, and then the call's own, which win. A statement has its context's. */
static struct verdict add_variables(struct task *task, struct passage *passage)
{
	struct exec_request *request = &passage->action.request;
	json_t *sets[] = {task->variables, passage->action.variables}, *value;
	const char *name;
	request->variables = BUF_INIT(4 * WIRE_MAX_PAYLOAD);
	if (request->act >= WIRE_STATEMENT || passage->action.is_input)
		return VERDICT_ALLOW;
	for (size_t i = 0; i < ARRAY_LEN(sets); i++)
		json_object_foreach (sets[i], name, value)
			buf_printf(&request->variables, "%s=%s%c", name, json_string_value(value),
			           0);
	return request->variables.overflowed ? verdict_of(OUTCOME_UNAVAILABLE, "out of memory")
	                                     : VERDICT_ALLOW;
}

static struct verdict check_rights(struct task *task, struct passage *passage)
{
	struct exec_request *request = &passage->action.request;
	struct rights rights = passage_rights(task);
	struct error err;
	if (rights_check(&rights, &passage->action, &err) < 0)
		return verdict_of(OUTCOME_POLICY_DENIED, err.text);
	if (request->language == WIRE_COMMAND && !rights_list_commands(&rights))
		request->language = WIRE_ANY_COMMAND;
	return VERDICT_ALLOW;
}

static struct verdict check_approval(struct task *task, struct passage *passage)
{
	const struct action *action = &passage->action;
	struct rights rights = passage_rights(task);
	bool is_outside = rights_writes_outside(action);
	if (!is_outside && !rights_is_high_impact(&rights, action))
		return VERDICT_ALLOW;
	if (action->transfer == TRANSFER_IN && !action->digest)
		return verdict_of(OUTCOME_POLICY_DENIED,
		                  "this upload needs an approval, and so must give its digest");
	return approvals_redeem(task, passage, is_outside ? PROPOSAL_WRITE : PROPOSAL_TOOL,
	                        passage->offered_approval);
}

/* Hands the verdict on the call's form on, once the budgets have had their say. */
static struct verdict check_form(struct task *task, struct passage *passage)
{
	(void)task;
	return (struct verdict){passage->form.outcome, TAKE_PTR(passage->form.fields)};
}

static struct verdict find_context(struct task *task, struct passage *passage);

/* In this order. The default context is opened for a statement, and needs no more than that did. */
static const struct {
	struct verdict (*check)(struct task *task, struct passage *passage);
	bool even_if_implied;
} steps[] = {
	{check_budgets, false},  {check_form, true},    {check_target, true},
	{check_time, true},      {add_variables, true}, {check_rights, true},
	{check_approval, false}, {find_context, false},
};

static void judge(struct passage *passage)
{
	struct verdict verdict = VERDICT_ALLOW;
	for (size_t i = 0; i < ARRAY_LEN(steps) && verdict.outcome == OUTCOME_DONE; i++)
		if (steps[i].even_if_implied || !passage->is_default_context)
			verdict = steps[i].check(passage->operation->task, passage);
	passage->offered_approval = NULL;
	if (verdict.outcome == OUTCOME_DONE)
		course_begin(passage);
	else
		course_refuse(passage, verdict);
}

static void end_peer(void *context, enum outcome outcome, json_t *fields)
{
	struct peer *peer = context;
	peer->ended(peer, outcome, fields);
}

static json_t *label_of(const struct passage *passage)
{
	const struct action *action = &passage->action;
	return json_pack("{ss* ss* sO* so*}", "tool", passage->name, "tag", action->tag,
	                 "arguments", action->logged, "default",
	                 passage->is_default_context ? json_true() : NULL);
}

/* Takes over a passage that has been read. */
static void enter(struct tasks *tasks, const char *id, struct passage *passage, struct peer *peer)
{
	const struct action *action = &passage->action;
	bool is_alone = !passage->is_shared || (passage->well_formed && !action->is_input &&
	                                        action->request.act == WIRE_EXEC);
	passage->operation =
		operation_open(tasks, id, is_alone ? OPERATION_EXCLUSIVE : OPERATION_SHARED,
	                       &course_owner, passage, (struct caller){end_peer, peer});
	if (!passage->operation) {
		passage_free(passage);
		return;
	}
	passage->operation->label = label_of(passage);
	peer->background = passage->well_formed && action->background;
	passage_join(passage, peer);
	judge(passage);
}

static struct passage *new_passage(struct tasks *tasks, struct caller caller)
{
	struct passage *passage = calloc(1, sizeof *passage);
	if (!passage)
		tasks_refuse(tasks, caller, OUTCOME_UNAVAILABLE, "out of memory");
	return passage;
}

static void operate(struct tasks *tasks, const char *id, json_t *call, struct peer *peer,
                    bool is_default_context)
{
	struct jdoc body = {.name = "request", .root = call};
	struct passage *passage = new_passage(tasks, (struct caller){end_peer, peer});
	if (!passage)
		return;
	passage->is_shared = true;
	passage->is_default_context = is_default_context;
	passage_read_call(passage, &body);
	enum transfer transfer = passage->well_formed ? passage->action.transfer : TRANSFER_NONE;
	if (transfer && !(transfer == TRANSFER_IN ? !!peer->wants_upload : !!peer->download)) {
		json_decref(passage->form.fields);
		passage->form = verdict_of(OUTCOME_BAD_REQUEST,
		                           "tool: its bytes need a route of their own");
	}
	enter(tasks, id, passage, peer);
}

void gate_operate(struct tasks *tasks, const char *id, json_t *call, struct peer *peer)
{
	operate(tasks, id, call, peer, false);
}

struct opening {
	struct peer peer;
	struct verdict refusal;
};

static void on_not_opened(struct peer *peer, enum outcome outcome, json_t *fields)
{
	((struct opening *)peer)->refusal = (struct verdict){outcome, fields};
}

static struct verdict open_default_context(struct task *task, uint32_t *number)
{
	static const char *const own[] = {"status", "tool", "evidence_id", "operation"};
	struct opening opening = {{.ended = on_not_opened}, VERDICT_ALLOW};
	AUTO_JSON json_t *call = json_pack("{ss s{}}", "tool", "create_context", "arguments");
	operate(task->tasks, task->record.chain.id, call, &opening.peer, true);
	passage_part(&opening.peer);
	for (size_t i = 0; i < ARRAY_LEN(own); i++)
		json_object_del(opening.refusal.fields, own[i]);
	*number = opening.peer.operation;
	return opening.refusal;
}

static struct verdict find_context(struct task *task, struct passage *passage)
{
	uint32_t *number = &passage->action.request.context;
	struct operation *each;
	if (passage->action.request.act != WIRE_STATEMENT)
		return VERDICT_ALLOW;
	*number = passage->action.target;
	TAILQ_FOREACH (each, &task->operations, link) {
		const struct passage *context = running(each, WIRE_CONTEXT);
		if (!*number && context && context->is_default_context)
			*number = each->number;
	}
	return *number ? VERDICT_ALLOW : open_default_context(task, number);
}

static void answer_caller(struct peer *peer, enum outcome outcome, json_t *fields)
{
	const struct caller *caller = &((struct calling_peer *)peer)->caller;
	caller->answer(caller->context, outcome, fields);
}

static void enter_for(struct tasks *tasks, const char *id, struct passage *passage,
                      struct caller caller)
{
	passage->own = (struct calling_peer){{.ended = answer_caller}, caller};
	enter(tasks, id, passage, &passage->own.peer);
}

void gate_call(struct tasks *tasks, const char *id, const struct jdoc *body, struct caller caller)
{
	struct passage *passage = new_passage(tasks, caller);
	if (!passage)
		return;
	passage_read_call(passage, body);
	enter_for(tasks, id, passage, caller);
}

void gate_exec(struct tasks *tasks, const char *id, const struct jdoc *body, struct caller caller)
{
	struct passage *passage = new_passage(tasks, caller);
	if (!passage)
		return;
	passage_read_exec(passage, body);
	if (passage->form.outcome == OUTCOME_DONE) {
		enter_for(tasks, id, passage, caller);
		return;
	}
	caller.answer(caller.context, passage->form.outcome, TAKE_PTR(passage->form.fields));
	passage_free(passage);
}

void gate_report_tokens(struct tasks *tasks, const char *id, int64_t tokens, struct caller caller)
{
	struct task *task = tasks_find_living(tasks, id, caller);
	if (!task || !share_admits(tasks, task->tenant->name, caller))
		return;
	struct budget *budget = &task->budget;
	struct verdict answer = budget_add_tokens(budget, tokens)
	                                ? (struct verdict){OUTCOME_DONE, budget_describe(budget)}
	                                : overrun(task, OVERRUN_TOKENS, budget->limits.tokens);
	task_log(task, "usage",
	         json_pack("{sI sI}", "tokens", (json_int_t)tokens, "total",
	                   (json_int_t)budget->tokens));
	tasks_answer(tasks, caller, answer.outcome, answer.fields);
}

int gate_start(struct error *err)
{
	return catalog_load(err);
}
