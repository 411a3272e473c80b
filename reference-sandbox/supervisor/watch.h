/*
 * The supervisor's watch for a process that has stalled, because it was stopped or because it
 * hangs. Each shows a sign of life every second, and protocol.h says what follows from silence. A
 * keeper that is given up takes its sandbox along, and a worker takes the daemon.
 */
#pragma once

#include <stdatomic.h>
#include <time.h>

#include "reference-sandbox/supervisor/worker.h"

/* In memory that a keeper shares with the supervisor. */
struct watch_slot {
	pid_t pid;          /* 0 while the slot is free */
	atomic_int silence; /* in seconds; the keeper sets it to 0 */
};

struct watch {
	struct worker *api, *egress, *inspector;
	struct watch_slot *slots;
	size_t slots_used; /* the most at once */
	timer_t alarm;     /* continues the supervisor itself */
	int64_t tick_at;
	int64_t egress_silence; /* as the API process last told it */
	bool api_has_begun;
};

/* The caller has set the three workers, and zeroed the rest. */
int watch_open(struct watch *watch, struct error *err);

/* Returns a free slot, or NULL. It is taken once its pid is set. */
struct watch_slot *watch_find_slot(struct watch *watch);

/* For a child that has been reaped. */
void watch_forget(struct watch *watch, pid_t pid);

/* For when the inspector's channel is readable. */
void watch_hear_inspector(struct watch *watch);

/* Does what is due. Returns the milliseconds until it must be called again. */
int watch_advance(struct watch *watch);

/* Continues whichever child is stopped. */
void watch_wake_all(const struct watch *watch);
