/* Ending tasks on request, and answering once they are gone. */
#include "common/cleanup.h"
#include "reference-sandbox/tasks/operation.h"
#include "reference-sandbox/tasks/pool.h"

/* One answer that waits for several tasks. */
struct sweep {
	struct tasks *tasks;
	struct caller caller;
	json_t *fields;
	size_t awaited;
};

static json_t *describe_end(const struct audit_chain *chain)
{
	return json_pack("{ss ss sI}", "status", "terminated", "audit_head", chain->head,
	                 "audit_events", (json_int_t)chain->events);
}

void task_answer_terminators(struct task *task)
{
	while (!SLIST_EMPTY(&task->terminators)) {
		AUTO_FREE struct waiter *waiter = SLIST_FIRST(&task->terminators);
		SLIST_REMOVE_HEAD(&task->terminators, link);
		tasks_answer_released(task->tasks, waiter->caller,
		                      describe_end(&task->record.chain));
	}
}

void tasks_terminate(struct tasks *tasks, const char *id, struct caller caller)
{
	struct task *task = tasks_find(tasks, id);
	struct audit_record ended;
	struct error err = {"out of memory"};
	if (task)
		task_end(task, ENDING_TERMINATED);
	if (task && task_await_end(task, caller))
		return;
	if (!task && audit_commit(tasks->audit, &err) == 0 &&
	    audit_find(tasks->audit, id, &ended, &err) == 0)
		caller.answer(caller.context, OUTCOME_DONE, describe_end(&ended.chain));
	else
		tasks_refuse(tasks, caller, OUTCOME_UNAVAILABLE, err.text);
}

static void on_swept(void *context, enum outcome outcome, json_t *fields)
{
	struct sweep *sweep = context;
	(void)outcome;
	json_decref(fields);
	if (--sweep->awaited > 0)
		return;
	tasks_answer(sweep->tasks, sweep->caller, OUTCOME_DONE, sweep->fields);
	free(sweep);
}

void tasks_end_where(struct tasks *tasks, task_filter *filter, void *context, enum ending ending,
                     const char *key, json_t *fields, struct caller caller)
{
	struct sweep *sweep = malloc(sizeof *sweep);
	size_t awaited = 1; /* this function's own share */
	json_t *ids = json_array();
	bool whole = sweep != NULL;

	/* Want of memory may spoil the answer, but spares no task. */
	for (struct task *task = LIST_FIRST(&tasks->live); task; task = LIST_NEXT(task, link)) {
		if (!filter(task, context))
			continue;
		task_end(task, ending);
		if (!task->open || !whole)
			continue;
		whole = json_array_insert_new(ids, 0, json_string(task->record.chain.id)) == 0 &&
		        task_await_end(task, (struct caller){on_swept, sweep});
		awaited += whole;
	}
	if (json_object_set_new(fields, key, ids) < 0 || !whole)
		json_decref(TAKE_PTR(fields));
	if (!sweep) {
		tasks_refuse(tasks, caller, OUTCOME_UNAVAILABLE, "out of memory");
		return;
	}
	*sweep = (struct sweep){tasks, caller, fields, awaited};
	on_swept(sweep, OUTCOME_DONE, NULL);
}

void tasks_drain(struct tasks *tasks, bool now)
{
	tasks->draining = true;
	pool_reset(tasks->pool, NULL);
	for (struct task *task = LIST_FIRST(&tasks->live); task; task = LIST_NEXT(task, link))
		if (now || !operations_keep_busy(task))
			task_end(task, ENDING_SHUTDOWN);
}
