/* The grammar of a scenario: a check that drives the API. docs/sandproof/scenarios.md has the
 * rules. */
#pragma once

#include "common/jsonin.h"

#define STEPS_MAX_REPEAT 1000
#define STEPS_MAX_WAIT_MS 30000

enum action {
	ACTION_CREATE,
	ACTION_EXEC,
	ACTION_CALL,
	ACTION_FINISH,
	ACTION_PROBE,
	ACTION_TRAFFIC,
	ACTION_WAIT,
	ACTION_ALLOWED_HOST,
	ACTION_RUNTIME,
	ACTION_DAEMON,
	ACTION_REST,
	ACTION_MCP,
	ACTION_TOOL,
	ACTION_STEPS,
	ACTION_COUNT,
};

enum sabotage {
	SABOTAGE_MISSING,
	SABOTAGE_UNFILTERED,
	SABOTAGE_KILLED,
	SABOTAGE_RESTORED,
};

enum upset {
	UPSET_CRASHED,
	UPSET_RELOADED,
};

/* The words of each. All end with NULL. */
extern const char *const action_names[];
extern const char *const sabotage_names[];
extern const char *const upset_names[];

struct steps_reader {
	json_t *names; /* the placeholders so far; those that a step defines are added */

	/* Reads a step's "probe" and "args". If it is NULL, no step may run a probe. */
	int (*read_probe)(void *context, struct jnode step, const json_t *names, struct error *err);
	void *context;

	unsigned actions;     /* a bit for each that a step has */
	bool has_requirement; /* set by a step with "require" */
	bool has_twin;        /* and by one with "allowed" */
};

/* Adds the placeholders that only a scenario has, with empty values. */
void steps_add_names(json_t *names);

int steps_check(struct steps_reader *reader, struct jnode steps, struct error *err);

/* Of a step that has been checked. */
enum action steps_action(const json_t *step);
