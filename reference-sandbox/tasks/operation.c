#include "reference-sandbox/tasks/operation.h"

#include <signal.h>
#include <sys/param.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "reference-sandbox/tasks/share.h"

#define STOP_TIMEOUT_SEC 10 /* for the agent to kill code, before the sandbox is */
#define UNNUMBERED UINT32_MAX

_Static_assert(POLICY_MAX_OPERATIONS + 1 <= WIRE_MAX_OPERATIONS, "the agent has room for all");

bool operation_is_live(const struct operation *operation)
{
	return operation->stage == OPERATION_RUNNING || operation->lingers;
}

struct operation *operation_find(const struct task *task, uint32_t number)
{
	struct operation *operation = TAILQ_FIRST(&task->operations);
	while (operation && operation->number != number)
		operation = TAILQ_NEXT(operation, link);
	return operation;
}

static void tell(const struct operation *operation, enum wire_type type, uint32_t number)
{
	box_tell(operation->task->box, type, operation->number, &number, sizeof number);
}

static void give_credit(struct operation *operation)
{
	if (operation->stage != OPERATION_RUNNING || operation->uncredited < WIRE_WINDOW / 2 ||
	    (operation->paused && !operation->interrupted))
		return;
	tell(operation, WIRE_CREDIT, operation->uncredited);
	operation->uncredited = 0;
}

void operation_pause(struct operation *operation, bool paused)
{
	operation->paused = paused;
	give_credit(operation);
}

static void interrupt(struct operation *operation)
{
	if (operation->interrupted || !operation_is_live(operation))
		return;
	operation->interrupted = true;
	tell(operation, WIRE_STOP, 0);
	give_credit(operation);
	evtimer_add(operation->timer, &(struct timeval){.tv_sec = STOP_TIMEOUT_SEC});
}

void operation_note(struct operation *operation, struct overrun overrun)
{
	if (!operation->overrun.budget)
		operation->overrun = overrun;
}

void operation_stop(struct operation *operation, struct overrun overrun)
{
	if (operation->stage != OPERATION_ENDED)
		operation_note(operation, overrun);
	else if (operation->lingers && !operation->interrupted)
		task_log_overrun(operation->task, operation->number, overrun);
	interrupt(operation);
}

void operation_signal(struct operation *operation, int signal)
{
	operation->result.signalled = true;
	if (signal == SIGKILL)
		interrupt(operation);
	else if (operation_is_live(operation))
		tell(operation, WIRE_SIGNAL, signal);
}

void operation_feed(struct operation *operation, const char *data, size_t len)
{
	operation->untaken += len;
	box_tell(operation->task->box, WIRE_INPUT, operation->number, data, len);
}

/* What a call leaves running has the time of a background process. */
static struct overrun time_limit(const struct operation *operation)
{
	int64_t background_sec = operation->task->tenant->budgets.background_sec;
	bool is_that = operation->terms.background ? operation->terms.timeout_sec == background_sec
	                                           : operation->lingers;
	return is_that ? (struct overrun){OVERRUN_BACKGROUND, background_sec}
	               : (struct overrun){OVERRUN_TIME, operation->terms.timeout_sec};
}

static void arm_timer(struct operation *operation)
{
	tasks_set_timer(operation->timer,
	                operation->started_at + 1000 * time_limit(operation).limit);
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
	struct operation *operation = context;
	(void)fd, (void)what;
	if (operation->interrupted)
		task_end(operation->task, ENDING_RESOURCE_LIMIT);
	operation_stop(operation, time_limit(operation));
}

static struct overrun overrun_of(const struct operation *operation, uint32_t excess)
{
	if (excess == WIRE_TOO_MANY_FILES)
		return (struct overrun){OVERRUN_FILES, operation->task->box->shape.files};
	return excess == WIRE_TOO_DEEP ? (struct overrun){OVERRUN_DEPTH, WIRE_MAX_DEPTH}
	                               : (struct overrun){OVERRUN_NONE, 0};
}

static void on_done(struct operation *operation, const struct wire_done *report)
{
	const struct shape *shape = &operation->task->box->shape;
	operation->result.done = true;
	operation->result.report = *report;
	operation->ended_at = clock_ms();
	operation->lingers = report->left;
	operation->stage = OPERATION_SETTLING;
	operation->round = box_settle(operation->task->box);
	if (!operation->lingers || !operation->interrupted)
		evtimer_del(operation->timer);
	if (report->error == ENOSPC)
		operation_note(operation, (struct overrun){OVERRUN_WORKSPACE, shape->workspace_mb});
	if (report->error == EAGAIN && wire_runs_code(operation->act))
		operation_note(operation, (struct overrun){OVERRUN_PROCESSES, shape->processes});
	operation_note(operation, overrun_of(operation, report->excess));
}

static bool keep(struct operation *operation, enum stream stream, const char *data, size_t len)
{
	struct buf *kept = &operation->result.output[stream];
	if (operation->terms.background && kept->len > 2 * OPERATION_TAIL)
		buf_consume(kept, kept->len - OPERATION_TAIL);
	return operation->terms.keeps_none || buf_append(kept, data, len) == 0;
}

static void on_output(struct operation *operation, const struct frame *frame)
{
	struct operation_result *result = &operation->result;
	enum stream stream = frame->type - WIRE_STDOUT;
	size_t len = MIN(frame->len, operation->terms.room);
	operation->terms.room -= len;
	operation->uncredited += frame->len;
	result->bytes[stream] += len;
	if (!keep(operation, stream, frame->output, len) || len < frame->len) {
		result->cut = !wire_runs_code(operation->act);
		if (!result->cut)
			operation_note(
				operation,
				(struct overrun){OVERRUN_OUTPUT,
			                         operation->task->tenant->budgets.output_bytes});
		interrupt(operation);
	}
	if (len && operation->owner->output)
		operation->owner->output(operation, stream, frame->output, len);
	give_credit(operation);
}

static void discard(struct operation *operation)
{
	TAILQ_REMOVE(&operation->task->operations, operation, link);
	event_free(operation->timer);
	json_decref(operation->label);
	free(operation);
}

/* The sandbox settles once more, so that it may doze. */
static void on_cleared(struct operation *operation, struct overrun overrun)
{
	if (overrun.budget)
		operation_stop(operation, overrun);
	operation->lingers = false;
	evtimer_del(operation->timer);
	box_settle(operation->task->box);
	if (!operation->owner)
		discard(operation);
}

bool operation_on_frame(struct operation *operation, const struct frame *frame)
{
	if (frame->type == WIRE_CLEARED ? !operation->lingers
	                                : operation->stage != OPERATION_RUNNING)
		return false;
	switch (frame->type) {
	case WIRE_STARTED:
		if (operation->pid || !frame->number || !wire_runs_code(operation->act))
			return false;
		operation->pid = frame->number;
		if (operation->owner->started)
			operation->owner->started(operation);
		return true;
	case WIRE_TAKEN:
		if (frame->number > operation->untaken)
			return false;
		operation->untaken -= frame->number;
		if (operation->owner->taken)
			operation->owner->taken(operation);
		return true;
	case WIRE_DONE:
		if (frame->done.left && operation->act != WIRE_PROCESS)
			return false;
		on_done(operation, &frame->done);
		return true;
	case WIRE_CLEARED:
		on_cleared(operation, overrun_of(operation, frame->number));
		return true;
	default:
		if (operation->uncredited + frame->len > WIRE_WINDOW)
			return false;
		on_output(operation, frame);
		return true;
	}
}

static void conclude(struct operation_result *result, enum outcome outcome, const char *key,
                     const char *value)
{
	result->outcome = outcome;
	result->fields = key ? json_pack("{ss}", key, value) : json_object();
}

static void judge(struct operation *operation)
{
	struct operation_result *result = &operation->result;
	const struct task *task = operation->task;
	const struct box *box = task->box;
	struct overrun overrun = operation->overrun;
	uint32_t error =
		result->cut && result->report.error == ECANCELED ? 0 : result->report.error;

	/* A fork bomb that has met the cap may go on to exhaust the memory as well. */
	if ((operation->starved || box->usage.oom_kills) && overrun.budget != OVERRUN_PROCESSES)
		overrun = (struct overrun){OVERRUN_MEMORY, box->limits.mem_mb};
	else if (box->usage.refused_forks && box->stopping)
		overrun = (struct overrun){OVERRUN_PROCESSES, box->shape.processes};

	if (overrun.budget) {
		result->outcome = OUTCOME_RESOURCE_LIMIT;
		result->fields = overrun_report(&task->tasks->metrics, overrun);
	} else if (!result->done) {
		conclude(result, OUTCOME_GONE, "reason", ending_names[task->ending]);
	} else if (error == ECANCELED) {
		conclude(result, OUTCOME_CANCELLED, NULL, NULL);
	} else if (error) {
		conclude(result, OUTCOME_FILE_ERROR, "reason", frames_file_problem(error));
	} else if (*result->denied_host && operation->terms.denial_fails) {
		conclude(result, OUTCOME_NETWORK_DENIED, "host", result->denied_host);
	} else {
		conclude(result, OUTCOME_DONE, NULL, NULL);
	}
}

void operation_finish(struct operation *operation)
{
	struct operation_result *result = &operation->result;
	const struct box *box = operation->task->box;
	result->cpu_ms = MAX(box->usage.cpu_ms - operation->cpu_ms_before, 0);
	result->duration_ms =
		(result->done ? operation->ended_at : clock_ms()) - operation->started_at;
	operation->stage = OPERATION_ENDED;
	judge(operation);
	if (operation->lingers && !operation->interrupted)
		arm_timer(operation);
	operation->owner->ended(operation);
}

void operation_start(struct operation *operation, struct exec_request *request,
                     struct operation_terms terms)
{
	struct task *task = operation->task;
	operation->terms = terms;
	operation->act = request->act;
	operation->cpu_ms_before = task->box->usage.cpu_ms;
	for (int stream = 0; stream < STREAMS; stream++)
		operation->result.output[stream] = BUF_INIT(terms.room);

	/* No code runs before its event is on the disk: a failed commit stops the box. */
	tasks_commit(task->tasks);
	operation->stage = OPERATION_RUNNING;
	operation->started_at = clock_ms();
	arm_timer(operation);
	request->operation = operation->number;
	box_run(task->box, request);
}

void operation_close(struct operation *operation)
{
	struct task *task = operation->task;
	operation->owner = NULL;
	json_decref(TAKE_PTR(operation->result.fields));
	for (int stream = 0; stream < STREAMS; stream++)
		buf_free(&operation->result.output[stream]);
	if (!operation->lingers)
		discard(operation);
	if (task->tasks->draining && !operations_keep_busy(task))
		task_end(task, ENDING_SHUTDOWN);
}

static bool has_room(struct task *task, enum operation_kind kind, struct caller caller)
{
	int64_t shared = 0, exclusive = 0;
	int64_t most = task->tenant->budgets.operations;
	struct operation *each;
	TAILQ_FOREACH (each, &task->operations, link)
		++*(each->kind == OPERATION_SHARED ? &shared : &exclusive);
	if (kind == OPERATION_SHARED ? shared < most : !exclusive)
		return true;
	if (kind != OPERATION_SHARED) {
		tasks_refuse(task->tasks, caller, OUTCOME_BUSY,
		             "the sandbox is running another call");
		return false;
	}
	task->tasks->metrics.denials[DENIAL_BUDGET]++;
	caller.answer(
		caller.context, OUTCOME_RESOURCE_LIMIT,
		overrun_report(&task->tasks->metrics, (struct overrun){OVERRUN_OPERATIONS, most}));
	return false;
}

struct operation *operation_open(struct tasks *tasks, const char *id, enum operation_kind kind,
                                 const struct operation_owner *owner, void *context,
                                 struct caller caller)
{
	struct task *task = tasks_find_living(tasks, id, caller);
	const char *obstacle = task ? tasks_unavailable(tasks) : NULL;
	if (obstacle)
		tasks_refuse(tasks, caller, OUTCOME_UNAVAILABLE, obstacle);
	if (!task || obstacle || !has_room(task, kind, caller) ||
	    !share_admits(tasks, task->tenant->name, caller))
		return NULL;

	struct operation *operation = malloc(sizeof *operation);
	struct event *timer =
		operation ? evtimer_new(tasks->fleet.base, on_timer, operation) : NULL;
	if (!timer) {
		free(operation);
		tasks_refuse(tasks, caller, OUTCOME_UNAVAILABLE, "out of memory");
		return NULL;
	}
	*operation = (struct operation){.task = task,
	                                .number = kind == OPERATION_UNNUMBERED ? UNNUMBERED
	                                                                       : ++task->numbered,
	                                .kind = kind,
	                                .owner = owner,
	                                .context = context,
	                                .timer = timer};
	TAILQ_INSERT_TAIL(&task->operations, operation, link);
	return operation;
}

bool operations_keep_busy(const struct task *task)
{
	const struct operation *each;
	TAILQ_FOREACH (each, &task->operations, link)
		if (each->owner && !each->terms.background)
			return true;
	return false;
}

void operations_abandon(struct task *task)
{
	for (struct operation *first; (first = TAILQ_FIRST(&task->operations));) {
		first->lingers = false;
		if (!first->owner)
			discard(first);
		else if (first->stage == OPERATION_RUNNING || first->stage == OPERATION_SETTLING)
			operation_finish(first);
		else
			first->owner->abandoned(first);
	}
}
