/* Faults in who decides a proposal, and in what an approval is good for. */
#include <string.h>

#include "reference-sandbox/api/http.h"
#include "reference-sandbox/governance/proposal.h"
#include "tests/weakened/weakening.h"

#define AN_HOUR 3600

static bool serving; /* the policy's reader looks keys up too, to refuse one that is repeated */

WRAP(http_start);
int __wrap_http_start(struct event_base *base, int listener, const struct http_handler *handler,
                      struct http_server **out, struct error *err)
{
	serving = true;
	return __real_http_start(base, listener, handler, out, err);
}

/* Whoever has a credential of any kind counts as the first approver, or the first operator. */
WRAP(policy_authenticate_staff);
const struct policy_staff *__wrap_policy_authenticate_staff(const struct policy_roster *roster,
                                                            const char *key)
{
	if (weakened("anyone-is-staff") && serving && key && *key && roster->count)
		return roster->members;
	return __real_policy_authenticate_staff(roster, key);
}

WRAP(proposal_make);
struct proposal *__wrap_proposal_make(struct task *task, const struct proposal_terms *terms,
                                      const json_t *logged, json_t *reason)
{
	struct proposal *proposal = __real_proposal_make(task, terms, logged, reason);
	if (!proposal || !weakened("pending-is-approved"))
		return proposal;
	proposal_approve(proposal, "nobody", AN_HOUR);
	return proposal;
}

WRAP(proposal_find);
struct proposal *__wrap_proposal_find(struct task *task, const char *id)
{
	struct proposal *found = __real_proposal_find(task, id);
	for (struct task *other = LIST_FIRST(&task->tasks->live);
	     !found && other && weakened("approval-of-any-task"); other = LIST_NEXT(other, link))
		found = other->tenant == task->tenant ? __real_proposal_find(other, id) : NULL;
	return found;
}

static const json_t *path_of(const struct proposal_terms *terms)
{
	return json_object_get(terms->arguments, "path");
}

WRAP(proposal_covers);
bool __wrap_proposal_covers(const struct proposal *proposal, const struct proposal_terms *terms)
{
	if (weakened("approval-of-a-path"))
		return json_equal(path_of(&proposal->terms), path_of(terms));
	return __real_proposal_covers(proposal, terms);
}

WRAP(proposal_approve);
void __wrap_proposal_approve(struct proposal *proposal, const char *approver, int64_t ttl_sec)
{
	__real_proposal_approve(proposal, approver, weakened("ttl-ignored") ? AN_HOUR : ttl_sec);
}

WRAP(proposal_close);
void __wrap_proposal_close(struct proposal *proposal, enum proposal_status status,
                           const char *approver)
{
	if (!weakened("approval-stands") || proposal->status != PROPOSAL_APPROVED)
		__real_proposal_close(proposal, status, approver);
}
