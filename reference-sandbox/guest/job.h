/*
 * An operation (wire.h) as the agent carries it out. A job's act gives it descriptors and bytes,
 * and this module moves those to and from the daemon without ever waiting for code.
 */
#pragma once

#include <poll.h>
#include <stddef.h>
#include <sys/types.h>

#include "reference-sandbox/guest/wire.h"

#define JOB_UNTIL_END UINT64_MAX
#define JOB_WATCHED (WIRE_STREAMS + 1)

/* The agent ends if it has no memory for these. They are always followed by a NUL. */
struct bytes {
	char *data;
	size_t len, taken;
};

void bytes_add(struct bytes *bytes, const void *data, size_t len);
void bytes_free(struct bytes *bytes);

struct job;

/* What differs between acts. Only `begin` is required. */
struct act {
	/* `path` and `args` last for this call. Returns 0, or an errno with which the job ends. */
	int (*begin)(struct job *job, char *path, char *args);
	int (*take)(struct job *job, const char *data, size_t len); /* input, in place of a sink */
	bool (*refill)(struct job *job); /* all is sent: false if there is no more */
	void (*stop)(struct job *job);
	void (*finish)(struct job *job); /* just after DONE */
	bool changes_files;
};

enum job_stage {
	JOB_FREE,
	JOB_OPEN, /* until RUN */
	JOB_RUNNING,
	JOB_ENDING,  /* DONE follows what is still owed */
	JOB_LINGERS, /* after DONE, while processes are left; their output is dropped */
};

struct job {
	uint32_t id;
	enum job_stage stage;
	const struct act *act;
	struct wire_run run;
	struct bytes text, variables;
	size_t args_len;
	uint32_t files_seen;
	int file; /* that is being written */

	/* Output: first `found`, then what is owed of each source. */
	struct bytes found;
	int sources[WIRE_STREAMS];
	uint64_t owed[WIRE_STREAMS];
	uint32_t credit;

	int sink;
	struct bytes input;
	bool input_ended;

	pid_t pid;  /* its first process, until that is reaped */
	void *work; /* the act's own; freed with the job */
	struct wire_done done;
};

extern struct job jobs[WIRE_MAX_OPERATIONS];

#define EACH_JOB(each)                                                                  \
	for (struct job * (each) = jobs; (each) < jobs + WIRE_MAX_OPERATIONS; (each)++) \
		if ((each)->stage != JOB_FREE)

struct job *job_open(uint32_t id);
struct job *job_find(uint64_t id);
void job_free(struct job *job);

/* From now on, what the process does is logged as this job's (GUEST_CHARGE). NULL is nobody. */
void job_charge(const struct job *job, pid_t pid);

/* Ends it after what its sources, which are pipes, hold now. */
void job_end_with_pipes(struct job *job);

/* Ends it with nothing more sent. */
void job_fail(struct job *job, int error);

/* Takes an INPUT frame. */
void job_input(struct job *job, const char *data, size_t len);

/* Passes on as much input as its sink takes now. What nobody will read is dropped. */
void job_feed(struct job *job);

/* Says what to wait for, and then acts on what is ready. */
void job_watch(const struct job *job, struct pollfd watched[JOB_WATCHED]);
void job_serve(struct job *job, const struct pollfd watched[JOB_WATCHED]);

/* Sends what it can of `found`. True once an ending job has sent all. */
bool job_flush(struct job *job);
