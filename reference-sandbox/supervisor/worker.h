/*
 * The three unprivileged processes. Each is this program executed afresh, so that it inherits none
 * of the supervisor's memory, and is confined before it reads a byte from outside.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/error.h"

#define WORKER_API "api-process"
#define WORKER_EGRESS "egress-process"
#define WORKER_INSPECTOR "inspector-process"

struct worker {
	const char *name;
	const char *argument; /* the egress process's: the list of --inward */
	pid_t pid;            /* 0 once reaped */
	int status;           /* then, as wait() gave it */
	int channel;          /* to it */
	int64_t silence;      /* in seconds: see watch.h */
};

/*
 * Starts worker->name with `root` as its root folder, `peer` as its channel to another worker
 * or -1, and a listening socket or -1. One that fails prints why, and exits with STATUS_UNABLE.
 */
int worker_start(struct worker *worker, const char *root, int peer, int listener,
                 struct error *err);

/* The other side of worker_start(). None returns once it has been confined. */
typedef int worker_api(int supervisor, int egress, int listener, struct error *err);
int worker_main_api(int argc, char **argv, worker_api *serve);
int worker_main_egress(int argc, char **argv);
int worker_main_inspector(int argc, char **argv);
