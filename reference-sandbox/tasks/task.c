/* What any module may ask of a task. */
#include <stdlib.h>

#include "reference-sandbox/tasks/internal.h"

void task_end(struct task *task, enum ending ending)
{
	if (!task->ending && !task->box->stopping)
		task->ending = ending;
	box_stop(task->box);
}

bool task_await_end(struct task *task, struct caller caller)
{
	struct waiter *waiter = malloc(sizeof *waiter);
	if (!waiter)
		return false;
	waiter->caller = caller;
	SLIST_INSERT_HEAD(&task->terminators, waiter, link);
	return true;
}

void *task_annex(struct task *task, size_t size, void (*release)(void *annex))
{
	if (!task->annex) {
		task->free_annex = release;
		task->annex = calloc(1, size);
	}
	if (!task->annex)
		task_end(task, ENDING_FAILURE);
	return task->annex;
}

const char *task_requested(const struct task *task, const char *field)
{
	return json_string_value(json_object_get(task->description, field));
}
