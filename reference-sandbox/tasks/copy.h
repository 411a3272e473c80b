/* Copies a file out of a task's workspace, as bytes. The host opens nothing. */
#pragma once

#include "reference-sandbox/tasks/internal.h"

/* All but `path` and `too_large` rests on the agent's word. */
struct file_copy {
	const char *path;
	const char *problem; /* NULL, or a file_error's reason (docs/refbox/tools.md) */
	bool too_large;
	uint64_t links;   /* how many names the file has */
	struct buf bytes; /* the sink may take them */
};

/* Must see to it that the caller is answered. The task may end at any later turn. */
typedef void copy_sink(struct task *task, struct file_copy *copy, struct caller caller);

/* Answers the caller itself if the task is busy or ends meanwhile. `path` is as an exec file's. */
void tasks_copy_out(struct tasks *tasks, const char *id, const char *path, size_t max_bytes,
                    copy_sink *sink, struct caller caller);
