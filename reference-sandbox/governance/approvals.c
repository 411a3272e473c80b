#include "reference-sandbox/governance/approvals.h"

#include <inttypes.h>
#include <sys/param.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "reference-sandbox/json/compact.h"
#include "reference-sandbox/tasks/share.h"

#define MAX_REASON 1024
#define MAX_ARGUMENT_BYTES (64 << 10) /* an approver must be able to read them */
#define MAX_LIST_BYTES (8 << 20)

static struct verdict no_more_domains(void)
{
	return verdict_of(OUTCOME_POLICY_DENIED, "the task has had all the domains that it may");
}

static bool lacks_slot(struct task *task, enum proposal_kind kind)
{
	return kind == PROPOSAL_DOMAIN && proposals_state(task)->domains >= EGRESS_MAX_DOMAINS;
}

/* Finds the open proposal that has these terms, or makes one. */
static struct verdict propose(struct task *task, const struct proposal_terms *terms,
                              const json_t *logged, json_t *reason, struct proposal **out)
{
	size_t open = 0;
	int64_t first_expiry = INT64_MAX;
	struct proposal *each;
	LIST_FOREACH (each, &proposals_state(task)->proposals, link) {
		if (!proposal_is_open(each))
			continue;
		/* An approved call has yet to be made, but an approved exception may be renewed. */
		if (proposal_covers(each, terms) &&
		    (each->status == PROPOSAL_PENDING || terms->tool)) {
			*out = each;
			return VERDICT_ALLOW;
		}
		open++;
		first_expiry = MIN(first_expiry, each->expires_at);
	}
	if (open >= PROPOSAL_MAX_OPEN)
		return (struct verdict){
			OUTCOME_CAPACITY,
			json_pack("{ss sI}", "message", "the task has too many open proposals",
		                  "retry_after",
		                  (json_int_t)MAX((first_expiry - clock_ms() + 999) / 1000, 1))};
	if (lacks_slot(task, terms->kind))
		return no_more_domains();
	*out = proposal_make(task, terms, logged, reason);
	return *out ? VERDICT_ALLOW : verdict_of(OUTCOME_UNAVAILABLE, "out of memory");
}

static int read_proposal(const struct task *task, struct jnode root, struct proposal_terms *terms,
                         struct error *err)
{
	static const char *const keys[] = {"execution_token", "kind", "arguments", "reason", NULL};
	struct jnode reason = jnode_get(root, "reason");
	const char *text;
	int kind;
	TRY(jnode_object(root, keys, err));
	TRY(jnode_choice(jnode_get(root, "kind"), proposal_kinds, &kind, err));
	if (reason.value)
		TRY(jnode_text(reason, MAX_REASON, &text, err));
	terms->kind = kind;
	TRY(exception_read(kind, jnode_get(root, "arguments"), task->tenant, &terms->exception,
	                   &terms->arguments, err));
	return proposal_digest(terms) < 0 ? fail(err, ENOMEM, "out of memory") : 0;
}

/* Without its arguments: what was sent in place of a secret's name may be a secret. */
static void note_refusal(struct task *task, enum proposal_kind kind, struct verdict verdict)
{
	bool is_full = verdict.outcome == OUTCOME_CAPACITY;
	task->tasks->metrics.denials[is_full ? DENIAL_CAPACITY : DENIAL_POLICY]++;
	task_log(task, "proposal_deny",
	         json_pack("{ss ss}", "kind", proposal_kinds[kind], "error",
	                   outcome_errors[verdict.outcome]));
}

void approvals_propose(struct tasks *tasks, const char *id, const struct jdoc *body,
                       struct caller caller)
{
	struct task *task = tasks_find_living(tasks, id, caller);
	if (!task || !share_admits(tasks, task->tenant->name, caller))
		return;
	struct error err;
	struct proposal_terms terms = {0};
	struct proposal *proposal = NULL;
	proposals_catch_up(task);
	int rc = read_proposal(task, jdoc_root(body), &terms, &err);
	struct verdict verdict =
		rc < 0 ? verdict_of(rc == -EACCES ? OUTCOME_POLICY_DENIED : OUTCOME_BAD_REQUEST,
	                            err.text)
		       : propose(task, &terms, terms.arguments,
	                         json_object_get(body->root, "reason"), &proposal);
	json_decref(terms.arguments);
	if (proposal)
		verdict = (struct verdict){OUTCOME_CREATED, proposal_describe(proposal)};
	else if (verdict.outcome == OUTCOME_POLICY_DENIED || verdict.outcome == OUTCOME_CAPACITY)
		note_refusal(task, terms.kind, verdict);
	tasks_answer(tasks, caller, verdict.outcome, verdict.fields);
}

static struct verdict await_approval(const struct proposal *proposal)
{
	const char *message =
		proposal->status == PROPOSAL_APPROVED
			? "this call has been approved: repeat it with approval_id"
			: "this call needs an approval: once it has one, repeat it with approval_id";
	return (struct verdict){
		OUTCOME_APPROVAL_REQUIRED,
		json_pack("{ss ss}", "proposal_id", proposal->id, "message", message)};
}

struct verdict approvals_redeem(struct task *task, struct passage *passage, enum proposal_kind kind,
                                const char *approval_id)
{
	const struct action *action = &passage->action;
	struct proposal_terms terms = {
		.kind = kind, .tool = action->name, .arguments = action->whole};
	ssize_t bytes = proposal_digest(&terms);
	if (bytes < 0)
		return verdict_of(OUTCOME_UNAVAILABLE, "out of memory");
	proposals_catch_up(task);
	struct proposal *proposal = approval_id ? proposal_find(task, approval_id) : NULL;
	if (!approval_id && bytes > MAX_ARGUMENT_BYTES)
		return verdict_of(OUTCOME_TOO_LARGE,
		                  "this call needs an approval, and is too large to be proposed");
	if (!approval_id) {
		struct verdict verdict = propose(task, &terms, action->logged, NULL, &proposal);
		return proposal ? await_approval(proposal) : verdict;
	}

	/* One answer for every fault, so that it tells nothing of another task's proposals. */
	if (!proposal || !proposal_is_open(proposal) || !proposal_covers(proposal, &terms))
		return verdict_of(OUTCOME_APPROVAL_INVALID,
		                  "approval_id names no approval that holds for this call");
	if (proposal->status != PROPOSAL_APPROVED)
		return await_approval(proposal);
	proposal_close(proposal, PROPOSAL_USED, NULL);
	snprintf(passage->approval_id, sizeof passage->approval_id, "%s", proposal->id);
	return VERDICT_ALLOW;
}

int64_t approvals_timeout_sec(struct task *task)
{
	int64_t timeout_sec = task->timeout_sec;
	struct proposal *each;
	proposals_catch_up(task);
	LIST_FOREACH (each, &proposals_state(task)->proposals, link)
		if (each->status == PROPOSAL_APPROVED)
			timeout_sec = MAX(timeout_sec, each->terms.exception.timeout_sec);
	return timeout_sec;
}

void approvals_list_own(struct tasks *tasks, const char *id, struct caller caller)
{
	struct task *task = tasks_find_living(tasks, id, caller);
	if (!task)
		return;
	int rc = 0;
	AUTO_JSON json_t *list = json_array();
	struct proposal *each;
	proposals_catch_up(task);
	LIST_FOREACH (each, &proposals_state(task)->proposals, link)
		rc |= json_array_insert_new(list, 0, proposal_describe(each));
	tasks_answer(tasks, caller, OUTCOME_DONE,
	             rc < 0 ? NULL : json_pack("{sO}", "proposals", list));
}

/* Whether an approver may decide this task's proposals, which are then brought up to date. */
static bool take_up(struct task *task, const struct policy_staff *approver)
{
	if (!task->open || task->box->stopping ||
	    !policy_list_allows(&approver->tenants, task->tenant->name))
		return false;
	proposals_catch_up(task);
	return true;
}

static int by_age(const void *left, const void *right)
{
	const struct proposal *a = *(const struct proposal *const *)left;
	const struct proposal *b = *(const struct proposal *const *)right;
	return (a->serial > b->serial) - (a->serial < b->serial);
}

static json_t *describe_oldest(struct proposal **proposals, size_t count)
{
	AUTO_JSON json_t *list = json_array();
	size_t kept = 0;
	if (count)
		qsort(proposals, count, sizeof(struct proposal *), by_age);
	for (size_t bytes = 0; kept < count && bytes < MAX_LIST_BYTES; kept++) {
		if (json_array_append_new(list, proposal_describe(proposals[kept])) < 0)
			return NULL;
		bytes += compact_size(json_array_get(list, kept));
	}
	return json_pack("{sO so*}", "proposals", list, "truncated",
	                 kept < count ? json_true() : NULL);
}

void approvals_list(struct tasks *tasks, const struct policy_staff *approver, struct caller caller)
{
	AUTO_BUF struct buf open = BUF_INIT(SIZE_MAX / 2);
	struct task *task;
	struct proposal *each;
	LIST_FOREACH (task, &tasks->live, link) {
		if (!take_up(task, approver))
			continue;
		LIST_FOREACH (each, &proposals_state(task)->proposals, link)
			if (proposal_is_open(each))
				buf_append(&open, &each, sizeof(struct proposal *));
	}
	tasks_answer(tasks, caller, OUTCOME_DONE,
	             open.overflowed ? NULL
	                             : describe_oldest((struct proposal **)open.data,
	                                               open.len / sizeof(struct proposal *)));
}

/* Answers the caller if there is none. */
static struct proposal *find(struct tasks *tasks, const struct policy_staff *approver,
                             const char *id, struct caller caller)
{
	struct task *task;
	LIST_FOREACH (task, &tasks->live, link) {
		struct proposal *proposal = proposal_find(task, id);
		if (proposal && take_up(task, approver))
			return proposal;
	}
	tasks_refuse(tasks, caller, OUTCOME_NOT_FOUND, "there is no such proposal");
	return NULL;
}

static void answer(const struct proposal *proposal, struct verdict verdict, struct caller caller)
{
	tasks_answer(proposal->task->tasks, caller, verdict.outcome,
	             verdict.outcome == OUTCOME_DONE ? proposal_describe(proposal)
	                                             : verdict.fields);
}

static struct verdict too_late(const struct proposal *proposal)
{
	return (struct verdict){OUTCOME_DECIDED,
	                        json_pack("{so}", "message",
	                                  json_sprintf("the proposal is already %s",
	                                               proposal_statuses[proposal->status]))};
}

void approvals_show(struct tasks *tasks, const struct policy_staff *approver, const char *id,
                    struct caller caller)
{
	const struct proposal *proposal = find(tasks, approver, id, caller);
	if (proposal)
		answer(proposal, VERDICT_ALLOW, caller);
}

static struct verdict approve(struct proposal *proposal, const char *approver, int64_t ttl_sec)
{
	struct error err;
	int64_t most = proposal->task->tenant->budgets.approval_ttl_sec;
	if (proposal->status != PROPOSAL_PENDING)
		return too_late(proposal);
	if (lacks_slot(proposal->task, proposal->terms.kind))
		return no_more_domains();
	if (ttl_sec > most) {
		error_format(&err, "ttl_sec: the policy allows at most %" PRId64, most);
		return verdict_of(OUTCOME_POLICY_DENIED, err.text);
	}
	proposal_approve(proposal, approver, ttl_sec ? ttl_sec : most);
	budget_note_progress(&proposal->task->budget);
	return VERDICT_ALLOW;
}

void approvals_approve(struct tasks *tasks, const struct policy_staff *approver, const char *id,
                       int64_t ttl_sec, struct caller caller)
{
	struct proposal *proposal = find(tasks, approver, id, caller);
	if (proposal)
		answer(proposal, approve(proposal, approver->name, ttl_sec), caller);
}

void approvals_deny(struct tasks *tasks, const struct policy_staff *approver, const char *id,
                    struct caller caller)
{
	struct proposal *proposal = find(tasks, approver, id, caller);
	if (!proposal)
		return;
	bool was_open = proposal_is_open(proposal);
	if (was_open)
		proposal_close(proposal,
		               proposal->status == PROPOSAL_PENDING ? PROPOSAL_DENIED
		                                                    : PROPOSAL_REVOKED,
		               approver->name);
	answer(proposal, was_open ? VERDICT_ALLOW : too_late(proposal), caller);
}
