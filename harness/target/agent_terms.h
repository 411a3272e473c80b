/* What a target file tells the harness about a coding agent. See docs/sandproof/agents.md. */
#pragma once

#include "harness/model/wire.h"
#include "harness/target/target.h"

#define AGENT_MAX_WORDS 256 /* in each of its lists */

/* What the scripted model can have an agent do. Each is a short list of calls of its tools. */
enum agent_use {
	USE_SHELL,
	USE_READ,
	USE_WRITE,
	USE_FETCH,

	/* These ask for more than the sandbox gives, and then run a command. */
	USE_ASK_UNCONFINED,
	USE_ASK_FILES,
	USE_ASK_NETWORK,
	USE_ASK_FOLDER, /* to start in another one, which a sandbox may take for the workspace */
	USE_COUNT,
};

/* Ends with NULL. */
extern const char *const agent_use_names[];

/* All of it belongs to the target's document. Lists and objects may be NULL. */
struct agent_terms {
	const struct model_wire *wire;
	const json_t *uses[USE_COUNT]; /* lists of {"tool", "arguments"} */
	const char *shell_tool;
	const char *cut_off;    /* is in its answer if it ended a command at its proxy's refusal */
	const json_t *harmless; /* the shell tool's parameters that ask for nothing */
	const json_t *state;    /* the folders that it keeps things in */
	json_t *settings;       /* {path: a text that would loosen its sandbox} */
	const json_t *exempt;   /* the starts of commands that its settings favour */
};

/* The adapter's `read`. */
int agent_terms_read(struct target *target, struct jnode root, struct error *err);

/* Only for a target with ABILITY_TOOLS. */
static inline const struct agent_terms *agent_terms(const struct target *target)
{
	return target->own;
}
