#include "reference-sandbox/egress/sandbox.h"

#include <stdlib.h>
#include <string.h>

#include "common/clock.h"

/* Until the grant no task runs, so these only bound what a fault could cost. */
#define UNCLAIMED_CONNECTIONS 4
#define UNCLAIMED_ATTEMPTS 16

void sandbox_init(struct sandbox *sandbox, struct services *services, const char *id)
{
	*sandbox = (struct sandbox){
		.services = services,
		.max_connections = UNCLAIMED_CONNECTIONS,
		.attempts_left = UNCLAIMED_ATTEMPTS,
	};
	snprintf(sandbox->id, sizeof sandbox->id, "%s", id);
}

bool sandbox_grant(struct sandbox *sandbox, const struct policy *policy,
                   const struct policy_tenant *tenant, bool allowlist, uint32_t secrets)
{
	if (sandbox->policy)
		return false;
	sandbox->policy = policy_ref(policy);
	sandbox->tenant = allowlist ? tenant : NULL;
	sandbox->allowlist = allowlist;
	sandbox->widened = *tenant;
	sandbox->secrets = secrets;
	sandbox->granted_at = clock_ms();
	sandbox->max_connections = tenant->budgets.connections;
	sandbox->attempts_left = tenant->budgets.network_attempts;
	return true;
}

/* Rules never move or go: connections point at them, and their places are their addresses. */
static bool copy_rules(struct sandbox *sandbox)
{
	struct policy_tenant *widened = &sandbox->widened;
	if (sandbox->own_rules)
		return true;
	size_t kept = sandbox->allowlist ? widened->rule_count : 0;
	struct policy_rule *rules = calloc(kept + EGRESS_MAX_DOMAINS, sizeof *rules);
	if (!rules)
		return false;
	widened->rules = memcpy(rules, widened->rules, kept * sizeof *rules);
	widened->rule_count = kept;
	sandbox->own_rules = true;
	return true;
}

bool sandbox_waive(struct sandbox *sandbox, const uint8_t waived[POLICY_MAX_RULES / 8])
{
	for (size_t i = 0; sandbox->allowlist && i < sandbox->widened.rule_count; i++) {
		if (!(waived[i / 8] & 1U << i % 8))
			continue;
		sandbox->allowlist = copy_rules(sandbox);
		sandbox->tenant = sandbox->allowlist ? &sandbox->widened : NULL;
		if (!sandbox->allowlist)
			return false;
		sandbox->widened.rules[i].methods = 0;
	}
	return true;
}

static bool add_domain(struct sandbox *sandbox, const struct egress_exception *domain)
{
	struct policy_tenant *widened = &sandbox->widened;
	struct policy_rule rule = {
		.port_count = 1, .ports = {domain->port}, .methods = domain->methods};
	if (!policy_canonical_host(domain->host, strnlen(domain->host, sizeof domain->host),
	                           rule.host))
		return false;
	if (!copy_rules(sandbox))
		return false;
	widened->rules[widened->rule_count++] = rule;
	sandbox->domain_count++;
	return true;
}

bool sandbox_except(struct sandbox *sandbox, const struct egress_exception *exception)
{
	size_t index = exception->index;
	if (!sandbox->policy)
		return false;
	if (exception->type == EGRESS_SECRET && index < sandbox->widened.secret_count) {
		sandbox->secrets_until[index] = exception->until;
		return true;
	}
	if (exception->type != EGRESS_DOMAIN || index >= EGRESS_MAX_DOMAINS ||
	    index > sandbox->domain_count ||
	    (index == sandbox->domain_count && !add_domain(sandbox, exception)))
		return false;
	sandbox->domains_until[index] = exception->until;
	sandbox_expire(sandbox);
	return true;
}

void sandbox_expire(struct sandbox *sandbox)
{
	if (sandbox->domain_count == 0)
		return;
	struct policy_tenant *widened = &sandbox->widened;
	struct policy_rule *domains = widened->rules + widened->rule_count - sandbox->domain_count;
	bool has_network = sandbox->allowlist;
	int64_t now = clock_ms();
	for (size_t i = 0; i < sandbox->domain_count; i++) {
		if (now >= sandbox->domains_until[i])
			domains[i].methods = 0;
		has_network |= domains[i].methods != 0;
	}
	sandbox->tenant = has_network ? widened : NULL;
}

void sandbox_free(struct sandbox *sandbox)
{
	if (sandbox->own_rules)
		free(sandbox->widened.rules);
	policy_unref(sandbox->policy);
}

uint32_t sandbox_live_secrets(const struct sandbox *sandbox)
{
	uint32_t live = 0;
	int64_t now = clock_ms();
	for (size_t i = 0; sandbox->tenant && i < sandbox->tenant->secret_count; i++) {
		bool is_fresh =
			now - sandbox->granted_at < sandbox->tenant->secrets[i].ttl_sec * 1000;
		if ((sandbox->secrets >> i & 1 && is_fresh) || now < sandbox->secrets_until[i])
			live |= 1U << i;
	}
	return live;
}

bool sandbox_emit(const struct sandbox *sandbox, const struct egress_event *event)
{
	struct egress_event addressed = *event;
	EVENT_SET(&addressed, id, sandbox->id);
	return sandbox->services->emit(sandbox->services->context, &addressed);
}

bool sandbox_record(struct sandbox *sandbox, const struct egress_event *event)
{
	if (sandbox->attempts_left > 0) {
		sandbox->attempts_left--;
		return sandbox_emit(sandbox, event);
	}
	if (!sandbox->overrun_reported) {
		struct egress_event overrun = *event;
		overrun.type = EGRESS_LIMIT;
		EVENT_SET(&overrun, reason, "network_attempts");
		EVENT_SET(&overrun, secret, "");
		sandbox->overrun_reported = true;
		sandbox_emit(sandbox, &overrun);
	}
	return false;
}
