#include "reference-sandbox/tasks/charges.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "reference-sandbox/tasks/share.h"
#include "reference-sandbox/tasks/turns.h"

#define SHARE_CHECK_BYTES (256 << 10) /* of events, between two looks while code runs */
#define PIDS_GRACE_SEC 1              /* for code to report a failed fork, before it is killed */
#define REVIEW_SEC 30                 /* after which background code has its allowances anew */

/* Different files that one operation may be refused, and their paths' bytes. */
#define MAX_DENIALS INT64_C(5000)
#define MAX_DENIAL_BYTES (INT64_C(1) << 20)
#define UNSTOPPABLE 16 /* at so many times either, the agent is not stopping the code */

static bool is_under_way(const struct operation *operation)
{
	return operation->stage == OPERATION_RUNNING || operation->stage == OPERATION_SETTLING;
}

static bool is_awaited(const struct operation *operation)
{
	return operation && is_under_way(operation) && !operation->terms.background;
}

static void stop_all(struct task *task, struct overrun overrun)
{
	struct operation *each;
	TAILQ_FOREACH (each, &task->operations, link)
		if (is_under_way(each) || each->lingers)
			operation_stop(each, overrun);
}

static void review_soon(struct task *task)
{
	if (!evtimer_pending(task->review, NULL))
		evtimer_add(task->review, &(struct timeval){.tv_sec = REVIEW_SEC});
}

void charges_on_review(evutil_socket_t fd, short what, void *context)
{
	struct task *task = context;
	struct trace *trace = &task->box->trace;
	(void)fd, (void)what;
	if (!task->box->live)
		return;
	for (struct trace_account *at = trace->accounts, *next; at; at = next) {
		next = at->next;
		if (!is_awaited(operation_find(task, at->operation)))
			trace_close(trace, at->operation);
	}
	trace_close(trace, 0);
	trace_review(trace);
	task->overruns_logged = 0;
	review_soon(task);
}

bool charges_on_frame(void *context, const struct frame *frame)
{
	struct task *task = context;
	struct operation *operation = operation_find(task, frame->operation);
	if (frame->type == WIRE_STARTED)
		review_soon(task);
	int64_t began = turns_clock();
	bool makes_sense = operation && operation_on_frame(operation, frame);
	turns_charge(task->tasks->turns, task->tenant->name, began);
	return makes_sense;
}

void charges_on_event(void *context, const char *type, json_t *fields)
{
	struct task *task = context;
	int64_t began = turns_clock();
	int64_t before = task->record.chain.bytes;
	task_log(task, type, fields);
	if (before / SHARE_CHECK_BYTES != task->record.chain.bytes / SHARE_CHECK_BYTES) {
		struct overrun overrun = share_check(task->tasks, task->tenant->name);
		if (overrun.budget)
			stop_all(task, overrun);
	}
	turns_charge(task->tasks->turns, task->tenant->name, began);
}

static void log_once(struct task *task, struct overrun overrun)
{
	if (!(task->overruns_logged & 1U << overrun.budget))
		task_log_overrun(task, 0, overrun);
	task->overruns_logged |= 1U << overrun.budget;
}

/*
 * For a budget that the sandbox itself holds code to, by refusing it more. A call that is waiting
 * for code is told. Background code goes on, and the log says that the budget was met.
 */
static void refuse_more(struct task *task, struct overrun overrun)
{
	bool is_told = false;
	struct operation *each;
	TAILQ_FOREACH (each, &task->operations, link) {
		bool is_fetch = each->act == WIRE_FETCH && overrun.budget != OVERRUN_PROCESSES &&
		                overrun.budget != OVERRUN_WORKSPACE;
		if (!is_awaited(each) || !(wire_runs_code(each->act) || is_fetch))
			continue;
		is_told = true;
		int64_t left_ms = each->started_at + 1000 * each->terms.timeout_sec - clock_ms();
		bool is_forking = overrun.budget == OVERRUN_PROCESSES;
		if (each->overrun.budget || (is_forking && each->interrupted))
			continue;
		operation_note(each, overrun);
		if (is_forking && !each->result.done && left_ms > 1000 * PIDS_GRACE_SEC)
			evtimer_add(each->timer, &(struct timeval){.tv_sec = PIDS_GRACE_SEC});
	}
	if (!is_told && task->box->live)
		log_once(task, overrun);
}

/* A denial is never left out of the log, so it is the code that must stop. */
static void limit_denials(struct task *task, const struct trace_account *account)
{
	const struct flood_tally *denials = &account->flood.tallies[FLOOD_FILE_DENY];
	if (denials->events < MAX_DENIALS && denials->bytes < MAX_DENIAL_BYTES)
		return;
	struct overrun overrun = denials->events >= MAX_DENIALS
	                                 ? (struct overrun){OVERRUN_DENIALS, MAX_DENIALS}
	                                 : (struct overrun){OVERRUN_DENIAL_BYTES, MAX_DENIAL_BYTES};
	struct operation *operation = operation_find(task, account->operation);
	if (operation)
		operation_stop(operation, overrun);
	else /* a process that a statement has left in its context */
		stop_all(task, overrun);
	if (denials->events >= UNSTOPPABLE * MAX_DENIALS ||
	    denials->bytes >= UNSTOPPABLE * MAX_DENIAL_BYTES)
		task_end(task, ENDING_RESOURCE_LIMIT);
}

void charges_on_traced(void *context)
{
	struct task *task = context;
	const struct shape *shape = &task->box->shape;
	struct trace *trace = &task->box->trace;
	struct operation *each;
	for (const struct trace_account *at = trace->accounts; at; at = at->next)
		limit_denials(task, at);
	if (trace->out_of_space)
		refuse_more(task, (struct overrun){OVERRUN_WORKSPACE, shape->workspace_mb});
	if (trace->out_of_processes)
		refuse_more(task, (struct overrun){OVERRUN_PROCESSES, shape->processes});
	TAILQ_FOREACH (each, &task->operations, link)
		each->result.changed_files |= trace->changed_files && is_under_way(each);
	trace->out_of_space = trace->out_of_processes = trace->changed_files = false;
}

void charges_on_starved(void *context)
{
	struct task *task = context;
	struct operation *each;
	TAILQ_FOREACH (each, &task->operations, link)
		each->starved |= is_under_way(each);
	stop_all(task, (struct overrun){OVERRUN_MEMORY, task->box->limits.mem_mb});
}

static bool may_use_network(const struct operation *operation)
{
	const struct operation *each;
	if (!is_under_way(operation))
		return operation->lingers;
	if (operation->act == WIRE_STATEMENT)
		return operation->pid;

	/* A context's statement stands for it. */
	TAILQ_FOREACH (each, &operation->task->operations, link)
		if (operation->act == WIRE_CONTEXT && each->act == WIRE_STATEMENT &&
		    is_under_way(each) && each->pid && each->pid == operation->pid)
			return false;
	return wire_runs_code(operation->act) || operation->act == WIRE_FETCH;
}

/* A new array of the numbers of those that an event may be from, each of which is told. */
static json_t *tell_suspects(struct task *task, const struct egress_event *event)
{
	size_t suspects = 0;
	json_t *numbers = json_array();
	struct operation *each;
	TAILQ_FOREACH (each, &task->operations, link)
		suspects += may_use_network(each);
	TAILQ_FOREACH (each, &task->operations, link) {
		struct operation_result *result = &each->result;
		const char *host = is_under_way(each) && suspects > 1 ? each->terms.host : NULL;
		if (!may_use_network(each) ||
		    (host && strncmp(host, event->host, strlen(event->host)) != 0))
			continue;
		json_array_append_new(numbers, json_integer(each->number));
		if (event->type == EGRESS_DENY && !*result->denied_host)
			snprintf(result->denied_host, sizeof result->denied_host, "%s",
			         event->host);
		if (event->type == EGRESS_ERROR && !result->cut)
			snprintf(result->net_error, sizeof result->net_error, "%s", event->reason);
	}
	return numbers;
}

void charges_on_network(void *context, const struct egress_event *event)
{
	struct task *task = context;
	const struct policy_budgets *budgets = &task->tenant->budgets;
	const char *type = egress_event_name(event);
	AUTO_JSON json_t *suspects = tell_suspects(task, event);
	task->tasks->metrics.egress_allowed += event->type == EGRESS_ALLOW;
	task->tasks->metrics.egress_refused += event->type == EGRESS_DENY;
	if (event->type == EGRESS_LIMIT)
		refuse_more(task,
		            strcmp(event->reason, "network_attempts") == 0
		                    ? (struct overrun){OVERRUN_ATTEMPTS, budgets->network_attempts}
		                    : (struct overrun){OVERRUN_CONNECTIONS, budgets->connections});
	if (!type)
		return;
	json_t *fields = egress_event_details(event);
	if (json_array_size(suspects) == 1)
		json_object_set(fields, "exec", json_array_get(suspects, 0));
	else if (json_array_size(suspects))
		json_object_set(fields, "execs", suspects);
	charges_on_event(task, type, fields);
}

static struct operation *next_settled(const struct task *task, uint64_t round)
{
	struct operation *each = TAILQ_FIRST(&task->operations);
	while (each && (each->stage != OPERATION_SETTLING || each->round > round))
		each = TAILQ_NEXT(each, link);
	return each;
}

void charges_on_settled(void *context, uint64_t round)
{
	struct task *task = context;
	struct box *box = task->box;
	if (box->usage.oom_kills) {
		task_end(task, ENDING_RESOURCE_LIMIT); /* its end will answer */
		return;
	}
	int64_t began = turns_clock();
	if (!box->live && !box->awaited) {
		trace_settle(&box->trace);
		task->overruns_logged = 0;
	}
	for (struct operation *operation; (operation = next_settled(task, round));) {
		bool was_exec = operation->act == WIRE_EXEC;
		trace_close(&box->trace, operation->number);
		operation_finish(operation);
		if (was_exec)
			box_tell(box, WIRE_NEXT, 0, NULL, 0);
	}
	turns_charge(task->tasks->turns, task->tenant->name, began);
}
