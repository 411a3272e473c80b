/* Claude Code's rules of permission, such as Read(./.env), and its patterns of commands. */
#pragma once

#include "harness/settings/claims.h"
#include "harness/settings/clean.h"

#define CLAUDE_FOLDER "~/.claude"
#define CLAUDE_FROM_FOLDER \
	"In a user's settings these paths start from ~/.claude, not from the project or the root, and they were tested there"

/* Filters for an item of permissions.allow, ask or deny, and of sandbox.excludedCommands. */
json_t *claude_rules_keep(const struct cleaning *cleaning, struct jnode node);
json_t *claude_rules_keep_command(const struct cleaning *cleaning, struct jnode node);

/* Claims what the kept rules of permissions.allow or permissions.deny add to the sandbox. */
void claude_rules_claim(struct claims *claims, json_t *rules, bool allows);
