/* One proposal's life: each change of status is logged, and put into effect. It ends with its task.
 */
#pragma once

#include <sys/queue.h>

#include "reference-sandbox/governance/exception.h"
#include "reference-sandbox/governance/state.h"

#define PROPOSAL_ID_PREFIX "prp_"
#define PROPOSAL_ID_SIZE (sizeof PROPOSAL_ID_PREFIX + 32)
#define PROPOSAL_MAX_OPEN 32 /* pending or approved, in one task */

/* What would be allowed. */
struct proposal_terms {
	enum proposal_kind kind;
	const char *tool;  /* static; NULL unless the gate made it */
	json_t *arguments; /* whole */
	struct exception exception;
	char digest[DIGEST_SIZE];
};

struct proposal {
	LIST_ENTRY(proposal) link;
	struct task *task;
	char id[PROPOSAL_ID_SIZE];
	uint64_t serial; /* in the order of making, over all tasks */
	struct proposal_terms terms;
	json_t *reason; /* or NULL */

	enum proposal_status status;
	int64_t made_at, approved_at, expires_at;
	struct event *expiry;
	char approver[POLICY_NAME_SIZE];
};

/* Sets the digest. Returns the size of the arguments as compact JSON, or -ENOMEM. */
ssize_t proposal_digest(struct proposal_terms *terms);

/* Logs a pending one, with `logged` for its arguments. Borrows all three. NULL for want of memory.
 */
struct proposal *proposal_make(struct task *task, const struct proposal_terms *terms,
                               const json_t *logged, json_t *reason);

/* Expires those that are due. Call it before looking at any status. */
void proposals_catch_up(struct task *task);

/* Among this task's only. */
struct proposal *proposal_find(struct task *task, const char *id);

bool proposal_is_open(const struct proposal *proposal);

/* Whether it is for exactly these terms. */
bool proposal_covers(const struct proposal *proposal, const struct proposal_terms *terms);

/* For one that is pending. The approval is on the disk before it has any effect. */
void proposal_approve(struct proposal *proposal, const char *approver, int64_t ttl_sec);

/* Ends one that is open, and its effect. `approver` is NULL unless one decided so. */
void proposal_close(struct proposal *proposal, enum proposal_status status, const char *approver);

json_t *proposal_describe(const struct proposal *proposal);

/* Made at its first use. For want of memory the task is ended, and this is an empty one. */
struct gate_state *proposals_state(struct task *task);
