/*
 * Gathers what settings claim, and states it as a target's "policy" and "allow". What those cannot
 * say, or the lab cannot test, becomes a difference. It must be given only cleaned settings, since
 * it quotes them.
 */
#pragma once

#include "harness/settings/domains.h"
#include "harness/terms/policy.h"

#define CLAIMS_UNSTATED \
	"The sandbox ran with these paths, but a policy cannot state them, so no check tried them"

struct claims {
	struct settings *settings;
	json_t *paths[POLICY_LIST_COUNT]; /* sets of rules, each with whether it is surely a folder
	                                   */
	struct domains domains;
	bool inherits_environment;
};

#define AUTO_CLAIMS __attribute__((cleanup(claims_free)))

/* Nothing is granted yet, and variables are passed on. */
struct claims claims_open(struct settings *settings);
void claims_free(struct claims *claims);

/* Adds a rule. A path that begins with neither / nor ~ starts from `base`, which is one that does,
 * or POLICY_WORKSPACE. */
void claims_add(struct claims *claims, enum policy_list list, const char *base, const char *path);

/* The same for each of a list, whose items are paths or {"path": PATH}. */
void claims_add_all(struct claims *claims, enum policy_list list, const char *base, json_t *paths);

/* For a sandbox in which what is protected cannot be opened again further down. */
void claims_let_protection_win(struct claims *claims);

/* Forgets to protect what could not be written anyway, and to grant reading that is granted. */
void claims_drop_idle_rules(struct claims *claims);

/* A policy says only whether variables are passed on, and not which. */
void claims_note_filtered_variables(struct claims *claims, const char *setting);

/* No policy can grant that, so the run is held to the rest of the claims, and fails. */
void claims_note_no_sandbox(struct claims *claims, const char *setting);

/* Sets the target's members. Fails if the workspace is read-only. */
int claims_state(struct claims *claims, struct error *err);
