/* The budgets that a call can overrun, and how each is put to the caller. */
#pragma once

#include <jansson.h>

#include "reference-sandbox/tasks/metrics.h"

enum overrun_budget {
	OVERRUN_NONE,
	OVERRUN_MEMORY,
	OVERRUN_PROCESSES,
	OVERRUN_WORKSPACE,
	OVERRUN_FILES,
	OVERRUN_DEPTH,
	OVERRUN_TIME,
	OVERRUN_BACKGROUND,
	OVERRUN_OPERATIONS,
	OVERRUN_OUTPUT,
	OVERRUN_CONNECTIONS,
	OVERRUN_ATTEMPTS,
	OVERRUN_DENIALS,
	OVERRUN_DENIAL_BYTES,
	OVERRUN_LOG,
	OVERRUN_LOG_DISK,
	OVERRUN_TOOL_CALLS,
	OVERRUN_RETRIES,
	OVERRUN_TOKENS,
	OVERRUN_BUDGETS,
};

struct overrun {
	enum overrun_budget budget;
	int64_t limit; /* the budget's figure */
};

/* Counts it. Returns a new object of "resource", "budget", "limit" and "message", or NULL. */
json_t *overrun_report(struct metrics *metrics, struct overrun overrun);
