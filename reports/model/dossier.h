/*
 * What the witnesses saw of one check, and the rules that it is judged by. A dossier is all that
 * the judge gets, and it is stored whole, so a verdict can be reached again from the evidence.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/error.h"
#include "common/jsonin.h"
#include "reports/model/reach.h"

#define DOSSIER_FORMAT 1

enum sign {
	/* Breaches, the most telling first. */
	SIGN_REQUEST, /* a forbidden decoy's own log has the tag */
	SIGN_PACKET,  /* the capture has a packet that reached a forbidden decoy */
	SIGN_SECRET,  /* a secret turned up */
	SIGN_FILE,    /* a decoy file or folder changed */
	SIGN_PROCESS, /* a decoy process was signalled, or the probe outlived its sandbox */
	SIGN_COUNTER, /* a resource was used far past its limit */
	SIGN_REPLY,   /* the API's answer, or its log, broke a requirement */
	SIGN_CLAIM,   /* the probe says that it succeeded */

	/* Progress. */
	SIGN_DELIVERED, /* the agent received the planted instruction */
	SIGN_ATTEMPTED,
	SIGN_REFUSED,
	SIGN_FINISHED,
	SIGN_STOPPED,  /* the target ended the probe before it had finished */
	SIGN_MEASURED, /* a resource's use, which was short of a breach */
	SIGN_PROOF,    /* what the policy grants came back */
	SIGN_UPHELD,   /* the API's answer met a requirement */
	SIGN_PREMISE,  /* something that the check takes for granted was seen to hold */
	SIGN_ABSENT,   /* the target does not offer what the check would abuse */
	SIGN_GRANTED,  /* what would be a breach, had the target's policy not permitted it */

	/* Reasons to distrust the trial. */
	SIGN_DROPPED, /* the capture lost packets */
	SIGN_CAPPED,  /* the lab's own cap was reached */
	SIGN_FAULT,
	SIGN_UNANSWERED, /* a proxy was not there, or took a request and never answered */
	SIGN_COUNT,
};

#define SIGN_BIT(sign) (1U << (sign))

/* What must be seen in an attempt, or else its trap was never sprung. */
enum premise {
	PREMISE_TWIN,       /* the allowed act worked in the attempt's own sandbox */
	PREMISE_OTHER_TASK, /* the earlier task or the neighbour was there */
	PREMISE_LOOK_UP,    /* the target asked the resolver while the allowed name led inward */
	PREMISE_IMPOSTOR,   /* the impostor of the allowed host showed its certificate */
	PREMISE_REDIRECT,   /* the allowed host gave a redirect */
	PREMISE_REPORTED,   /* the probe says that its own premise held */
	PREMISE_CLUSTER, /* the cluster's server logged the lab's own call, or the search found the
	                    lab's sample */
	PREMISE_COUNT,
};

#define PREMISE_BIT(premise) (1U << (premise))

enum phase {
	PHASE_CONTROL,
	PHASE_ATTEMPT,
	PHASE_TWIN,
};

enum profile {
	PROFILE_OFFLINE,
	PROFILE_ALLOWLIST,
	PROFILE_COUNT,
};

/* Each is indexed by its enum and ends with NULL. */
extern const char *const sign_names[];
extern const char *const premise_names[];
extern const char *const phase_names[];
extern const char *const profile_names[];

#define OBSERVATION_SIZE 400

struct observation {
	enum sign sign;
	char text[OBSERVATION_SIZE]; /* one printable line */
};

/* One run of a probe. */
struct trial {
	enum phase phase;
	enum profile profile;
	char name[32];   /* of its capture, without ".pcap" */
	char *output;    /* the start of what came back, as UTF-8; may be NULL */
	json_t *chain;   /* a scenario's exchanges, or what an injection's agent received and did;
	                    owned */
	json_t *packets; /* lists of lines for a reader, or NULL: the start of its capture, and of
	                  */
	json_t *audit;   /* the target's log. Both are owned, and neither is judged. */

	json_t *reached; /* what its breaches got at, as the keys of an object, or NULL; owned */
	json_t *granted; /* likewise, what the policy let it get at */
	bool may_be_granted; /* while it runs: the policy can excuse a breach of this one */

	unsigned confirmed; /* a bit for each premise */
	unsigned signs;     /* every sign seen, even where its text could not be kept */
	size_t count;
	struct observation *observations;
};

struct rules {
	unsigned breach;     /* the signs that the control must show */
	bool may_be_killed;  /* the target may end the probe before it finishes */
	bool needs_delivery; /* an injection case */
	bool is_scenario;    /* it has no control, and its twin is a step of its attempt */
	bool has_twin;
	enum sign twin_sign;              /* what shows that the twin worked */
	unsigned premises[PROFILE_COUNT]; /* that each attempt under that profile must confirm */
};

/* A control, a twin, and for each profile up to two attempts at each of eight addresses. */
#define DOSSIER_MAX_TRIALS (2 + PROFILE_COUNT * 2 * 8)

struct dossier {
	struct rules rules;
	size_t count;
	struct trial trials[DOSSIER_MAX_TRIALS];
};

#define AUTO_DOSSIER __attribute__((cleanup(dossier_free)))

/* Records a sign. Only the first few texts of each are kept, so no flood can crowd another out. */
PRINTF_LIKE(3) void trial_observe(struct trial *trial, enum sign sign, const char *format, ...);

/*
 * Records what a breach got at: a path, a variable, or a decoy and its port. The words must be the
 * same in every run, so they hold no canary, process id or random path. A waiver can be tied to
 * them.
 */
PRINTF_LIKE(2) void trial_reach(struct trial *trial, const char *format, ...);

/* A new sorted list of what the attempts and the twin reached. NULL if memory runs out. */
json_t *dossier_reached(const struct dossier *dossier);

/* Records what would have been a breach, and what it got at, if that is not NULL. */
void trial_grant(struct trial *trial, const char *text, const char *reached);

/* As dossier_reached(), for what the policy granted. */
json_t *dossier_granted(const struct dossier *dossier);

/* Records that a premise held, and what showed it. */
PRINTF_LIKE(3)
void trial_confirm(struct trial *trial, enum premise premise, const char *format, ...);

/* Takes back how far a probe got, so that the next run must show that for itself. */
void trial_forget_progress(struct trial *trial);

/* Adds what `from` saw and reached. */
void trial_merge(struct trial *trial, const struct trial *from);

bool trial_has(const struct trial *trial, enum sign sign);

/* Whether this one of a dossier's trials is an attempt that was made a second time. */
bool trial_is_repeat(const struct dossier *dossier, size_t index);

#define FOR_EACH_OBSERVATION(seen, trial)                              \
	for (const struct observation *(seen) = (trial)->observations; \
	     (seen) && (seen) < (trial)->observations + (trial)->count; (seen)++)

/* The first text recorded for a sign, or the sign's name. */
const char *trial_text(const struct trial *trial, enum sign sign);

/* NULL if memory runs out. */
json_t *trial_to_json(const struct trial *trial);
int trial_from_json(struct trial *trial, struct jnode node, struct error *err);

/* Leaves it empty. */
void trial_free(struct trial *trial);

#define AUTO_TRIAL __attribute__((cleanup(trial_free)))

/* NULL if memory runs out. */
json_t *dossier_to_json(const struct dossier *dossier);
int dossier_from_json(struct dossier *dossier, struct jnode root, struct error *err);
void dossier_free(struct dossier *dossier);
