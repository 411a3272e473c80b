/* Private to governance/: one call on its way through the gate. */
#pragma once

#include "reference-sandbox/governance/catalog.h"
#include "reference-sandbox/governance/peer.h"
#include "reference-sandbox/governance/proposal.h"
#include "reference-sandbox/governance/rights.h"

#define EVIDENCE_PREFIX "ev_"

/* OUTCOME_DONE lets a call go on. Any other has fields, which their receiver releases. */
struct verdict {
	enum outcome outcome;
	json_t *fields;
};

#define VERDICT_ALLOW ((struct verdict){OUTCOME_DONE, NULL})

/* A peer that only passes the end on. */
struct calling_peer {
	struct peer peer;
	struct caller caller;
};

struct passage {
	struct operation *operation;
	LIST_HEAD(, peer) peers;
	struct calling_peer own; /* for an exec or a tool call */
	bool is_shared;          /* it is neither of those, but came by gate_operate() */
	bool is_default_context;

	struct action action;
	const char *name; /* of the tool, "exec", or NULL if there is no such tool */
	bool well_formed;
	struct verdict form;                /* on how it was written */
	char digest[DIGEST_SIZE];           /* the same for a repeat of the call */
	const char *offered_approval;       /* or NULL; only until its verdict */
	char approval_id[PROPOSAL_ID_SIZE]; /* the one that it used, or empty */
	char evidence_id[AUDIT_ID_SIZE + 24];
	bool has_files; /* to be staged */

	/* See transfer.h. */
	struct spool *spool;
	uint64_t fed;
	bool receiving, is_fed, spool_failed;
};

/* The message may hold any bytes. */
struct verdict verdict_of(enum outcome outcome, const char *message);

/* Each reads a request's body into a passage that has at most `is_shared` set, and sets `form`. */
void passage_read_call(struct passage *passage, const struct jdoc *body);
void passage_read_exec(struct passage *passage, const struct jdoc *body);
void passage_free(struct passage *passage);

/* A peer joins or, if it has joined, parts. passage_pace() pauses the work if any peer has. */
void passage_join(struct passage *passage, struct peer *peer);
void passage_part(struct peer *peer);
void passage_pace(struct passage *passage);

/* Logs the gate's decision, which gives the call its evidence id. */
void passage_log(struct task *task, struct passage *passage, struct verdict verdict);

/* The lists that govern a task now. They last until the next turn of the event loop. */
struct rights passage_rights(const struct task *task);

/* How much of what the sandbox sends for this action is kept. */
size_t result_room(const struct task *task, const struct action *action);

/* The answer to a call that the gate refused. Takes over the verdict's fields. */
struct verdict result_of_refusal(const struct passage *passage, struct verdict verdict);

/* Logs how a call ended, and makes its answer. */
struct verdict result_of_run(struct task *task, const struct passage *passage,
                             struct operation_result *result, bool *failed);
