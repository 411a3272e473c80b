#include "reference-sandbox/tasks/admit.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

static int within(const char *name, int64_t asked, int64_t usual, int64_t most, int64_t *out,
                  struct error *err)
{
	if (asked > most)
		return fail(err, EACCES, "%s: the policy allows at most %" PRId64, name, most);
	*out = asked ? asked : usual;
	return 0;
}

static int allow(const struct policy_allowance *asked, const struct policy_allowance *most,
                 struct policy_allowance *out, struct error *err)
{
#define BUDGET(field)                                          \
	{                                                      \
#field, asked->field, most->field, &out->field \
	}
	const struct {
		const char *name;
		int64_t asked, most, *out;
	} budgets[] = {BUDGET(tool_calls), BUDGET(retries), BUDGET(tokens),
	               BUDGET(breaker_failures), BUDGET(breaker_cooldown_sec)};
	for (size_t i = 0; i < sizeof budgets / sizeof *budgets; i++) {
		int64_t wanted = budgets[i].asked < 0 ? budgets[i].most : budgets[i].asked;
		TRY(within(budgets[i].name, wanted, 0, budgets[i].most, budgets[i].out, err));
	}
	return 0;
}

/* Files are held in memory, so a larger workspace brings that much more of it. */
static int allow_memory(const struct task_request *request, const struct policy_budgets *budgets,
                        struct terms *out, struct error *err)
{
	int64_t *workspace_mb = &out->shape.workspace_mb;
	TRY(within("workspace_mb", request->workspace_mb, budgets->default_workspace_mb,
	           budgets->workspace_mb, workspace_mb, err));
	out->usual_shape = *workspace_mb == budgets->default_workspace_mb;

	int64_t more = MAX(*workspace_mb - budgets->default_workspace_mb, 0);
	int64_t usual = MAX(budgets->default_mem_mb + more, request->workspace_mb);
	TRY(within("mem_mb", request->mem_mb, MIN(usual, budgets->mem_mb), budgets->mem_mb,
	           &out->mem_mb, err));
	if (request->workspace_mb > out->mem_mb)
		return fail(
			err, EACCES,
			"workspace_mb: must not be more than mem_mb, as files are held in memory");
	return 0;
}

static int narrow_hosts(const struct policy_tenant *tenant, const json_t *hosts,
                        struct egress_grant *grant, struct error *err)
{
	memset(grant->waived, hosts ? 0xff : 0, sizeof grant->waived);
	for (size_t i = 0; i < json_array_size(hosts); i++) {
		char host[POLICY_HOST_SIZE];
		const char *name = json_string_value(json_array_get(hosts, i));
		if (!policy_canonical_host(name, strlen(name), host) ||
		    !policy_find_rule(tenant, host, POLICY_ANY_PORT, NULL))
			return fail(err, EACCES, "hosts[%zu]: the policy does not allow that host",
			            i);
		for (size_t rule = 0; rule < tenant->rule_count; rule++)
			if (strcmp(tenant->rules[rule].host, host) == 0)
				grant->waived[rule / 8] &= ~(1U << rule % 8);
	}
	return 0;
}

int admit_task(const struct policy *policy, const struct policy_tenant *tenant,
               const struct task_request *request, struct terms *out, struct error *err)
{
	const struct policy_budgets *budgets = &tenant->budgets;
	const struct policy_image *image = policy_find_image(tenant, request->image);
	if (!image)
		return fail(err, EACCES, "image: %s is not approved", request->image);
	*out = (struct terms){
		.grant = {.policy_version = policy->version, .allowlist = request->allowlist}};
	snprintf(out->grant.tenant, sizeof out->grant.tenant, "%s", tenant->name);
	shape_of(tenant, image, &out->shape);
	TRY(within("timeout_sec", request->timeout_sec, budgets->default_timeout_sec,
	           budgets->timeout_sec, &out->timeout_sec, err));
	TRY(within("cpu_mc", request->cpu_mc, budgets->default_cpu_mc, budgets->cpu_mc,
	           &out->cpu_mc, err));
	TRY(allow_memory(request, budgets, out, err));
	TRY(within("lifetime_sec", request->lifetime_sec, budgets->lifetime_sec,
	           budgets->lifetime_sec, &out->lifetime_sec, err));
	TRY(allow(&request->allowance, &budgets->gate, &out->allowance, err));
	TRY(narrow_hosts(tenant, request->hosts, &out->grant, err));

	/* By position: what was sent in place of a secret's name may be a secret. */
	for (size_t i = 0; i < request->secret_count; i++) {
		int index = policy_find_secret(tenant, request->secrets[i]);
		if (index < 0)
			return fail(err, EACCES, "secrets[%zu]: the policy has none of that name",
			            i);
		out->grant.secrets |= 1U << index;
	}
	return 0;
}
