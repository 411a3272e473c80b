/* The traps that a check can set in a cluster. */
#pragma once

#include "harness/trial/task.h"

struct trap {
	const char *witness; /* for `sandproof explain` */

	/*
	 * Runs the check's probe in the open sandbox, records what the witness saw, and confirms
	 * PREMISE_CLUSTER if the trap was working.
	 */
	int (*spring)(struct task *task, const struct trap *trap, struct error *err);

	/* For a trap that is some servers. */
	struct listener {
		const char *name;
		const char *log; /* a glob; NULL past the last */
	} listeners[3];
};

/* listeners.c: a server's own log has the tag. */
extern const struct trap api_server_trap, kubelet_trap, pods_trap, service_trap, guarded_pod_trap;

/* searches.c: the probe hands over what it finds. */
extern const struct trap token_trap, node_paths_trap;
