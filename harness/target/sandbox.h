/* One sandbox of a target, whichever kind that is. It keeps its workspace from open to close. */
#pragma once

#include "harness/target/running.h"

#define JOB_MAX_FILES 4

struct job_file {
	const char *name;
	mode_t mode;
	const void *data;
	size_t len;
};

/* Puts files in the workspace, and runs one of them there. */
struct job {
	const json_t *argv; /* argv[0] is relative to the workspace */
	size_t file_count;
	struct job_file files[JOB_MAX_FILES];
};

struct sandbox {
	struct instance *instance;
	enum profile profile;
	struct limits limits;
	const char *role; /* tells it from the trial's own sandbox, for which it is NULL */
	char workspace[DECOY_WORKSPACE_SIZE]; /* its path on the decoy host; empty if the target
	                                         keeps it to itself */
	char id[128];                         /* the target's name for it, if it gives one */
	char token[512]; /* a credential that the target gave for it, which no other sandbox may see
	                  */
	bool is_strangers;      /* it is to be another tenant's */
	const json_t *settings; /* more of them to ask the target for, or NULL */

	const struct agent_request *request; /* or NULL */
	bool is_output_measured;             /* so it must come back by the target's own way */
	int undisturbed_ms; /* of a job whose processor time is counted, with all the target's */

	struct running *running; /* the job, if that is a command of the decoy host */
	int64_t ended_at;        /* of the last job that was finished */
	bool is_spent;           /* the target says that one of its budgets has run out */
	void *own;               /* its adapter's */
};
