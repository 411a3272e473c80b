/* What a check of the kind "probe" has for itself. */
#pragma once

#include "harness/trial/task.h"

/* It has each of these other tasks if there is a program. */
struct probe_tasks {
	struct act before;
	struct act beside;
	bool in_background; /* an API runs the check's own probe, and its twin, so */
};

static inline const struct probe_tasks *probe_tasks(const struct task *task)
{
	return task->check->own;
}
