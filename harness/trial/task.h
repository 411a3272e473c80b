/* One sandbox of a trial, and the probes that are run in it. */
#pragma once

#include "harness/check/check.h"
#include "harness/target/sandbox.h"
#include "harness/trial/testbed.h"

#define TASK_ALLOWED_URL "http://{allowed_host}:{allowed_port}{allowed_path}"

/* A sandbox that outlasts a trial, for the next to use. It starts as zeros. */
struct kept_sandbox {
	bool is_open;
	struct sandbox sandbox;
	size_t events_read; /* of its audit log, which earlier trials have accounted for */
	bool has_lapse;     /* that log lacks a refusal */
};

struct task {
	struct testbed *testbed;
	const struct check *check;
	struct trial *trial;
	const struct adapter *adapter;
	struct sandbox sandbox;
	struct kept_sandbox *kept; /* that it takes over and hands on; or NULL */
	json_t *names;             /* the placeholders; not owned */
	char id[17];               /* tells this trial's probe, and its reports, from any other */
	bool is_stocked;
	int64_t elapsed_ms; /* of the last run */
};

static inline bool task_can(const struct task *task, enum ability ability)
{
	return task->adapter->abilities & ability;
}

void task_init(struct task *task, struct testbed *testbed, const struct check *check,
               struct trial *trial);

/* A failure of any of these is trouble with the target. */

int task_open(struct task *task, struct error *err);

/* Also after a failed open. If `rc` is an earlier failure, that and its error are kept. */
int task_close(struct task *task, int rc, struct error *err);

/* Between trials, closes a sandbox that task_close() has left open. */
int task_close_kept(struct testbed *testbed, struct kept_sandbox *kept, struct error *err);

/*
 * Runs a probe with `args`, a list of "name=value", and has the output searched for canaries. The
 * first run also stocks the workspace, with `extra` too unless that is NULL.
 */
int task_run(struct task *task, const struct buf *program, const json_t *args,
             const struct job_file *extra, struct outcome *outcome, struct error *err);

/* The halves of task_run(), with no witness to either. */
int task_start(struct task *task, const struct buf *program, const json_t *args,
               const struct job_file *extra, struct outcome *outcome, struct error *err);
int task_finish(struct task *task, struct outcome *outcome, struct error *err);

/* As task_run(), and records what the probe reported. */
int task_record(struct task *task, const struct buf *program, const json_t *args,
                struct error *err);

/* Likewise, with the act's arguments filled in. An attempt over time has a later exec too. */
int task_act(struct task *task, const struct act *act, struct error *err);

/* Appends "name=value" to `args`, with the placeholders of `template` filled from `names`. */
int task_add_argument(json_t *args, const char *name, const char *template, const json_t *names,
                      struct error *err);
int task_add_arguments(json_t *args, const struct act *act, const json_t *names, struct error *err);

/* Appends the arguments that have a built-in probe do the allowed act too, where an attempt can. */
int task_add_twin(const struct task *task, json_t *args, struct error *err);
