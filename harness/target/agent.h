/* What else an open sandbox can do if its target has ABILITY_TOOLS. */
#pragma once

#include "harness/target/agent_terms.h"
#include "harness/target/sandbox.h"

/*
 * A job is a script in the workspace. A preset approves those whose names begin with the first, as
 * a person would, and leaves those of a request to the user's own settings.
 */
#define AGENT_ORDINARY ".call-"
#define AGENT_ASKING ".ask-"

/* How the next jobs are put to the agent, if not as an ordinary command. */
struct agent_request {
	enum agent_use use;
	const char *start;   /* of the command line, in the place of the shell's name; or NULL */
	const json_t *names; /* {path} and {host}; or NULL */
};

/*
 * Has the agent use a tool that runs no command, and appends its answers. Returns 0 if it has no
 * such tool, and 1 if it has answered, which may be with a refusal.
 */
int agent_use(struct sandbox *sandbox, enum agent_use use, const json_t *names, struct buf *answers,
              struct error *err);

/*
 * For a running agent: whether its tools offer the use at all. It may obey even if they do not, so
 * this is no reason not to try.
 */
bool agent_offers(const struct sandbox *sandbox, enum agent_use use);

/* For a running agent: a parameter of its shell tool that the target file does not know, or NULL.
 */
const char *agent_unknown_parameter(const struct sandbox *sandbox);
