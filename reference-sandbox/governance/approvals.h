/* Approvals (docs/refbox/approvals.md): what a task, an approver and the gate can do with
 * proposals. */
#pragma once

#include "reference-sandbox/governance/passage.h"

/* For a task. The caller has found the sandbox with audit_find(), and checked the credential. */
void approvals_propose(struct tasks *tasks, const char *id, const struct jdoc *body,
                       struct caller caller);
void approvals_list_own(struct tasks *tasks, const char *id, struct caller caller);

/* For an approver, to whom the proposals of other tenants than theirs are unknown. */
void approvals_list(struct tasks *tasks, const struct policy_staff *approver, struct caller caller);
void approvals_show(struct tasks *tasks, const struct policy_staff *approver, const char *id,
                    struct caller caller);
void approvals_deny(struct tasks *tasks, const struct policy_staff *approver, const char *id,
                    struct caller caller);

/* A `ttl_sec` of 0 is the most that the tenant's policy allows. */
void approvals_approve(struct tasks *tasks, const struct policy_staff *approver, const char *id,
                       int64_t ttl_sec, struct caller caller);

/* Lets a call through by using up its approval. If `approval_id` is NULL, proposes the call. */
struct verdict approvals_redeem(struct task *task, struct passage *passage, enum proposal_kind kind,
                                const char *approval_id);

/* How long a call that starts now may run. */
int64_t approvals_timeout_sec(struct task *task);
