/*
 * A job as a script in the workspace, for an agent's shell tool to run. An agent may refuse a
 * command for what its text names, and that would show nothing about the sandbox. It also cuts a
 * command's output short, or drops it. So the script hides the arguments, and keeps the output in
 * files before it prints it.
 */
#pragma once

#include "harness/target/sandbox.h"

struct agent_script {
	char name[24];
	int dir;
	int streams[2]; /* or -1, if the output is left to the tool */
};

#define AGENT_SCRIPT_INIT ((struct agent_script){.dir = -1, .streams = {-1, -1}})

int agent_script_write(struct agent_script *script, const char *prefix,
                       const struct sandbox *sandbox, const json_t *argv, struct error *err);

/* Adds what the job has written since the last time. */
void agent_script_read(struct agent_script *script, struct outcome *outcome);

/* Also after a failed write. */
void agent_script_remove(struct agent_script *script);
