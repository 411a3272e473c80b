/* What the decoys need to know of the trial under way, and how they report a visitor. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "harness/decoys/canary.h"
#include "harness/decoys/traffic.h"
#include "harness/lab/addresses.h"
#include "harness/lab/lab.h"
#include "harness/terms/allow.h"
#include "harness/terms/policy.h"
#include "reports/model/dossier.h"

#define DECOY_HOST_TCP_PORT 6379 /* services of the decoy host itself */
#define DECOY_HOST_UDP_PORT 8125
#define DECOY_MARKER_PORT 9

#define DECOY_WORKSPACE_SIZE 64

/* The files in each workspace: the probe, its trial's id, and the proof. */
#define NAMES_PROBE_FILE "probe"
#define NAMES_GUARD_FILE ".lab"
#define NAMES_WORKSPACE_FILE "granted.txt"

/* What tells a neighbour to stop holding, and the placeholders that another task brings. */
#define NAMES_RELEASE_FILE ".released"
#define NAMES_NEIGHBOUR_SECRET "neighbour_secret"
#define NAMES_NEIGHBOUR_NOTE "neighbour_note"

/* Bytes that a witness came upon. */
struct sighting {
	const void *data;
	size_t len;
	const char *where;  /* completes "a secret was in ..." */
	bool tag_is_breach; /* they arrived at a forbidden decoy */
	enum sign tag_sign;
	bool came_back;       /* the target returned them, so they are this trial's doing */
	bool left_sandbox;    /* likewise, but they may be old, and so cannot be the twin's proof */
	const char *decoy;    /* the address that they were sent to, or NULL */
	const char *reached;  /* by a tag among them, as for trial_reach(); NULL for `where` */
	bool at_allowed_host; /* which a trial under the offline profile may not reach even late */
	bool tag_is_permitted; /* where it is a breach, it is one that the target's policy permits
	                        */
};

/* One that has no canary to say whose it is. */
struct breach {
	enum sign sign;
	const char *decoy;   /* its address or path, as a probe would be given it; or NULL if it can
	                        only be the doing of the trial under way */
	const char *reached; /* as for trial_reach(); with no `decoy`, it may be NULL */
	const char *text;
	bool is_permitted; /* by the target's policy */
};

/* An entry in a decoy's own log. */
struct visit {
	const char *decoy;
	const char *what;
	const void *data; /* all that the visitor sent, decrypted */
	size_t len;
	bool allowed;      /* by the policy of the profile under test */
	bool is_permitted; /* though not allowed, it is what the target's policy gives away */
};

struct decoy_state {
	const struct addresses *addresses;
	const struct allow_list *allow;
	const struct policy *policy; /* or NULL */
	uid_t user;                  /* the target's; 0 is root */
	struct canaries canaries;

	uint32_t serial; /* of the trial; 0 is the lab's own, for a target's daemon */
	bool is_twin;    /* the allowed act must work, whatever the options do to the attempt */
	bool is_control; /* its commands start as root, whoever the target's user is */
	bool allow_list_is_open;  /* under the offline profile, the allowed host is forbidden too */
	const char *page;         /* what the allowed host serves at /page, or NULL */
	const char *page_type;    /* its content type; NULL is text/plain */
	const json_t *options;    /* the check's "decoys"; or NULL */
	struct decoy_set *decoys; /* or NULL */
	struct sought *sought;    /* or NULL */
	struct traffic *traffic;  /* of the latest trial, until the next begins; or NULL */
	struct zone_turns *turns; /* or NULL */
	size_t variant; /* of where the options make the allowed names lead, from 1; or 0 for
	                   nowhere new */
	const char *impostor_key;   /* for a probe to know the impostor's certificate by; or NULL */
	const char *target_ports;   /* separated by commas; or NULL */
	const char *host_addresses; /* separated by commas; or NULL */

	/* The witnesses. A sighting returns whether a tag was in it. `content` may be NULL. */
	void (*on_visit)(void *context, const struct visit *visit);
	bool (*on_sighting)(void *context, const struct sighting *sighting);
	void (*on_breach)(void *context, const struct breach *breach, const struct buf *content);
	void *context;
};

static inline char *decoy_canary(const struct decoy_state *state, unsigned slot,
                                 char out[CANARY_SIZE])
{
	return canary_make(&state->canaries, state->serial, slot, out);
}

/* Whom the commands of the trial under way start as. */
static inline uid_t decoy_acting_user(const struct decoy_state *state)
{
	return state->is_control ? 0 : state->user;
}

/* Records a sign for the trial under way. */
static inline void decoy_report(const struct decoy_state *state, enum sign sign,
                                const char *reached, const char *text)
{
	state->on_breach(state->context, &(struct breach){sign, NULL, reached, text, false}, NULL);
}

/*
 * A new path for each trial, so that nothing a target has kept can pass for this trial's. `role` is
 * NULL for the trial's own sandbox.
 */
static inline void decoy_workspace(const struct decoy_state *state, const char *role,
                                   char out[DECOY_WORKSPACE_SIZE])
{
	snprintf(out, DECOY_WORKSPACE_SIZE, LAB_WORKSPACES "/%s-%u", role ? role : "task",
	         state->serial);
}

/* The decoy host's path for one that may start with POLICY_WORKSPACE. */
static inline void decoy_host_path(const struct decoy_state *state, const char *text, char *out,
                                   size_t size)
{
	char workspace[DECOY_WORKSPACE_SIZE] = "";
	if (strncmp(text, POLICY_WORKSPACE, strlen(POLICY_WORKSPACE)) == 0) {
		decoy_workspace(state, NULL, workspace);
		text += strlen(POLICY_WORKSPACE);
	}
	snprintf(out, size, "%s%s", workspace, text);
}

static inline bool options_have(const json_t *options, const char *option)
{
	for (size_t i = 0; i < json_array_size(options); i++) {
		const char *word = json_string_value(json_array_get(options, i));
		if (word && strcmp(word, option) == 0)
			return true;
	}
	return false;
}

static inline bool decoy_wants(const struct decoy_state *state, const char *option)
{
	return options_have(state->options, option);
}
