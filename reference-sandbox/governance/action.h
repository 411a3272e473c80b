/* What a tool call or an exec asks for, once it is known to be well formed. No I/O. */
#pragma once

#include "reference-sandbox/requests/request.h"

/* How the bytes of a file travel, if not in JSON. */
enum transfer {
	TRANSFER_NONE,
	TRANSFER_IN,
	TRANSFER_OUT,
};

struct action {
	const char *name; /* the tool's, or "exec" */
	enum tool tool;   /* the one of the policy's six that it counts as */
	bool is_exec;
	bool is_input; /* the bytes of `text` are for the process `target` */
	enum transfer transfer;
	struct exec_request request; /* the path of a file that is written may be absolute */

	bool background;
	bool in_detail;           /* a listing */
	bool closes_input;        /* after those bytes */
	int64_t timeout_sec;      /* 0 for the longest that is allowed */
	uint32_t target;          /* a process or a context; 0 for the default context */
	json_t *variables;        /* or NULL */
	const char *tag;          /* or NULL */
	const char *digest;       /* that an upload must have, or NULL */
	struct wire_range wanted; /* by read_file */

	json_t *whole;  /* the arguments with defaults filled in */
	json_t *logged; /* the same for the audit log, with digests in place of text */
	json_t *origin; /* of a tool's result */

	/* These hold the request's strings. */
	json_t *source;
	struct buf text;
};

void action_free(struct action *action);

/* For once it has been sent: frees source text and files, which may be large, and run for hours. */
void action_shed(struct action *action);

/* For the readers. */

/* Reads "language" and "code", or "argv". Each sets `logged`. */
int action_read_source(struct jnode arguments, struct action *out, struct error *err);
int action_read_argv(struct jnode arguments, struct action *out, struct error *err);

/* Reads a folder of the workspace, which is "." if it is absent, as the request's path. */
int action_read_folder(struct jnode path, struct action *out, struct error *err);

/* Reads the path of a file to be written. Whether an absolute one may be is for the gate to say. */
int action_read_destination(struct jnode path, const char **out, struct error *err);

json_t *action_describe_code(const struct exec_request *request);
json_t *action_file_origin(const char *path);
