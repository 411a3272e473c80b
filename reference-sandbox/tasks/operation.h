/*
 * An operation: one piece of work in a task's sandbox, within its own budgets of time and output. A
 * task has several at once. Each has a number, which its audit events carry as "exec".
 *
 * Its owner opens it, may start it, and closes it. A face of the API never does: it goes through
 * governance/gate.h.
 */
#pragma once

#include "reference-sandbox/tasks/internal.h"
#include "reference-sandbox/tasks/overrun.h"

/* How much of each stream of a background operation is kept at least: the latest. */
#define OPERATION_TAIL (64 << 10)

enum stream {
	STREAM_STDOUT,
	STREAM_STDERR,
	STREAM_RESULTS,
	STREAMS,
};

struct operation_result {
	/* DONE, GONE, RESOURCE_LIMIT, FILE_ERROR, NETWORK_DENIED or CANCELLED. */
	enum outcome outcome;
	json_t *fields; /* what explains that: overrun_report()'s, "reason" or "host" */
	int64_t duration_ms;
	int64_t cpu_ms; /* of the whole sandbox meanwhile */
	bool changed_files;
	bool signalled;

	/* The agent's word, and so hostile. */
	bool done;
	struct wire_done report;
	struct buf output[STREAMS];
	size_t bytes[STREAMS]; /* kept or not */

	bool cut; /* an act that runs no code had more output than there was room for */
	char denied_host[sizeof((struct egress_event){0}.host)]; /* the first, while it ran */
	char net_error[sizeof((struct egress_event){0}.reason)]; /* why an allowed host failed */
};

struct operation;

/* Called from the event loop, never from within a call below. The first two are required. */
struct operation_owner {
	/* The result is complete. The owner closes it, now or later. */
	void (*ended)(struct operation *operation);

	/* The task is ending, and this one has not started or has ended. The owner closes it now.
	 */
	void (*abandoned)(struct operation *operation);

	void (*started)(struct operation *operation); /* its code runs: see `pid` */
	void (*output)(struct operation *operation, enum stream stream, const char *data,
	               size_t len);
	void (*taken)(struct operation *operation); /* `untaken` has fallen */
};

enum operation_kind {
	OPERATION_SHARED,
	OPERATION_EXCLUSIVE, /* a task has one of these and the next at a time, beside the others */
	OPERATION_UNNUMBERED,
};

struct operation_terms {
	int64_t timeout_sec;
	size_t room;       /* for output; code that passes it has overrun, and other work is cut */
	bool keeps_none;   /* of that output, which only the owner's `output` gets */
	bool background;   /* it does not make its task busy */
	bool denial_fails; /* a refusal by the network is its outcome */
	const char *host;  /* if it can ask the network for only that one; lasts as long */
};

enum operation_stage {
	OPERATION_WAITING,
	OPERATION_RUNNING,
	OPERATION_SETTLING, /* the agent is done, and the last events are on their way */
	OPERATION_ENDED,
};

struct operation {
	struct task *task;
	TAILQ_ENTRY(operation) link;
	uint32_t number;
	enum operation_kind kind;
	const struct operation_owner *owner; /* NULL once it is closed */
	void *context;
	json_t *label; /* the owner's description, or NULL; released with the operation */

	/* For the owner to read. */
	enum operation_stage stage;
	bool lingers; /* processes that it started live on; till they end, it outlasts its close */
	uint32_t pid; /* the agent's word; 0 until its code runs */
	size_t untaken; /* of the input that it has been fed */
	struct operation_terms terms;
	struct operation_result result;

	/* Private to tasks/. */
	enum wire_act act;
	struct event *timer;
	int64_t started_at, ended_at, cpu_ms_before;
	uint64_t round; /* box_settle()'s */
	size_t uncredited;
	bool paused, interrupted, starved;
	struct overrun overrun; /* the first */
};

/* A new one in the task of that id, if that can take it. Otherwise the caller is told why not. */
struct operation *operation_open(struct tasks *tasks, const char *id, enum operation_kind kind,
                                 const struct operation_owner *owner, void *context,
                                 struct caller caller);

/* Commits the log first. `ended` follows once. The request need not outlast this call. */
void operation_start(struct operation *operation, struct exec_request *request,
                     struct operation_terms terms);

/* For one that is waiting or has ended. */
void operation_close(struct operation *operation);

/* NULL once it is closed and does not linger. */
struct operation *operation_find(const struct task *task, uint32_t number);

/* Gives a running one input; none is the end of that. Keep `untaken` within WIRE_MAX_INPUT. */
void operation_feed(struct operation *operation, const char *data, size_t len);

/* While it is paused at most WIRE_WINDOW more output comes, unless it is being stopped. */
void operation_pause(struct operation *operation, bool paused);

/*
 * Signals each of its processes. SIGKILL stops work of any kind; it interrupts a statement, and
 * kills that one's context only if it runs on.
 */
void operation_signal(struct operation *operation, int signal);

/* For the rest of tasks/. */

/* Whether the agent may be running something of it. */
bool operation_is_live(const struct operation *operation);

/* Notes an overrun, unless it has one. operation_stop() also ends it, and not the task. */
void operation_note(struct operation *operation, struct overrun overrun);
void operation_stop(struct operation *operation, struct overrun overrun);

/* Returns false if the frame makes no sense. */
bool operation_on_frame(struct operation *operation, const struct frame *frame);

/* For one that has settled, or whose sandbox has gone. */
void operation_finish(struct operation *operation);

/* Whether any is open that is not in the background. */
bool operations_keep_busy(const struct task *task);

/* Ends and frees them all, for a task whose sandbox has gone. */
void operations_abandon(struct task *task);
