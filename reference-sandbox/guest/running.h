/* The acts that run code: an exec, a process, a context and a statement. */
#pragma once

#include "reference-sandbox/guest/job.h"

extern const struct act running_exec, running_process, running_context, running_statement;

/* Takes NEXT. */
void running_prepare_next(void);

void running_signal(struct job *job, int signal);

/* Kills all code. The jobs that it was running for get that `excess`. */
void running_kill_all(enum wire_excess excess);

/*
 * Moves each job on whose process has ended, or whose turn has come. `reaped` says whether any
 * process has ended since the last call. Returns the milliseconds until it is due again, or -1.
 */
int running_advance(bool reaped, int64_t now);
