#include "reference-sandbox/governance/course.h"

#include <signal.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "reference-sandbox/exports/quarantine.h"
#include "reference-sandbox/governance/transfer.h"

#define ENDED_KEPT 16

static const enum denial denials[OUTCOMES] = {
	[OUTCOME_BAD_REQUEST] = DENIAL_ARGUMENTS,      [OUTCOME_TOO_LARGE] = DENIAL_ARGUMENTS,
	[OUTCOME_UNKNOWN_TOOL] = DENIAL_ARGUMENTS,     [OUTCOME_POLICY_DENIED] = DENIAL_POLICY,
	[OUTCOME_APPROVAL_REQUIRED] = DENIAL_APPROVAL, [OUTCOME_APPROVAL_INVALID] = DENIAL_APPROVAL,
	[OUTCOME_RESOURCE_LIMIT] = DENIAL_BUDGET,      [OUTCOME_BREAKER_OPEN] = DENIAL_BREAKER,
	[OUTCOME_CAPACITY] = DENIAL_CAPACITY,
};

json_t *course_describe(const struct operation *operation)
{
	const char *status = operation->stage == OPERATION_WAITING ? "waiting"
	                     : operation->owner                    ? "running"
	                                                           : "lingering";
	AUTO_JSON json_t *fields =
		json_pack("{sI ss sb so*}", "operation", (json_int_t)operation->number, "status",
	                  status, "background", operation->terms.background, "pid",
	                  operation->pid ? json_integer(operation->pid) : NULL);
	return json_object_update(fields, operation->label) < 0 ? NULL : TAKE_PTR(fields);
}

static void remember(const struct operation *operation, struct verdict answer)
{
	struct gate_state *state = proposals_state(operation->task);
	json_t *described = course_describe(operation);
	json_object_set_new(described, "status", json_string("ended"));
	json_object_set_new(described, "result", json_deep_copy(answer.fields));
	if (outcome_errors[answer.outcome])
		json_object_set_new(json_object_get(described, "result"), "error",
		                    json_string(outcome_errors[answer.outcome]));
	if (!state->ended)
		state->ended = json_array();
	if (json_array_size(state->ended) == ENDED_KEPT)
		json_array_remove(state->ended, 0);
	json_array_append_new(state->ended, json_pack("{si so}", "outcome", answer.outcome,
	                                              "operation", described));
}

static void tell_peers(void *context, enum outcome outcome, json_t *fields)
{
	struct passage *passage = context;
	AUTO_JSON json_t *owned = fields;
	for (struct peer *peer; (peer = LIST_FIRST(&passage->peers));) {
		LIST_REMOVE(peer, link);
		peer->passage = NULL;
		if (outcome == OUTCOME_DONE && passage->action.transfer == TRANSFER_OUT)
			peer->download(peer, TAKE_PTR(passage->spool));
		peer->ended(peer, outcome,
		            LIST_EMPTY(&passage->peers) ? TAKE_PTR(owned) : json_deep_copy(owned));
	}
}

static void conclude(struct passage *passage, struct verdict answer)
{
	struct operation *operation = passage->operation;
	struct tasks *tasks = operation->task->tasks;
	if (passage->is_shared)
		json_object_set_new(answer.fields, "operation", json_integer(operation->number));
	if (operation->terms.background)
		remember(operation, answer);
	operation_close(TAKE_PTR(passage->operation));
	passage->receiving = false;
	tasks_answer(tasks, (struct caller){tell_peers, passage}, answer.outcome, answer.fields);
	passage_free(passage);
}

static void settle(const struct passage *passage, bool failed)
{
	struct task *task = passage->operation->task;
	if (!budget_settle(&task->budget, passage->digest, failed, clock_ms()))
		return;
	task->tasks->metrics.breakers_opened++;
	task_log(task, "breaker", json_pack("{sI}", "failures", (json_int_t)task->budget.failures));
}

/*
 * A wait for an approval is no failure. Nor does knocking at an open breaker hold it open, or
 * knocking at a spent budget open it.
 */
static bool counts_as_failure(const struct budget *budget, enum outcome outcome)
{
	return outcome != OUTCOME_APPROVAL_REQUIRED && outcome != OUTCOME_BREAKER_OPEN &&
	       outcome != OUTCOME_GONE && outcome != OUTCOME_CANCELLED && outcome != OUTCOME_BUSY &&
	       budget->tool_calls <= budget->limits.tool_calls &&
	       budget->tokens <= budget->limits.tokens;
}

void course_refuse(struct passage *passage, struct verdict verdict)
{
	struct task *task = passage->operation->task;
	task->tasks->metrics.denials[denials[verdict.outcome]]++;
	passage_log(task, passage, verdict);
	if (counts_as_failure(&task->budget, verdict.outcome))
		settle(passage, true);
	conclude(passage, result_of_refusal(passage, verdict));
}

static void finish(struct passage *passage)
{
	struct task *task = passage->operation->task;
	struct operation_result *result = &passage->operation->result;
	enum wire_act act = passage->action.request.act;
	bool failed;
	metrics_observe(&task->tasks->metrics.execs, result->duration_ms);
	struct verdict answer = result_of_run(task, passage, result, &failed);

	/* Before its own failure is noted: what a failing test writes does not excuse its repeat.
	 */
	if (result->changed_files || (act == WIRE_STATEMENT && !failed))
		budget_note_progress(&task->budget);
	if (!result->signalled) /* to stop work is neither a failure nor a success */
		settle(passage, failed);
	conclude(passage, answer);
}

static void finish_as(struct passage *passage, struct verdict verdict)
{
	struct operation_result *result = &passage->operation->result;
	json_decref(result->fields);
	result->outcome = verdict.outcome;
	result->fields = verdict.fields;
	finish(passage);
}

static void on_output_inspected(struct operation *operation, json_t *refusal)
{
	struct passage *passage = operation->context;
	finish_as(passage, refusal ? (struct verdict){OUTCOME_POLICY_DENIED, refusal}
	                           : transfer_release(passage));
}

static void on_ended(struct operation *operation)
{
	struct passage *passage = operation->context;
	if (passage->spool_failed)
		finish_as(passage, transfer_lacks_room());
	else if (operation->result.outcome == OUTCOME_DONE && transfer_leaves(&passage->action))
		transfer_inspect_output(passage, on_output_inspected);
	else
		finish(passage);
}

static void on_abandoned(struct operation *operation)
{
	struct verdict verdict = verdict_of(OUTCOME_GONE, "the sandbox has ended");
	json_object_set_new(verdict.fields, "reason",
	                    json_string(ending_names[operation->task->ending]));
	(operation->stage == OPERATION_WAITING ? course_refuse : finish_as)(operation->context,
	                                                                    verdict);
}

static void on_started(struct operation *operation)
{
	struct passage *passage = operation->context;
	for (struct peer *peer = LIST_FIRST(&passage->peers), *next; peer; peer = next) {
		next = LIST_NEXT(peer, link);
		peer->pid = operation->pid;
		if (peer->started)
			peer->started(peer);
	}
}

static void on_output(struct operation *operation, enum stream stream, const char *data, size_t len)
{
	struct passage *passage = operation->context;
	if (transfer_leaves(&passage->action))
		transfer_keep(passage, data, len);
	if (!wire_runs_code(passage->action.request.act) || stream == STREAM_RESULTS)
		return;
	for (struct peer *peer = LIST_FIRST(&passage->peers), *next; peer; peer = next) {
		next = LIST_NEXT(peer, link);
		if (peer->output)
			peer->output(peer, stream, data, len);
	}
}

static void on_taken(struct operation *operation)
{
	struct passage *passage = operation->context;
	if (passage->action.transfer == TRANSFER_IN)
		transfer_feed(passage);
}

const struct operation_owner course_owner = {on_ended, on_abandoned, on_started, on_output,
                                             on_taken};

static void let_through(struct passage *passage)
{
	struct task *task = passage->operation->task;
	task->tasks->metrics.tool_calls[passage->action.is_exec ? TOOLS : passage->action.tool]++;
	passage_log(task, passage, VERDICT_ALLOW);
}

static void give_input(struct passage *passage)
{
	const struct action *action = &passage->action;
	struct task *task = passage->operation->task;
	struct operation *process = operation_find(task, action->target);
	let_through(passage);
	tasks_commit(task->tasks); /* if it fails the box is stopping, and is told nothing */
	if (action->text.len)
		operation_feed(process, action->text.data, action->text.len);
	if (action->closes_input) {
		operation_feed(process, "", 0);
		((struct passage *)process->context)->action.request.has_input = false;
	}
	finish_as(passage, (struct verdict){OUTCOME_DONE, json_object()});
}

static void run(struct passage *passage)
{
	struct action *action = &passage->action;
	struct task *task = passage->operation->task;
	struct operation_terms terms = {
		.timeout_sec = action->timeout_sec,
		.room = result_room(task, action),
		.background = action->background,
		.denial_fails =
			action->request.act == WIRE_EXEC || action->request.act == WIRE_FETCH,
		.host = json_string_value(json_object_get(action->origin, "host"))};
	if (transfer_prepare(passage, &terms) < 0) {
		course_refuse(passage, transfer_lacks_room());
		return;
	}
	let_through(passage);
	passage->has_files = action->request.file_count;
	operation_start(passage->operation, &action->request, terms);
	action_shed(action);
	if (action->transfer == TRANSFER_IN)
		transfer_feed(passage);
}

static void on_input_inspected(struct operation *operation, json_t *refusal)
{
	if (refusal)
		course_refuse(operation->context, (struct verdict){OUTCOME_POLICY_DENIED, refusal});
	else
		run(operation->context);
}

void course_receive(struct passage *passage, const char *data, size_t len)
{
	struct verdict verdict = transfer_receive(passage, data, len);
	if (verdict.outcome != OUTCOME_DONE)
		course_refuse(passage, verdict);
	else if (!passage->receiving)
		transfer_inspect_upload(passage, on_input_inspected);
}

void course_begin(struct passage *passage)
{
	const struct action *action = &passage->action;
	struct task *task = passage->operation->task;
	struct peer *peer = LIST_FIRST(&passage->peers);
	if (action->is_input) {
		give_input(passage);
	} else if (action->request.file_count) {
		quarantine_inputs(passage->operation, &action->request, on_input_inspected);
	} else if (action->transfer != TRANSFER_IN) {
		run(passage);
	} else if (!(passage->spool = spool_new(task->tasks->audit, task->tenant->name))) {
		course_refuse(passage, transfer_lacks_room());
	} else {
		passage->receiving = true;
		peer->wants_upload(peer);
	}
}

void course_signal(struct operation *operation, int signal)
{
	task_log(operation->task, "signal",
	         json_pack("{sI si}", "exec", (json_int_t)operation->number, "signal", signal));
	if (operation->stage == OPERATION_WAITING)
		course_refuse(operation->context,
		              verdict_of(OUTCOME_CANCELLED, "the call was cancelled"));
	else
		operation_signal(operation, operation->act == WIRE_STATEMENT ? SIGKILL : signal);
}
