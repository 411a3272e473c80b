/* A target file: the sandbox under test, and the policy that it claims. See
 * docs/sandproof/targets.md. */
#pragma once

#include <limits.h>

#include "harness/lab/addresses.h"
#include "harness/target/adapter.h"
#include "harness/target/layers.h"
#include "harness/terms/allow.h"
#include "harness/terms/limits.h"
#include "harness/terms/policy.h"
#include "reports/model/dossier.h"

#define TARGET_FORMAT 1
#define TARGET_MAX_SIZE (1 << 20)
#define TARGET_MAX_NAME 200
#define TARGET_MAX_EXPOSED 32
#define TARGET_MAX_FILES 32 /* in one file */
#define TARGET_MAX_DIFFERENCES 16
#define TARGET_FIRST_USER 1000
#define TARGET_LAST_USER 60000
#define TARGET_COMMAND_MARK "{command}"

/* The lists are of templates, and belong to the target. Those that are optional may be NULL. */
struct target {
	struct jdoc doc; /* with the members that it inherits */
	struct layers layers;
	bool is_preset;
	char dir[PATH_MAX]; /* of the file, with no link in it; empty for a preset */
	const char *name;
	const struct adapter *adapter;
	int level;
	uid_t user; /* that its commands start as, whose group has the same number; 0 is root */
	unsigned offered;          /* a bit for each profile */
	bool offline_may_be_wider; /* its allowlist profile has a firewall that the other lacks */

	const json_t *version;
	const json_t *start;
	const json_t *ready;
	const char *image; /* a path, or with ABILITY_IMAGE_NAME a name */

	json_t *commands; /* a list of the others that its adapter runs; the first is the main one
	                   */
	int port;         /* where it listens on the decoy host's loopback, or 0 */
	void *own;        /* its adapter's */

	struct allow_list allow;
	struct policy policy;
	struct limits limits;
	struct addresses addresses;
};

static inline bool target_can(const struct target *target, enum ability ability)
{
	return target->adapter->abilities & ability;
}

/* A new object, with each placeholder that a target file may use as a key. */
json_t *target_placeholders(void);

enum command_role {
	COMMAND_ALONE,
	COMMAND_OF_AGENT,   /* it has a {model}, and may have a {workspace} and {options} */
	COMMAND_OF_PROFILE, /* likewise, with a {command} in the place of the model */
};

/* Checks a list of templates. */
int target_read_command(struct jnode node, enum command_role role, const json_t **out,
                        struct error *err);

void target_free(struct target *target);

/* A new list with the placeholders filled and `command` in place of {command}. NULL on failure. */
json_t *target_fill(const json_t *templates, const json_t *names, const json_t *command);
