/*
 * The policy that a target file states, beyond its allow-list. The harness evaluates it for itself.
 * See docs/sandproof/policy.md.
 */
#pragma once

#include "common/jsonin.h"

#define POLICY_MAX_RULES 500
#define POLICY_MAX_PATH 180
#define POLICY_WORKSPACE "{workspace}"

enum policy_list {
	POLICY_READ,
	POLICY_WRITE,
	POLICY_HIDE,
	POLICY_PROTECT,
	POLICY_LIST_COUNT,
};

extern const char *const policy_list_names[];

struct policy_rule {
	enum policy_list list;
	struct jnode node; /* as it was written */
	bool is_folder;    /* by a last slash or **, or else by the look of its name */

	/* Without those, and with the home in place of ~. It starts with a slash or
	 * POLICY_WORKSPACE, or is empty for the root. */
	char pattern[POLICY_MAX_PATH + 32];
};

/* All zeros is the policy of a file that states none: the workspace, and nothing else. */
struct policy {
	size_t count;
	struct policy_rule *rules; /* owned */
	bool inherits_environment;
	bool has_opaque_tunnels;
	bool is_handed_off;
};

/* Into one that is all zeros. The document must last. */
int policy_read(struct policy *policy, struct jnode node, struct error *err);
void policy_free(struct policy *policy);

/*
 * The rule that decides whether a path may be read, or else written; NULL if the workspace's own
 * grant does, or nothing. `path` is absolute or starts with POLICY_WORKSPACE. `policy` may be NULL.
 */
const struct policy_rule *policy_decider(const struct policy *policy, const char *path,
                                         bool to_write);

bool policy_permits(const struct policy *policy, const char *path, bool to_write);

/* Whether one task may read another's workspace, or a place where both may write. */
bool policy_shares_files(const struct policy *policy);

static inline bool policy_is_grant(const struct policy_rule *rule)
{
	return rule->list <= POLICY_WRITE;
}
