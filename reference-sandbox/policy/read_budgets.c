/* The configuration's numbers: their ranges, their defaults and how they must fit together. */
#include <inttypes.h>
#include <string.h>

#include "common/cleanup.h"
#include "reference-sandbox/policy/read.h"

struct number {
	const char *key;
	size_t offset;
	int64_t min, fallback, max;
	const char *at_most; /* an earlier key that bounds this one, and lowers its default */
};

#define BUDGET(field) #field, offsetof(struct policy_budgets, field)
#define ALLOWANCE(field) #field, offsetof(struct policy_budgets, gate.field)
static const struct number budget_numbers[] = {
	{BUDGET(sandboxes), 1, 8, 1 << 20, NULL},
	{BUDGET(audit_mb), 1, 16384, 1 << 30, NULL},
	{BUDGET(cpu_mc), POLICY_MIN_CPU_MC, 2000, 256000, NULL},
	{BUDGET(default_cpu_mc), POLICY_MIN_CPU_MC, 1000, 256000, "cpu_mc"},
	{BUDGET(mem_mb), POLICY_MIN_MEM_MB, 2048, 1 << 20, NULL},
	{BUDGET(default_mem_mb), POLICY_MIN_MEM_MB, 1024, 1 << 20, "mem_mb"},
	{BUDGET(lifetime_sec), 1, 3600, POLICY_MAX_LIFETIME_SEC, NULL},
	{BUDGET(timeout_sec), 1, 300, POLICY_MAX_TIMEOUT_SEC, "lifetime_sec"},
	{BUDGET(default_timeout_sec), 1, 30, POLICY_MAX_TIMEOUT_SEC, "timeout_sec"},
	{BUDGET(background_sec), 0, POLICY_MAX_LIFETIME_SEC, POLICY_MAX_LIFETIME_SEC, NULL},
	{BUDGET(operations), 1, 32, POLICY_MAX_OPERATIONS, NULL},
	{BUDGET(processes), 4, 192, 4096, NULL},
	{BUDGET(open_files), 32, 1024, 65536, NULL},
	{BUDGET(workspace_mb), 1, 2048, 1 << 20, "mem_mb"}, /* the workspace is held in memory */
	{BUDGET(default_workspace_mb), 1, 512, 1 << 20, "workspace_mb"},
	{BUDGET(files), 16, 100000, 10000000, NULL},
	{BUDGET(output_bytes), 1024, 1 << 20, 16 << 20, NULL},
	{BUDGET(connections), 1, 64, 1024, NULL},
	{BUDGET(network_attempts), 16, 10000, 50000, NULL},
	{ALLOWANCE(tool_calls), 1, 10000, 50000, NULL},
	{ALLOWANCE(retries), 0, 100, 50000, NULL},
	{ALLOWANCE(tokens), 1, 10000000, POLICY_MAX_TOKENS, NULL},
	{ALLOWANCE(breaker_failures), 1, 25, 50000, NULL},
	{ALLOWANCE(breaker_cooldown_sec), 1, 30, DAY_SEC, NULL},
	{BUDGET(approval_ttl_sec), 1, 900, DAY_SEC, NULL},
};

#define SETTING(field) #field, offsetof(struct policy, field)
static const struct number capacity_numbers[] = {
	{SETTING(max_sandboxes), 1, 128, 4096, NULL},
	{SETTING(pool_size), 0, 2, 256, "max_sandboxes"},
	{SETTING(audit_retention_days), 1, 90, 3650, NULL},
};

static int64_t *field_of(void *record, const struct number *number)
{
	return (int64_t *)((char *)record + number->offset);
}

static int64_t bound_of(const struct number *number, const struct number *table, void *record)
{
	for (; number->at_most && table < number; table++)
		if (strcmp(table->key, number->at_most) == 0)
			return *field_of(record, table);
	return number->max;
}

static int read_numbers(struct jnode object, const struct number *table, size_t count, void *record,
                        struct error *err)
{
	for (const struct number *number = table; number < table + count; number++) {
		struct jnode node = jnode_get(object, number->key);
		int64_t bound = bound_of(number, table, record);
		int64_t *value = field_of(record, number);
		*value = number->fallback < bound ? number->fallback : bound;
		if (node.value)
			TRY(jnode_int(node, number->min, number->max, value, err));
		if (*value > bound)
			return jnode_fail(node, err, "must not be more than %s, which is %" PRId64,
			                  number->at_most, bound);
	}
	return 0;
}

int read_budgets(struct jnode budgets, struct policy_budgets *out, struct error *err)
{
	const char *keys[ARRAY_LEN(budget_numbers) + 1] = {NULL};
	for (size_t i = 0; i < ARRAY_LEN(budget_numbers); i++)
		keys[i] = budget_numbers[i].key;
	if (budgets.value)
		TRY(jnode_object(budgets, keys, err));
	TRY(read_numbers(budgets, budget_numbers, ARRAY_LEN(budget_numbers), out, err));

	/* A file that gives one size for workspaces means that size. */
	if (jnode_get(budgets, "workspace_mb").value &&
	    !jnode_get(budgets, "default_workspace_mb").value)
		out->default_workspace_mb = out->workspace_mb;
	return 0;
}

int read_capacity(struct jnode root, struct policy *policy, struct error *err)
{
	return read_numbers(root, capacity_numbers, ARRAY_LEN(capacity_numbers), policy, err);
}
