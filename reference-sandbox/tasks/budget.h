/* One task's budgets of calls, retries and tokens, and its breaker. Pure: the caller tells the
 * time. */
#pragma once

#include "reference-sandbox/policy/policy.h"

#define BUDGET_FAILURES_KEPT 64

enum budget_verdict {
	BUDGET_ALLOWS,
	BUDGET_NO_CALLS,
	BUDGET_NO_TOKENS,
	BUDGET_BREAKER_OPEN,
	BUDGET_NO_RETRIES,
};

/* Starts zeroed, but for `limits`. */
struct budget {
	struct policy_allowance limits;
	int64_t tool_calls, retries, tokens; /* used */
	int64_t failures;                    /* in a row */
	int64_t open_until;                  /* the breaker */
	size_t failed_count;
	char failed[BUDGET_FAILURES_KEPT]
		   [DIGEST_SIZE]; /* calls that failed since the last progress, oldest first */
};

/* Counts a call, which `digest` tells from other calls, and says whether it may go on. */
enum budget_verdict budget_admit(struct budget *budget, const char *digest, int64_t now);

/* Something has changed that could make a failed call work, so its repeat is no retry. */
void budget_note_progress(struct budget *budget);

/* Notes how a call ended. Returns true if that opened the breaker. */
bool budget_settle(struct budget *budget, const char *digest, bool failed, int64_t now);

/* Returns false if the total has passed the budget. */
bool budget_add_tokens(struct budget *budget, int64_t tokens);

/* A new object of "used" and "budgets", or NULL. */
json_t *budget_describe(const struct budget *budget);
