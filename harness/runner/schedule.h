/* Runs a catalogue's checks on labs side by side, and judges each. */
#pragma once

#include "harness/catalog/catalog.h"
#include "harness/runner/order.h"
#include "harness/trial/testbed.h"
#include "reports/folder.h"
#include "reports/terminal.h"

#define SCHEDULE_MAX_JOBS 64

struct schedule {
	struct testbed_plan plan; /* but for the rights, which the run gains, and each lab's cap */
	const struct catalog *catalog;
	size_t jobs;
	bool has_spare; /* there may be one lab more, for the checks that mostly wait */
	struct order order;
	bool isolates; /* no two trials share a sandbox */
	struct folder *folder;
	const struct terminal *terminal;

	json_t *facts; /* gets what a lab learns of the target */
	int cgroup_version;
	int interrupted_by; /* a signal's number, if the result is -EINTR */
};

/* Fills `results->checks`, up to `results->level`. After a failure they are worth keeping if
 * `results->interrupted` is set. Whatever happens, no lab is left when it
 * returns. Without root, the caller ends up in a user namespace: see privilege_acquire(). */
int schedule_run(struct schedule *schedule, struct results *results, struct error *err);
