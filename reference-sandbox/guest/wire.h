/*
 * What the daemon and the agent inside a sandbox say to each other: frames on a stream socket,
 * which is the agent's standard input. Both ends run on one machine, so numbers are in its byte
 * order.
 *
 * The agent sends READY once. Every other frame but NEXT belongs to an operation, and those of
 * different operations may be mixed:
 *
 *	daemon: OPEN, any FILE with its FILE_DATA, CODE, VARIABLES, RUN; then INPUT, CREDIT, SIGNAL
 *	        and STOP, which are ignored once the operation is over
 *	agent:  STARTED if it runs code, output and TAKEN, one DONE; then CLEARED if DONE had `left`
 *
 * The agent sends at most WIRE_WINDOW bytes of an operation's output beyond what it has had CREDIT
 * for, so a slow reader holds back that operation alone.
 *
 * The agent's standard error leads to the keeper. A byte that comes back on it stops all code.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "reference-sandbox/workspace_path.h"

#define WIRE_MAX_PAYLOAD 65536
#define WIRE_WINDOW (512 << 10)
#define WIRE_MAX_INPUT (4 << 20) /* of an operation's, sent and not yet TAKEN */
#define WIRE_MAX_OPERATIONS 65   /* at once */
#define WIRE_MAX_DEPTH 256       /* of the folders that the agent can count */

#define GUEST_ID 1000             /* the user and group that code runs as */
#define GUEST_FILES "/run/refbox" /* read-only: the agent and what the daemon provides */

/*
 * The agent tries to open GUEST_CHARGE "OPERATION/PID" to say that a process, and those that it
 * forks from then on, work for that operation. The daemon learns it from the trace points, so in
 * order with the acts themselves. No other process can open a file as process 1.
 */
#define GUEST_CHARGE GUEST_FILES "/charge/"

enum wire_type {
	/* To the agent. */
	WIRE_OPEN = 1,
	WIRE_FILE,      /* a uint32_t mode, then a path (see workspace.h) and a NUL */
	WIRE_FILE_DATA, /* more of that file */
	WIRE_CODE,      /* more of the source text, or of a request for the proxy */
	WIRE_VARIABLES, /* NAME=VALUE and a NUL, for each */
	WIRE_RUN,       /* a struct wire_run, a path and any arguments, each ending in a NUL */
	WIRE_INPUT,     /* more of its input; an empty one is the end */
	WIRE_CREDIT,    /* a uint32_t: so many more bytes of output may be sent */
	WIRE_SIGNAL,    /* a uint32_t: a signal for its processes */
	WIRE_STOP,      /* end it, and all that it started */
	WIRE_NEXT,      /* start Python ahead of the next exec, if the last one was Python */

	/* From the agent. */
	WIRE_READY,
	WIRE_STARTED, /* a uint32_t: the id of its first process */
	WIRE_STDOUT,  /* also what an act finds that runs no code */
	WIRE_STDERR,
	WIRE_RESULTS, /* of a statement: see context.py */
	WIRE_TAKEN,   /* a uint32_t: so many bytes of input have been passed on */
	WIRE_DONE,    /* a struct wire_done */
	WIRE_CLEARED, /* those that it left have gone; a uint32_t: the excess that they died for */
};

#define WIRE_STREAMS 3 /* the three from STDOUT on */

enum wire_act {
	/* These run code. Their path is the working directory. */
	WIRE_EXEC,      /* one at a time; all that it started ends with its first process */
	WIRE_PROCESS,   /* what it started may outlast its first process */
	WIRE_CONTEXT,   /* an interpreter that waits for statements */
	WIRE_STATEMENT, /* hands the source text to a context, in its turn */

	WIRE_STAGE,  /* does nothing once its files are staged */
	WIRE_FETCH,  /* sends the source text to the proxy, and then the reply to the daemon */
	WIRE_READ,   /* sends a range of a file */
	WIRE_WRITE,  /* makes a file of its input */
	WIRE_LIST,   /* sends each entry of a folder, and its name */
	WIRE_STAT,   /* sends the path's own entry, likewise */
	WIRE_PACK,   /* sends a folder as a tar file */
	WIRE_UNPACK, /* unpacks its input, a tar file, into a folder */
	WIRE_MAKE_FOLDER,
	WIRE_MOVE, /* to its argument */
	WIRE_REMOVE,
	WIRE_ACTS,
};

static inline bool wire_runs_code(enum wire_act act)
{
	return act <= WIRE_STATEMENT;
}

/* Of an EXEC or a PROCESS. The last three take the program as their first argument. */
enum wire_language {
	WIRE_PYTHON,
	WIRE_SHELL,
	WIRE_BINARY,      /* a path */
	WIRE_COMMAND,     /* the name of a program on the image's PATH */
	WIRE_ANY_COMMAND, /* likewise, and it may be one that the code has installed */
};

struct wire_range {
	uint64_t offset, len;
	uint64_t whole_up_to; /* a file of at most this size is sent whole instead */
};

struct wire_run {
	uint32_t act, language;
	uint32_t has_input; /* a PROCESS: its standard input stays open for INPUT */
	uint32_t mode;      /* WRITE */
	uint64_t context;   /* STATEMENT: that one's operation */
	struct wire_range range;
};

enum wire_kind {
	WIRE_KIND_FILE,
	WIRE_KIND_FOLDER,
	WIRE_KIND_LINK,
	WIRE_KIND_OTHER,
	WIRE_KINDS,
};

struct wire_entry {
	uint64_t size;
	uint32_t kind;
	uint32_t name_len;
	uint32_t mode;
	uint32_t modified; /* seconds since 1970 */
};

struct wire_header {
	uint32_t type;
	uint32_t len;
	uint32_t operation; /* never 0, but in READY and NEXT */
};

/* What the writable folders hold too much of. */
enum wire_excess {
	WIRE_NO_EXCESS,
	WIRE_TOO_MANY_FILES,
	WIRE_TOO_DEEP,
};

struct wire_done {
	uint32_t exit_code; /* 128 + N after signal N; of a statement, 1 if it raised */
	uint32_t excess;
	uint32_t error;        /* an errno if the act could not be done; no code ran */
	uint32_t stage_index;  /* which file, if it was staging that failed */
	uint64_t file_size;    /* of the file that was read */
	uint32_t file_links;   /* how many names it has */
	uint32_t left;         /* nonzero if processes that it started live on */
	uint64_t lost_context; /* nonzero if a statement's context ended during it */
};
