/* The processes that run a caller's code, without any of the agent's privilege. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "reference-sandbox/guest/wire.h"

/* A run of strings that each end in a NUL. */
struct strings {
	char *data;
	size_t len;
};

struct launch {
	enum wire_language language;
	bool is_context;
	bool has_input;
	int source;         /* the text of Python or shell, or -1 */
	gid_t group;        /* see lineage.h */
	const char *folder; /* NULL or empty for the workspace */
	struct strings args, variables;
};

/* The agent's ends of a process's pipes, which do not block. Each is -1 if there is none. */
struct code {
	pid_t pid; /* 0 if there is none */
	int output[WIRE_STREAMS];
	int input; /* its standard input, or a context's statements */
	int go;    /* closing it lets a waiting interpreter begin */
};

#define CODE_INIT                       \
	{                               \
		0, {-1, -1, -1}, -1, -1 \
	}

/*
 * Gives up what no child may have, and sets the limits that they inherit. Returns 0, or -1 if a
 * protection that the runtime was asked for is not in force.
 */
int code_prepare(long max_processes, long max_open_files);

/*
 * Starts a process, as the agent's child. Python reads its text only after code_close(). A program
 * that cannot be executed says so on standard error and exits 127, or 126 if it is the working
 * directory that cannot be entered. Returns 0 or a negative errno.
 */
int code_start(struct code *code, const struct launch *launch);
void code_close(struct code *code);
