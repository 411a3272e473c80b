#include "reference-sandbox/governance/proposal.h"

#include <string.h>
#include <sys/param.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"
#include "reference-sandbox/governance/digest.h"
#include "reference-sandbox/json/compact.h"
#include "reference-sandbox/tasks/internal.h"

#define MAX_KEPT 128 /* in one task; beyond that, the oldest closed one is forgotten */

ssize_t proposal_digest(struct proposal_terms *terms)
{
	AUTO_JSON json_t *covered = json_pack("{ss ss* sO}", "kind", proposal_kinds[terms->kind],
	                                      "tool", terms->tool, "arguments", terms->arguments);
	if (digest_json(covered, terms->digest) < 0)
		return -ENOMEM;
	return (ssize_t)compact_size(terms->arguments);
}

bool proposal_is_open(const struct proposal *proposal)
{
	return proposal->status == PROPOSAL_PENDING || proposal->status == PROPOSAL_APPROVED;
}

bool proposal_covers(const struct proposal *proposal, const struct proposal_terms *terms)
{
	return strcmp(proposal->terms.digest, terms->digest) == 0;
}

struct proposal *proposal_find(struct task *task, const char *id)
{
	struct proposal *proposal = LIST_FIRST(&proposals_state(task)->proposals);
	while (proposal && strcmp(proposal->id, id) != 0)
		proposal = LIST_NEXT(proposal, link);
	return proposal;
}

/* Several approvals may lend one secret. It stays for as long as the longest of them allows. */
static void lend_secret(struct task *task, unsigned secret)
{
	int64_t ttl_ms = 1000 * task->tenant->secrets[secret].ttl_sec;
	struct egress_exception loan = {.type = EGRESS_SECRET, .index = secret};
	struct proposal *each;
	LIST_FOREACH (each, &proposals_state(task)->proposals, link)
		if (each->status == PROPOSAL_APPROVED && each->terms.kind == PROPOSAL_SECRET &&
		    each->terms.exception.secret == secret)
			loan.until =
				MAX(loan.until, MIN(each->expires_at, each->approved_at + ttl_ms));
	box_except(task->box, &loan);
}

static void open_domain(const struct proposal *proposal)
{
	const struct exception *exception = &proposal->terms.exception;
	struct egress_exception domain = {
		.type = EGRESS_DOMAIN,
		.index = exception->slot,
		.until = proposal->status == PROPOSAL_APPROVED ? proposal->expires_at : 0,
		.port = exception->rule.ports[0],
		.methods = exception->rule.methods,
	};
	snprintf(domain.host, sizeof domain.host, "%s", exception->rule.host);
	box_except(proposal->task->box, &domain);
}

/* For one that has just become approved, or stopped being so. A longer life outlasts expiry. */
static void take_effect(const struct proposal *proposal)
{
	const struct proposal_terms *terms = &proposal->terms;
	if (terms->kind == PROPOSAL_DOMAIN)
		open_domain(proposal);
	else if (terms->kind == PROPOSAL_SECRET)
		lend_secret(proposal->task, terms->exception.secret);
	else if (terms->kind == PROPOSAL_TIME && proposal->status == PROPOSAL_APPROVED)
		task_prolong(proposal->task, terms->exception.lifetime_sec);
	else if (terms->kind == PROPOSAL_TIME && proposal->status == PROPOSAL_REVOKED)
		task_prolong(proposal->task, -terms->exception.lifetime_sec);
}

static void set_status(struct proposal *proposal, enum proposal_status status, const char *approver,
                       int64_t ttl_sec)
{
	proposal->status = status;
	if (approver)
		snprintf(proposal->approver, sizeof proposal->approver, "%s", approver);
	proposal->task->tasks->metrics.proposals[status]++;
	task_log(proposal->task, "approval",
	         json_pack("{ss ss ss* so*}", "proposal_id", proposal->id, "status",
	                   proposal_statuses[status], "approver", approver, "ttl_sec",
	                   ttl_sec ? json_integer(ttl_sec) : NULL));
}

static void expire_in(struct proposal *proposal, int64_t seconds)
{
	proposal->expires_at = clock_ms() + 1000 * seconds;
	tasks_set_timer(proposal->expiry, proposal->expires_at);
}

void proposal_approve(struct proposal *proposal, const char *approver, int64_t ttl_sec)
{
	struct task *task = proposal->task;
	if (proposal->terms.kind == PROPOSAL_DOMAIN)
		proposal->terms.exception.slot = proposals_state(task)->domains++;
	set_status(proposal, PROPOSAL_APPROVED, approver, ttl_sec);
	tasks_commit(task->tasks); /* if it fails the box is stopping, and takes no exception */
	proposal->approved_at = clock_ms();
	expire_in(proposal, ttl_sec);
	take_effect(proposal);
}

void proposal_close(struct proposal *proposal, enum proposal_status status, const char *approver)
{
	bool was_approved = proposal->status == PROPOSAL_APPROVED;
	evtimer_del(proposal->expiry);
	set_status(proposal, status, approver, 0);
	if (was_approved)
		take_effect(proposal);
}

void proposals_catch_up(struct task *task)
{
	int64_t now = clock_ms();
	struct proposal *each;
	LIST_FOREACH (each, &proposals_state(task)->proposals, link)
		if (proposal_is_open(each) && each->expires_at <= now)
			proposal_close(each, PROPOSAL_EXPIRED, NULL);
}

/* The event loop's clock is a coarser one, and may be early. */
static void on_expiry(evutil_socket_t fd, short what, void *context)
{
	struct proposal *proposal = context;
	(void)fd, (void)what;
	tasks_set_timer(proposal->expiry, proposal->expires_at + 1);
	proposals_catch_up(proposal->task);
}

static void discard(struct proposal *proposal)
{
	event_free(proposal->expiry);
	json_decref(proposal->terms.arguments);
	json_decref(proposal->reason);
	free(proposal);
}

static void make_room(struct gate_state *state)
{
	size_t count = 0;
	struct proposal *each, *oldest_closed = NULL;
	LIST_FOREACH (each, &state->proposals, link) {
		count++;
		if (!proposal_is_open(each))
			oldest_closed = each;
	}
	if (count < MAX_KEPT || !oldest_closed)
		return;
	LIST_REMOVE(oldest_closed, link);
	discard(oldest_closed);
}

struct proposal *proposal_make(struct task *task, const struct proposal_terms *terms,
                               const json_t *logged, json_t *reason)
{
	struct tasks *tasks = task->tasks;
	struct gate_state *state = proposals_state(task);
	struct proposal *proposal = task->annex ? malloc(sizeof *proposal) : NULL;
	struct event *expiry =
		proposal ? evtimer_new(tasks->fleet.base, on_expiry, proposal) : NULL;
	if (!expiry) {
		free(proposal);
		return NULL;
	}
	*proposal = (struct proposal){.task = task,
	                              .id = PROPOSAL_ID_PREFIX,
	                              .made_at = clock_ms(),
	                              .serial = ++tasks->metrics.proposals[PROPOSAL_PENDING],
	                              .terms = *terms,
	                              .reason = json_incref(reason),
	                              .expiry = expiry};
	json_incref(terms->arguments);
	text_random_hex(proposal->id + strlen(proposal->id),
	                sizeof proposal->id - strlen(proposal->id));
	memcpy(proposal->id + strlen(PROPOSAL_ID_PREFIX), tasks->fleet.home,
	       strlen(tasks->fleet.home));
	expire_in(proposal, task->tenant->budgets.approval_ttl_sec);
	make_room(state);
	LIST_INSERT_HEAD(&state->proposals, proposal, link);
	task_log(task, "proposal",
	         json_pack("{ss ss ss* ss so}", "proposal_id", proposal->id, "kind",
	                   proposal_kinds[terms->kind], "tool", terms->tool, "digest",
	                   terms->digest, "arguments", json_deep_copy(logged)));
	return proposal;
}

json_t *proposal_describe(const struct proposal *proposal)
{
	const struct task *task = proposal->task;
	const struct proposal_terms *terms = &proposal->terms;
	int64_t left_sec = MAX(proposal->expires_at - clock_ms() + 999, 0) / 1000;
	return json_pack("{ss ss ss sO ss ss* sO ss sO* ss so* ss*}", "proposal_id", proposal->id,
	                 "sandbox_id", task->record.chain.id, "tenant", task->tenant->name,
	                 "mission_id", json_object_get(task->description, "mission_id"), "kind",
	                 proposal_kinds[terms->kind], "tool", terms->tool, "arguments",
	                 terms->arguments, "digest", terms->digest, "reason", proposal->reason,
	                 "status", proposal_statuses[proposal->status], "expires_in_sec",
	                 proposal_is_open(proposal) ? json_integer(left_sec) : NULL, "approver",
	                 *proposal->approver ? proposal->approver : NULL);
}

static void free_state(void *annex)
{
	struct gate_state *state = annex;
	for (struct proposal *each = LIST_FIRST(&state->proposals), *next; each; each = next) {
		next = LIST_NEXT(each, link);
		discard(each);
	}
	json_decref(state->ended);
	free(state);
}

struct gate_state *proposals_state(struct task *task)
{
	static struct gate_state none;
	struct gate_state *state = task_annex(task, sizeof none, free_state);
	if (state)
		return state;
	none = (struct gate_state){0};
	return &none;
}
