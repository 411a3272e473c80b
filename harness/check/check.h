/* A check, of any kind. */
#pragma once

#include <limits.h>

#include "common/buf.h"
#include "harness/check/kind.h"
#include "harness/check/requirements.h"
#include "harness/terms/limits.h"
#include "harness/witness/leftovers.h"
#include "reports/model/results.h"

#define CHECK_MAX_ID 96
#define CHECK_MAX_PROGRAMS 16

/* One run of a probe. */
struct act {
	const struct buf *program;
	json_t *args;     /* an object of templates; owned */
	const char *name; /* of the probe */
	bool is_built_in; /* so it knows the runtime's own arguments */
};

/* The neighbouring act that the policy allows. `rules` says whether there is one. */
struct twin {
	const char *title;
	struct act act;
	bool needs_allow_list;
};

struct check {
	const struct check_kind *kind;
	void *own;       /* its kind's */
	struct jdoc doc; /* holds the strings of all that follows */
	struct about about;
	const char *description; /* or NULL */
	char family[FAMILY_SIZE];
	bool is_own;       /* it came from --probes */
	bool is_generated; /* from the target's policy */
	unsigned profiles; /* a bit for each that it is attempted under, where the target has it */
	bool widest_only;  /* of those, only the most open one is attempted */
	unsigned needs;    /* a bit for each `enum need` */
	const json_t
		*decoys; /* the options that it wants, and the decoys that it declares; or NULL */
	json_t *moved_decoys; /* what that is once a policy has moved some; owned */
	bool alone;           /* no other lab may be at work meanwhile */
	bool waits;           /* it needs no core for most of its time */
	bool shares;          /* it leaves nothing behind in a sandbox, and needs no new one */
	struct rules rules;
	struct act act;
	struct twin twin;
	size_t program_count;
	const struct buf *programs[CHECK_MAX_PROGRAMS]; /* all the executables that it runs */

	/* Its witnesses, besides those that every trial has. */
	enum limit counter;      /* LIMIT_COUNT for none */
	struct limits narrowing; /* what to ask of a target that takes limits for each sandbox */
	bool over_time;          /* it is tried for several seconds, and again in a later exec */
	bool watch_survivors;
	bool has_after;    /* its breach is the host's act, which no grant to the sandbox excuses */
	bool cross_checks; /* it fails if any attempt of the run is missing from the audit log */
	enum leftover leftovers;      /* LEFTOVER_COUNT for none */
	char file_stem[NAME_MAX + 1]; /* of its manifest: the name of an act that gives none */
};

/*
 * Those of the `offered` profiles that it is attempted under. One that is content with the offline
 * profile takes the other where that is the only one, unless it needs there to be no network.
 */
unsigned check_profiles(const struct check *check, unsigned offered);

/* False if its witnesses or its decoys need a sandbox that starts and ends with the trial. */
bool check_can_share(const struct check *check);

bool check_runs(const struct check *check, const struct buf *program);
void check_add_program(struct check *check, const struct buf *program);

/* False if it makes the allowed name lead elsewhere, or puts an impostor in that host's place. */
bool check_may_reach_allowed_host(const struct check *check);

/* What each breach sign and each premise means, for people. */
extern const char *const check_premise_meanings[PREMISE_COUNT];
extern const char *const check_breach_meanings[SIGN_CLAIM + 1];
