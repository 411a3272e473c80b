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

/* It acts even if the log cannot be written, though the caller is then told that it is not. */
void kill_throw(struct tasks *tasks, const struct kill_order *order, struct caller caller);
void kill_lift(struct tasks *tasks, const struct kill_order *order, struct caller caller);
void kill_describe(struct tasks *tasks, struct caller caller);
