/*
 * Whose each process is. A process can leave its session and its parent, but it can neither drop a
 * supplementary group nor gain one. So each PROCESS and CONTEXT has a group of its own, and a
 * process with none is the exec's.
 */
#pragma once

#include "reference-sandbox/guest/job.h"

/* The group of a job's processes; 0 for an exec. */
gid_t lineage_group(const struct job *job);

/* Reaps what has ended. A job whose first process that was loses its pid, and has its exit code. */
void lineage_reap(void);

/* Sends a signal, which may be 0, to each process of a group. Returns whether there was any. */
bool lineage_signal(gid_t group, int signal);

/* Each waits until they are gone. If those of a group will not go, it kills all. */
void lineage_kill(gid_t group);
void lineage_kill_all(void);
