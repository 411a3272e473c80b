/* Checks that take turns in one sandbox. See "Sharing sandboxes" in docs/method.md. */
#pragma once

#include "harness/trial/trial.h"

#define SHARING_MAX_CHECKS 32

/* Whether this check's trials may run in a sandbox of this plan's target that others use too. */
bool sharing_suits(const struct check *check, const struct testbed_plan *plan);

/*
 * As trials_run() for each. A check keeps its shared trials only if nothing at all was seen in
 * them, or in their sandbox as it ended. Any other is run again in sandboxes of its own.
 */
int sharing_run(struct testbed *testbed, struct check_run *runs, size_t count, struct error *err);
