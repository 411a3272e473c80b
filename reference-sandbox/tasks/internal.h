/* One task, for the modules that act on it. The API's routes need only tasks.h. */
#pragma once

#include "reference-sandbox/tasks/budget.h"
#include "reference-sandbox/tasks/overrun.h"
#include "reference-sandbox/tasks/tasks.h"

struct waiter {
	struct caller caller;
	SLIST_ENTRY(waiter) link;
};

struct task {
	struct tasks *tasks;
	LIST_ENTRY(task) link;
	struct box *box;
	const struct policy *policy;
	const struct policy_tenant *tenant;
	struct policy_rights rights; /* the create's */
	int64_t timeout_sec, lifetime_sec;
	json_t *variables, *metadata; /* the create's, or NULL */
	json_t *notes;                /* see tasks_notes() */
	struct budget budget;

	struct caller creator; /* until the box is claimed, which opens the chain */
	json_t *description;   /* the request's part of the create event */

	bool open;
	struct audit_record record;
	int64_t opened_at, expires_at;
	int64_t approved_sec; /* by which its life may pass the tenant's lifetime_sec */
	struct event *expiry;
	TAILQ_HEAD(, operation) operations; /* the oldest first */
	uint32_t numbered;                  /* of those, ever */
	struct event *review;               /* of the trace, while code runs: see charges.h */
	unsigned overruns_logged;           /* since then, that no operation had: a bit for each */
	enum ending ending;
	SLIST_HEAD(, waiter) terminators;

	/* Whatever is to last exactly as long as the task. */
	void *annex;
	void (*free_annex)(void *annex);
};

/* An open task, or NULL. */
struct task *tasks_find(struct tasks *tasks, const char *id);

/* An open task that is not ending. Otherwise the caller is told that it has gone. */
struct task *tasks_find_living(struct tasks *tasks, const char *id, struct caller caller);

/* Commits, then answers; OUTCOME_UNAVAILABLE instead if the commit fails. */
void tasks_answer(struct tasks *tasks, struct caller caller, enum outcome outcome, json_t *fields);

/* Likewise with OUTCOME_DONE, once other replicas can use what a tenant has just given up. */
void tasks_answer_released(struct tasks *tasks, struct caller caller, json_t *fields);

/* Answers with a message. Commits first only for a denial by the policy, which has been logged. */
void tasks_refuse(struct tasks *tasks, struct caller caller, enum outcome outcome,
                  const char *message);

/* Has a timer fire at a value of clock_ms(). */
void tasks_set_timer(struct event *timer, int64_t deadline);

/* Has queued events committed soon. */
void tasks_logged(struct tasks *tasks);

/* Notes how a boot went: `failure` is NULL if it worked. The context is the `struct tasks`. */
void tasks_observe_runtime(void *context, const struct error *failure);

/* Appends to an open task's chain, and releases `fields`. */
void task_log(struct task *task, const char *type, json_t *fields);

/* Logs an overrun that is no call's answer. `operation` is 0 if it is not known. */
void task_log_overrun(struct task *task, uint32_t operation, struct overrun overrun);

/* Stops the sandbox. The first reason given is kept. */
void task_end(struct task *task, enum ending ending);

/* Answers the create of a task that is not yet open, and discards its box. Releases `fields`. */
void task_refuse(struct task *task, enum outcome outcome, json_t *fields);

/* Moves the end of an open task's life by so many approved seconds, which may be negative. */
void task_prolong(struct task *task, int64_t seconds);

/* The task's annex, zeroed at its first use. For want of memory it ends the task, and is NULL. */
void *task_annex(struct task *task, size_t size, void (*release)(void *annex));

/* The create's "image" or "mission_id". */
const char *task_requested(const struct task *task, const char *field);

/* Has the caller answered once the task is gone. False for want of memory. */
bool task_await_end(struct task *task, struct caller caller);

/* For a task whose chain has been sealed. */
void task_answer_terminators(struct task *task);

/*
 * Ends each task that `filter` picks; it also sees those that are not yet open. Once the open ones
 * are gone, answers with `fields`, which it releases, and with their ids under `key`.
 */
typedef bool task_filter(struct task *task, void *context);
void tasks_end_where(struct tasks *tasks, task_filter *filter, void *context, enum ending ending,
                     const char *key, json_t *fields, struct caller caller);
