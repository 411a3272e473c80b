#include <criterion/criterion.h>

#include "reference-sandbox/tasks/budget.h"

static struct budget budget = {.limits = {.tool_calls = 1000,
                                          .tokens = 10,
                                          .breaker_failures = 1000,
                                          .breaker_cooldown_sec = 5}};

Test(budget, the_last_64_failures_are_remembered)
{
	for (int i = 0; i <= BUDGET_FAILURES_KEPT; i++) {
		char digest[16];
		snprintf(digest, sizeof digest, "%d", i);
		cr_assert_eq(budget_admit(&budget, digest, 0), BUDGET_ALLOWS);
		budget_settle(&budget, digest, true, 0);
	}
	cr_assert_eq(budget_admit(&budget, "0", 0), BUDGET_ALLOWS);
	cr_assert_eq(budget_admit(&budget, "1", 0), BUDGET_NO_RETRIES);
	cr_assert_eq(budget_admit(&budget, "64", 0), BUDGET_NO_RETRIES);
}

Test(budget, one_call_that_keeps_failing_displaces_no_other)
{
	budget_settle(&budget, "first", true, 0);
	for (int i = 0; i < 2 * BUDGET_FAILURES_KEPT; i++)
		budget_settle(&budget, "second", true, 0);
	cr_assert_eq(budget_admit(&budget, "first", 0), BUDGET_NO_RETRIES);
}

Test(budget, the_breaker_stays_open_for_exactly_its_cooldown)
{
	budget.limits.breaker_failures = 2;
	cr_assert_not(budget_settle(&budget, "a", true, 0));
	cr_assert(budget_settle(&budget, "b", true, 100));
	cr_assert_eq(budget_admit(&budget, "c", 5099), BUDGET_BREAKER_OPEN);
	cr_assert_eq(budget_admit(&budget, "c", 5100), BUDGET_ALLOWS);
	cr_assert(budget_settle(&budget, "c", true, 5100));
	cr_assert_eq(budget_admit(&budget, "d", 10099), BUDGET_BREAKER_OPEN);
}

Test(budget, tokens_cannot_wrap_round)
{
	for (int i = 0; i < 3; i++)
		cr_assert_not(budget_add_tokens(&budget, INT64_MAX));
	cr_assert_eq(budget_admit(&budget, "a", 0), BUDGET_NO_TOKENS);
}
