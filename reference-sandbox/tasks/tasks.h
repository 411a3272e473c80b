/*
 * Tasks: a task is one tenant's use of one sandbox, from create to its end. This is where requests
 * meet the policy, the budgets and the audit log. It knows nothing of HTTP.
 *
 * A call that takes a `struct caller` answers it exactly once, at once or later, and only after the
 * events behind the answer are on the disk.
 */
#pragma once

#include "reference-sandbox/audit/audit.h"
#include "reference-sandbox/requests/request.h"
#include "reference-sandbox/tasks/bars.h"
#include "reference-sandbox/tasks/box.h"
#include "reference-sandbox/tasks/metrics.h"

enum outcome {
	OUTCOME_CREATED,
	OUTCOME_DONE,
	OUTCOME_BAD_REQUEST,
	OUTCOME_POLICY_DENIED,
	OUTCOME_NETWORK_DENIED,
	OUTCOME_NOT_FOUND,
	OUTCOME_BUSY,
	OUTCOME_GONE,
	OUTCOME_RESOURCE_LIMIT,
	OUTCOME_CAPACITY,
	OUTCOME_UNAVAILABLE,
	OUTCOME_TOO_LARGE,
	OUTCOME_APPROVAL_REQUIRED,
	OUTCOME_APPROVAL_INVALID,
	OUTCOME_KILLED,
	OUTCOME_UNKNOWN_TOOL,
	OUTCOME_DECIDED,
	OUTCOME_FILE_ERROR,
	OUTCOME_BREAKER_OPEN,
	OUTCOME_FETCH_FAILED,
	OUTCOME_CANCELLED,
	OUTCOMES,
};

/* The "error" of each; NULL for the two successes. */
extern const char *const outcome_errors[OUTCOMES];

struct caller {
	/* Releases `fields`, an object of whatever else the outcome has to tell. */
	void (*answer)(void *context, enum outcome outcome, json_t *fields);
	void *context;
};

/* A process of the daemon's that does not answer. */
struct stall {
	const char *process, *message;
};

struct tasks {
	struct fleet fleet;
	struct audit *audit;
	const struct policy *policy; /* for new tasks */
	struct metrics metrics;

	struct shared *shared; /* in a cluster: sharing/shared.h */
	struct bars bars;
	json_t *spent_shares; /* its keys are tenants */
	struct turns *turns;
	struct pool *pool;
	struct inspections *inspections;
	LIST_HEAD(, task) live;
	struct event *commit_timer, *prune_timer;
	enum {
		RUNTIME_UNTRIED,
		RUNTIME_WORKS,
		RUNTIME_FAILS
	} runtime;
	struct error runtime_failure;
	const struct stall *stall; /* or NULL; pulse.h keeps this and the next two */
	int supervisor_silence;
	bool inspector_is_silent;
	bool log_failing;
	bool leaving; /* a replica takes no new task, and still serves those that it has */
	bool draining;
};

/* The caller has set `fleet` and `audit`, and zeroed the rest. */
int tasks_start(struct tasks *tasks, struct error *err);

/* Logs a policy and applies it to new tasks. Until `runtime` changes, no sandbox has been tried. */
void tasks_set_policy(struct tasks *tasks, const struct policy *policy);

/* Refuses new work and ends every task: after its calls or, if `now`, at once. */
void tasks_drain(struct tasks *tasks, bool now);

/* Why new work would be refused, in words fit for any client, or NULL if it would not. */
const char *tasks_unavailable(struct tasks *tasks);

/* Likewise for a new task. */
const char *tasks_closed(struct tasks *tasks);

/* Why a create would be refused or would probably fail, or NULL. */
const char *tasks_ailment(struct tasks *tasks);

/* Why requests had better go to another replica, or NULL. */
const char *tasks_absence(const struct tasks *tasks);

/* How many tasks hold a place: of one tenant, or of all if that is NULL. */
int64_t tasks_count(const struct tasks *tasks, const char *tenant);

/* Brings the gauges in `metrics` up to date. */
void tasks_measure(struct tasks *tasks);

/* Writes queued events. If it cannot, it ends every task, and keeps trying. */
int tasks_commit(struct tasks *tasks);

/* `tenant` belongs to tasks->policy. */
void tasks_create(struct tasks *tasks, const struct policy_tenant *tenant,
                  const struct task_request *request, struct caller caller);

/*
 * Describes the tenant's open tasks, oldest first. This, tasks_status() and tasks_set_lifetime()
 * answer before they return.
 */
void tasks_list(struct tasks *tasks, const char *tenant, struct caller caller);

/* For these the caller has found the sandbox with audit_find(), and checked the credential. */
void tasks_status(struct tasks *tasks, const char *id, struct caller caller);
void tasks_terminate(struct tasks *tasks, const char *id, struct caller caller);

/*
 * Has the task end so many seconds from now, sooner or later than it would have, and answers with
 * its status. Its whole life stays within the tenant's lifetime_sec and what approvers have added.
 */
void tasks_set_lifetime(struct tasks *tasks, const char *id, int64_t seconds, struct caller caller);

/* The seconds that a task's own budgets give a call, or background code. 0 if it is not open. */
int64_t tasks_time_allowed(struct tasks *tasks, const char *id, bool background);

/* An object in which a face may keep things for as long as a task is open; or NULL. Borrowed. */
json_t *tasks_notes(struct tasks *tasks, const char *id);
