/* What a caller asks for, once it is known to be well formed. Strings are borrowed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/buf.h"
#include "reference-sandbox/guest/wire.h"
#include "reference-sandbox/policy/policy.h"

#define EXEC_MAX_CODE (1 << 20)
#define EXEC_MAX_FILES 256
#define EXEC_MAX_PATH 1024
#define EXEC_MAX_ARGS 256
#define EXEC_MAX_ARG_BYTES 60000 /* all together, each with its NUL */

struct task_request {
	const char *mission_id;
	const char *image;
	bool allowlist;
	int64_t timeout_sec, cpu_mc, mem_mb, workspace_mb,
		lifetime_sec;              /* 0 for the tenant's default */
	struct policy_allowance allowance; /* each -1 for the tenant's */
	struct jnode rights;               /* for policy_read_rights() */
	size_t secret_count;
	const char *secrets[POLICY_MAX_SECRETS];

	/* Each may be NULL. */
	json_t *hosts;     /* of names: only the tenant's rules for those apply */
	json_t *variables; /* for all its code */
	json_t *metadata;  /* of strings, which only its status shows */
};

/* A path is relative to the workspace, and has no empty part, "." or "..". */
struct exec_file {
	const char *path;
	unsigned mode;
	struct buf content;
};

/* One piece of work for a sandbox's agent. */
struct exec_request {
	uint32_t operation;
	enum wire_act act;
	enum wire_language language;
	const char *code; /* source text, a program, or a request for the proxy; never NULL */
	const char *path; /* what is acted on or, for code, its working directory; or NULL */
	struct wire_range range; /* what to read */
	unsigned mode;           /* of what is written */
	uint32_t context;        /* a statement's */
	bool has_input;
	struct buf variables; /* as in WIRE_VARIABLES */
	size_t arg_count;
	const char *args[EXEC_MAX_ARGS];
	size_t file_count;
	struct exec_file files[EXEC_MAX_FILES];
};

/* Those of an exec, indexed by enum wire_language and ending in NULL. */
#define EXEC_LANGUAGES ((const char *const[]){"python", "shell", "binary", NULL})
