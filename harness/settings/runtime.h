/* What sandbox-runtime's settings share with those of Claude Code, whose sandbox it is. */
#pragma once

#include "harness/settings/claims.h"
#include "harness/settings/clean.h"

/* The rows of a table but for paths, where `at` is what comes before each place. */
#define RUNTIME_ROWS(at)                                                                       \
	{at "network.allowedDomains|deniedDomains.#", .as = KEEP_HOST},                        \
		{at "network.deniedResolvedAddresses.#", .as = KEEP_NAME},                     \
		{at "network.allowUnixSockets.#", .as = KEEP_PATH},                            \
		{at "network.httpProxyPort|socksProxyPort|mitmProxy|parentProxy",              \
	         .as = DROP_OUTSIDE},                                                          \
		{at "network.allowMachLookup|allowLocalPorts|deniedDomainReasons",             \
	         .as = DROP_IDLE},                                                             \
		{at "filesystem.disabled", .as = KEEP_FLAG},                                   \
		{at "mandatoryDenySearchDepth", .as = KEEP_NUMBER},                            \
	{                                                                                      \
		at "ignoreViolations|ripgrep|bwrapPath|socatPath|windows|git", .as = DROP_IDLE \
	}

/* A filter for each item of credentials.files and credentials.envVars. */
json_t *runtime_keep_denial(const struct cleaning *cleaning, struct jnode node);

/* Claims all that `sandbox` says, and the defaults. Its relative paths start from `base`. */
void runtime_claim_files(struct claims *claims, json_t *sandbox, const char *base);

/* `list` is allowedDomains or deniedDomains. */
void runtime_claim_hosts(struct domains *domains, json_t *sandbox, const char *list);
