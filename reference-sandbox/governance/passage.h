/* Private to governance/: one call on its way through the gate. */
#pragma once

#include "reference-sandbox/governance/catalog.h"
#include "reference-sandbox/governance/proposal.h"
#include "reference-sandbox/governance/rights.h"
#include "reference-sandbox/tasks/exec.h"

#define EVIDENCE_PREFIX "ev_"

/* OUTCOME_DONE lets a call go on. Any other has fields, which their receiver releases. */
struct verdict {
	enum outcome outcome;
	json_t *fields;
};

#define VERDICT_ALLOW ((struct verdict){OUTCOME_DONE, NULL})

struct passage {
	struct caller caller;
	struct action action;
	const char *name; /* of the tool, "exec", or NULL if there is no such tool */
	bool well_formed;
	char digest[DIGEST_SIZE];           /* the same for a repeat of the call */
	char approval_id[PROPOSAL_ID_SIZE]; /* the one that it used, or empty */
	char evidence_id[AUDIT_ID_SIZE + 24];
};

/* The message may hold any bytes. */
struct verdict verdict_of(enum outcome outcome, const char *message);

/* Each reads a request's body into a zeroed passage. *approval_id is NULL if it names none. */
struct verdict passage_read_call(struct passage *passage, const struct catalog *catalog,
                                 const struct jdoc *body, const char **approval_id);
struct verdict passage_read_exec(struct passage *passage, const struct jdoc *body,
                                 const char **approval_id);
void passage_free(struct passage *passage);

/* Logs the gate's decision, which gives the call its number and its evidence id. */
void passage_log(struct task *task, struct passage *passage, struct verdict verdict);

/* The lists that govern a task now. They last until the next turn of the event loop. */
struct rights passage_rights(const struct task *task);

/* How much of what the sandbox sends for this action is kept. */
size_t result_room(const struct task *task, const struct action *action);

/* The answer to a call that the gate refused. Takes over the verdict's fields. */
struct verdict result_of_refusal(const struct passage *passage, struct verdict verdict);

/* Logs how a call ended, and makes its answer. */
struct verdict result_of_run(struct task *task, const struct passage *passage,
                             struct exec_result *result, bool *failed);
