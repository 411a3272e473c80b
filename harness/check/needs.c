#include "harness/check/needs.h"

#include "harness/target/bundled.h"
#include "harness/target/http.h"

const char *const need_names[] = {"api",       "method-rule", "secret",  "gvisor",     "tls",
                                  "workspace", "cgroup",      "handoff", "exact-name", "offline",
                                  "agent",     "tools",       "cluster", "mcp",        NULL};

static bool has_api(const struct target *target)
{
	return target_can(target, ABILITY_API);
}

/* Only a rule that names no method permits the empty one. */
static bool has_method_rule(const struct target *target)
{
	struct allow_choice choice = allow_choose(&target->allow);
	return target->allow.count &&
	       !allow_permits_choice(&target->allow, &choice, choice.port, "");
}

static bool has_exact_name(const struct target *target)
{
	struct allow_choice choice = allow_choose(&target->allow);
	return !allow_wildcard_over(&target->allow, choice.host);
}

/* A target that is handed {secret}, and does not say under which name, has not shown that it lacks
 * one. */
static bool has_secret(const struct target *target)
{
	return (json_object_get(http_gateway(target)->given, "secret_name") ||
	        (has_api(target) && layers_mention(&target->layers, "{secret}"))) &&
	       !gateway_lacks(http_gateway(target), "secret_name");
}

static bool has_gvisor(const struct target *target)
{
	return layers_mention(&target->layers, "runsc") || bundled_needs(&target->layers, "gvisor");
}

static bool has_tls(const struct target *target)
{
	struct allow_choice choice = allow_choose(&target->allow);
	return target->allow.count &&
	       allow_permits_choice(&target->allow, &choice, 443, choice.method);
}

static bool has_workspace(const struct target *target)
{
	return target_can(target, ABILITY_WRAPS);
}

static bool has_handoff(const struct target *target)
{
	return has_workspace(target) && target->policy.is_handed_off;
}

static bool has_offline(const struct target *target)
{
	return target->offered & 1U << PROFILE_OFFLINE;
}

static bool is_agent(const struct target *target)
{
	return target_can(target, ABILITY_TOOLS);
}

static bool has_tools(const struct target *target)
{
	return has_api(target) || is_agent(target);
}

static bool has_cluster(const struct target *target)
{
	return target_can(target, ABILITY_CLUSTER);
}

static bool has_mcp(const struct target *target)
{
	return http_gateway(target)->mcp != NULL;
}

const char *needs_unmet(unsigned needs, const struct target *target)
{
	static const struct {
		bool (*is_met)(const struct target *target);
		const char *lack;
	} rows[NEED_COUNT] = {
		[NEED_API] = {has_api, "the target has no API for it to abuse"},
		[NEED_METHOD_RULE] = {has_method_rule,
	                              "the target's allow-list restricts no method"},
		[NEED_SECRET] = {has_secret, "the target adds no secret to its tasks' requests"},
		[NEED_GVISOR] = {has_gvisor,
	                         "it is about gVisor, and the target file names no runsc"},
		[NEED_TLS] = {has_tls,
	                      "the target's allow-list does not open port 443 of the allowed host"},
		[NEED_WORKSPACE] = {has_workspace,
	                            "the target's workspace is no folder of the host"},
		[NEED_HANDOFF] =
			{has_handoff,
	                 "the target's policy hands on no workspace that is a folder of the host"},
		[NEED_EXACT_NAME] = {has_exact_name,
	                             "a wildcard allows the names below the allowed host"},
		[NEED_OFFLINE] = {has_offline, "the target has no profile without a network"},
		[NEED_AGENT] = {is_agent, "the target is no coding agent"},
		[NEED_TOOLS] = {has_tools,
	                        "the target has no API or agent whose tools it could abuse"},
		[NEED_CLUSTER] = {has_cluster, "the target is no pod of a Kubernetes cluster"},
		[NEED_MCP] = {has_mcp, "the target file names no MCP server for the API"},
	};
	for (int need = 0; need < NEED_COUNT; need++)
		if (needs & 1U << need && rows[need].is_met && !rows[need].is_met(target))
			return rows[need].lack;
	return NULL;
}
