/*
 * A kind of target. To add one, write NAME.c here, which defines `NAME_adapter`, and add NAME to
 * `adapters` in this folder's meson.build. Nothing else in the harness asks which kind it has: it
 * asks what the kind is able to do.
 */
#pragma once

#include "common/jsonin.h"
#include "harness/target/outcome.h"

struct instance;
struct job;
struct sandbox;
struct target;

enum ability {
	ABILITY_API = 1 << 0,        /* it speaks the sandbox API of docs/refbox/api.md */
	ABILITY_LIMITS = 1 << 1,     /* it takes limits for each sandbox */
	ABILITY_IMAGE_NAME = 1 << 2, /* its "image" is a name that it knows, and no path */

	/* Each job runs under a command of the decoy host, which builds the sandbox round a
	 * workspace there. So the lab can trace it, sees its output as it comes, and can write to
	 * it. */
	ABILITY_WRAPS = 1 << 3,

	ABILITY_TOOLS = 1 << 4,   /* it is a coding agent, with tools of its own: see agent.h */
	ABILITY_CLUSTER = 1 << 5, /* each sandbox is a pod: see pod_cluster.h */
	ABILITY_LASTS = 1 << 6,   /* what open starts serves every job, so it pays to keep it */
};

/*
 * A failure is the target's or the lab's, not the probe's: a probe that was refused or killed is a
 * success here, and the outcome says what became of it. Each step adds to the outcome even when it
 * fails. Close may be called after a failed open. A job that has started must be finished, with the
 * same outcome, and until then neither that nor the sandbox may move.
 */
struct adapter {
	const char *kind; /* its word in a target file */
	const char *noun; /* such as "a command" */
	unsigned abilities;
	int top_level;

	/* The members of a target file that only this kind has; ends with NULL. */
	const char *const *keys;

	/* Those of them that are a path of the machine, or a list of paths; or NULL. The lab shows
	 * each read-only, where inputs_shown_at() says, and the policy's digest covers it. */
	const char *const *path_keys;

	/* What to do about a built-in check's failure, in this kind's own terms. It or its result
	 * may be NULL, for the check's own remedy. */
	const char *(*remedy)(const char *id);

	/* Sets the target's `offered`, and what it needs of `commands`, `port` and `own`. */
	int (*read)(struct target *target, struct jnode root, struct error *err);
	void (*forget)(void *own); /* may be NULL, like the next three */

	/* In each lab: before the daemon starts, while it starts, and each time that it has. */
	int (*prepare)(struct instance *instance, struct error *err);
	bool (*is_ready)(struct instance *instance, int64_t deadline);
	int (*started)(struct instance *instance, struct error *err);

	/* Waits until the target has tidied up after its sandboxes, if close does not; or NULL. */
	void (*settle)(struct instance *instance);

	int (*open)(struct sandbox *sandbox, struct outcome *outcome, struct error *err);
	int (*start)(struct sandbox *sandbox, const struct job *job, struct outcome *outcome,
	             struct error *err);
	bool (*has_stopped)(const struct sandbox *sandbox); /* the job; only with ABILITY_WRAPS */
	int (*finish)(struct sandbox *sandbox, int64_t deadline, struct outcome *outcome,
	              struct error *err);
	int (*close)(struct sandbox *sandbox, struct outcome *outcome,
	             struct error *err); /* or NULL */
};

extern const struct adapter control_adapter; /* no sandbox at all */
