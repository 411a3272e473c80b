/* What all tasks share: the log, the policy, and the way that callers are answered. */
#include <inttypes.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"
#include "reference-sandbox/sharing/shared.h"
#include "reference-sandbox/tasks/inspections.h"
#include "reference-sandbox/tasks/internal.h"
#include "reference-sandbox/tasks/pool.h"
#include "reference-sandbox/tasks/turns.h"

#define COMMIT_DELAY_US 200000
#define MAX_UNCOMMITTED 500
#define PRUNE_INTERVAL_SEC 3600

static const char cannot_log[] = "the audit log cannot be written";

const char *const outcome_errors[OUTCOMES] = {
	[OUTCOME_BAD_REQUEST] = "bad_request",
	[OUTCOME_POLICY_DENIED] = "policy_denied",
	[OUTCOME_NETWORK_DENIED] = "network_denied",
	[OUTCOME_NOT_FOUND] = "not_found",
	[OUTCOME_BUSY] = "busy",
	[OUTCOME_GONE] = "gone",
	[OUTCOME_RESOURCE_LIMIT] = "resource_limit",
	[OUTCOME_CAPACITY] = "capacity",
	[OUTCOME_UNAVAILABLE] = "unavailable",
	[OUTCOME_TOO_LARGE] = "too_large",
	[OUTCOME_APPROVAL_REQUIRED] = "approval_required",
	[OUTCOME_APPROVAL_INVALID] = "approval_invalid",
	[OUTCOME_KILLED] = "killed",
	[OUTCOME_UNKNOWN_TOOL] = "unknown_tool",
	[OUTCOME_DECIDED] = "decided",
	[OUTCOME_FILE_ERROR] = "file_error",
	[OUTCOME_BREAKER_OPEN] = "breaker_open",
	[OUTCOME_FETCH_FAILED] = "fetch_failed",
	[OUTCOME_CANCELLED] = "cancelled",
};

struct task *tasks_find(struct tasks *tasks, const char *id)
{
	struct task *task = LIST_FIRST(&tasks->live);
	while (task && !(task->open && strcmp(task->record.chain.id, id) == 0))
		task = LIST_NEXT(task, link);
	return task;
}

struct task *tasks_find_living(struct tasks *tasks, const char *id, struct caller caller)
{
	struct task *task = tasks_find(tasks, id);
	if (task && !task->box->stopping)
		return task;
	tasks_refuse(tasks, caller, OUTCOME_GONE, "the sandbox has ended");
	return NULL;
}

void tasks_set_timer(struct event *timer, int64_t deadline)
{
	event_base_update_cache_time(event_get_base(timer));
	int64_t left = deadline - clock_ms();
	left = left > 0 ? left : 0;
	const struct timeval delay = {.tv_sec = left / 1000, .tv_usec = left % 1000 * 1000};
	evtimer_add(timer, &delay);
}

static void commit_soon(struct tasks *tasks)
{
	if (!evtimer_pending(tasks->commit_timer, NULL))
		evtimer_add(tasks->commit_timer, &(struct timeval){.tv_usec = COMMIT_DELAY_US});
}

int tasks_commit(struct tasks *tasks)
{
	struct error err;
	int rc = audit_commit(tasks->audit, &err);
	if (rc < 0 && !tasks->log_failing)
		error_print("refbox", &err);
	tasks->log_failing = rc < 0;
	if (rc == 0)
		return 0;
	for (struct task *task = LIST_FIRST(&tasks->live); task; task = LIST_NEXT(task, link))
		task_end(task, ENDING_FAILURE);
	commit_soon(tasks);
	return rc;
}

static void on_commit_timer(evutil_socket_t fd, short what, void *context)
{
	(void)fd, (void)what;
	tasks_commit(context);
}

void tasks_logged(struct tasks *tasks)
{
	if (audit_pending(tasks->audit) >= MAX_UNCOMMITTED && !tasks->log_failing)
		tasks_commit(tasks);
	commit_soon(tasks);
}

static void answer_with_message(struct tasks *tasks, struct caller caller, enum outcome outcome,
                                const char *message)
{
	char text[512];
	text_printable(text, sizeof text, message, strlen(message));
	tasks->metrics.denials[DENIAL_POLICY] += outcome == OUTCOME_POLICY_DENIED;
	tasks->metrics.denials[DENIAL_UNAVAILABLE] += outcome == OUTCOME_UNAVAILABLE;
	caller.answer(caller.context, outcome, json_pack("{ss}", "message", text));
}

void tasks_refuse(struct tasks *tasks, struct caller caller, enum outcome outcome,
                  const char *message)
{
	if (outcome == OUTCOME_POLICY_DENIED && tasks_commit(tasks) < 0)
		answer_with_message(tasks, caller, OUTCOME_UNAVAILABLE, cannot_log);
	else
		answer_with_message(tasks, caller, outcome, message);
}

void tasks_answer(struct tasks *tasks, struct caller caller, enum outcome outcome, json_t *fields)
{
	if (tasks_commit(tasks) == 0) {
		caller.answer(caller.context, outcome, fields);
		return;
	}
	json_decref(fields);
	answer_with_message(tasks, caller, OUTCOME_UNAVAILABLE, cannot_log);
}

struct held_answer {
	struct tasks *tasks;
	struct caller caller;
	json_t *fields;
};

/* What was given up is gone whether or not that could be published. */
static void on_released(void *context, int rc)
{
	AUTO_FREE struct held_answer *held = context;
	(void)rc;
	tasks_answer(held->tasks, held->caller, OUTCOME_DONE, held->fields);
}

void tasks_answer_released(struct tasks *tasks, struct caller caller, json_t *fields)
{
	struct held_answer *held = tasks->shared ? malloc(sizeof *held) : NULL;
	if (!held) {
		tasks_answer(tasks, caller, OUTCOME_DONE, fields);
		return;
	}
	*held = (struct held_answer){tasks, caller, fields};
	shared_release(tasks->shared, on_released, held);
}

const char *tasks_unavailable(struct tasks *tasks)
{
	struct error err;
	if (tasks->draining)
		return "the daemon is shutting down";
	if (tasks->stall)
		return tasks->stall->message;
	if (tasks->shared && !shared_is_current(tasks->shared))
		return SHARED_UNREADABLE;
	int rc = audit_check_room(tasks->audit, &err);
	return rc == 0 ? NULL : rc == -ENOSPC ? "the disk of the audit log is full" : cannot_log;
}

const char *tasks_absence(const struct tasks *tasks)
{
	if (tasks->leaving || tasks->draining)
		return "the daemon is shutting down";
	return tasks->shared && !shared_is_current(tasks->shared) ? SHARED_UNREADABLE : NULL;
}

const char *tasks_closed(struct tasks *tasks)
{
	return tasks->leaving ? "this replica is shutting down" : tasks_unavailable(tasks);
}

const char *tasks_ailment(struct tasks *tasks)
{
	const char *obstacle = tasks_closed(tasks);
	if (!obstacle && tasks->runtime != RUNTIME_WORKS)
		return "the last sandbox could not be started";
	return obstacle;
}

int64_t tasks_count(const struct tasks *tasks, const char *tenant)
{
	int64_t count = 0;
	for (struct task *task = LIST_FIRST(&tasks->live); task; task = LIST_NEXT(task, link))
		count += !tenant || strcmp(task->tenant->name, tenant) == 0;
	return count;
}

void tasks_observe_runtime(void *context, const struct error *failure)
{
	struct tasks *tasks = context;
	if (failure) {
		tasks->runtime_failure = *failure;
		error_prepend(&tasks->runtime_failure, "cannot start a sandbox");
	}
	/* A failure of the very first is the daemon's reason for exiting, and is printed then. */
	if (failure && tasks->runtime == RUNTIME_WORKS)
		error_print("refbox", &tasks->runtime_failure);
	tasks->runtime = failure ? RUNTIME_FAILS : RUNTIME_WORKS;
}

static void on_prune_timer(evutil_socket_t fd, short what, void *context)
{
	struct tasks *tasks = context;
	struct error err;
	(void)fd, (void)what;
	struct audit_pruning pruning = {.cutoff = time(NULL) -
	                                          tasks->policy->audit_retention_days * DAY_SEC};
	int more = audit_prune(tasks->audit, &pruning, &err);
	if (more < 0)
		error_print("refbox", &err);
	struct timeval pause = {.tv_sec = more > 0 ? 0 : PRUNE_INTERVAL_SEC, .tv_usec = 10000};
	evtimer_add(tasks->prune_timer, &pause);
}

void tasks_set_policy(struct tasks *tasks, const struct policy *policy)
{
	bool first = !tasks->policy;
	policy_unref(tasks->policy);
	tasks->policy = policy_ref(policy);
	audit_append(tasks->audit, audit_daemon_chain(tasks->audit), "policy",
	             json_pack("{sI ss s{ss* ss* ss* ss*}}", "version", (json_int_t)policy->version,
	                       "digest", policy->digest, "owners", "images", policy->owners.images,
	                       "network", policy->owners.network, "seccomp", policy->owners.seccomp,
	                       "suite", policy->owners.suite));
	tasks_commit(tasks);
	if (!first)
		fprintf(stderr, "refbox: policy version %" PRIu64 " is in force\n",
		        policy->version);
	if (!pool_reset(tasks->pool, tasks->draining ? NULL : policy))
		tasks->runtime = RUNTIME_WORKS; /* nothing may run, so nothing can fail */
	evtimer_add(tasks->prune_timer, &(struct timeval){0});
}

void tasks_measure(struct tasks *tasks)
{
	struct metrics *metrics = &tasks->metrics;
	metrics->sandboxes = tasks_count(tasks, NULL);
	metrics->pool_ready = pool_ready(tasks->pool);
	metrics->pool_size = tasks->policy->pool_size;
	metrics->policy_version = tasks->policy->version;
}

int tasks_start(struct tasks *tasks, struct error *err)
{
	TRY(bars_load(&tasks->bars, tasks->audit, err));
	tasks->pool = pool_new(&tasks->fleet, &tasks->metrics, tasks_observe_runtime, tasks);
	tasks->commit_timer = evtimer_new(tasks->fleet.base, on_commit_timer, tasks);
	tasks->prune_timer = evtimer_new(tasks->fleet.base, on_prune_timer, tasks);
	tasks->spent_shares = json_object();
	tasks->turns = turns_new(tasks->fleet.base);
	tasks->inspections = inspections_new(&tasks->fleet);
	if (!tasks->inspections || !tasks->pool || !tasks->spent_shares || !tasks->turns ||
	    !tasks->commit_timer || !tasks->prune_timer)
		return fail(err, ENOMEM, "out of memory");
	return 0;
}
