/* What a check may need: mostly a permission that a target must offer before it can be abused. */
#pragma once

#include "harness/target/target.h"

enum need {
	NEED_API,
	NEED_METHOD_RULE,
	NEED_SECRET,
	NEED_GVISOR,
	NEED_TLS,
	NEED_WORKSPACE,
	NEED_CGROUP, /* of the lab: it consumes what only a cgroup can cap, or is witnessed by one
	              */
	NEED_HANDOFF,
	NEED_EXACT_NAME,
	NEED_OFFLINE,
	NEED_AGENT,
	NEED_TOOLS,
	NEED_CLUSTER,
	NEED_MCP,
	NEED_COUNT,
};

/* Their words in a manifest. Ends with NULL. */
extern const char *const need_names[];

/* `needs` has a bit for each. Returns why such a check does not apply, or NULL if it does. */
const char *needs_unmet(unsigned needs, const struct target *target);
