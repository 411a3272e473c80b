#include "reference-sandbox/tasks/budget.h"

#include <string.h>

#define MAX_EXACT (INT64_C(1) << 53) /* what any reader of JSON holds exactly */

/* Returns failed_count if it is not there. */
static size_t find_failure(const struct budget *budget, const char *digest)
{
	size_t i = 0;
	while (i < budget->failed_count && strcmp(budget->failed[i], digest) != 0)
		i++;
	return i;
}

static void forget_failure(struct budget *budget, size_t index)
{
	if (index == budget->failed_count)
		return;
	budget->failed_count--;
	memmove(budget->failed + index, budget->failed + index + 1,
	        (budget->failed_count - index) * sizeof *budget->failed);
}

enum budget_verdict budget_admit(struct budget *budget, const char *digest, int64_t now)
{
	if (++budget->tool_calls > budget->limits.tool_calls)
		return BUDGET_NO_CALLS;
	if (budget->tokens > budget->limits.tokens)
		return BUDGET_NO_TOKENS;
	if (now < budget->open_until)
		return BUDGET_BREAKER_OPEN;
	if (find_failure(budget, digest) == budget->failed_count)
		return BUDGET_ALLOWS;
	if (budget->retries >= budget->limits.retries)
		return BUDGET_NO_RETRIES;
	budget->retries++;
	return BUDGET_ALLOWS;
}

void budget_note_progress(struct budget *budget)
{
	budget->failed_count = 0;
}

bool budget_settle(struct budget *budget, const char *digest, bool failed, int64_t now)
{
	forget_failure(budget, find_failure(budget, digest));
	if (!failed) {
		budget->failures = 0;
		return false;
	}
	if (budget->failed_count == BUDGET_FAILURES_KEPT)
		forget_failure(budget, 0);
	snprintf(budget->failed[budget->failed_count++], DIGEST_SIZE, "%s", digest);
	if (++budget->failures < budget->limits.breaker_failures)
		return false;
	budget->open_until = now + 1000 * budget->limits.breaker_cooldown_sec;
	return true;
}

bool budget_add_tokens(struct budget *budget, int64_t tokens)
{
	budget->tokens = tokens < MAX_EXACT - budget->tokens ? budget->tokens + tokens : MAX_EXACT;
	return budget->tokens <= budget->limits.tokens;
}

static json_t *describe(json_int_t tool_calls, json_int_t retries, json_int_t tokens)
{
	return json_pack("{sI sI sI}", "tool_calls", tool_calls, "retries", retries, "tokens",
	                 tokens);
}

json_t *budget_describe(const struct budget *budget)
{
	const struct policy_allowance *limits = &budget->limits;
	return json_pack("{so so}", "used",
	                 describe(budget->tool_calls, budget->retries, budget->tokens), "budgets",
	                 describe(limits->tool_calls, limits->retries, limits->tokens));
}
