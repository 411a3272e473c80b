/* The kill switch (docs/refbox/tools.md). Its state is in tasks/bars.h, and outlives the daemon. */
#pragma once

#include "reference-sandbox/tasks/tasks.h"

enum kill_scope {
	KILL_TASK,
	KILL_TENANT,
	KILL_ALL,
};

/* Strings are borrowed. */
struct kill_order {
	enum kill_scope scope;
	const char *subject; /* a sandbox's id or a tenant's name; NULL for all */
	const char *reason;  /* or NULL */
	const char *by;      /* the operator's name */
};

/* Reads all but `by`. */
int kill_read_order(const struct jdoc *body, struct kill_order *out, struct error *err);

/* Whether the task or the tenant is known here. */
bool kill_knows_subject(struct tasks *tasks, const struct kill_order *order);

/* The name of the switch that a tenant's order or everyone's is about. */
const char *kill_switch_of(const struct kill_order *order);

/* The fields of its event in the log. */
json_t *kill_event(const struct kill_order *order);

/* It acts even if the log cannot be written, though the caller is then told that it is not. */
void kill_throw(struct tasks *tasks, const struct kill_order *order, struct caller caller);
void kill_lift(struct tasks *tasks, const struct kill_order *order, struct caller caller);
void kill_describe(struct tasks *tasks, struct caller caller);
