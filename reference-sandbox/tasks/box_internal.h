/* Shared by the files that implement box.h. */
#pragma once

#include "reference-sandbox/tasks/box.h"

/* For booting, and for settling. Generous, because a loaded machine is slow at both. */
#define PATIENCE_SEC 60
#define LAST_WORDS_SEC 3 /* for a runsc that failed to boot to say why, and exit */

/* After so many boxes in a row that had no use for a waiting Python, the next boot without one. */
#define MAX_WITHOUT_PYTHON 8

enum {
	AWAIT_USAGE = 1,
	AWAIT_BARRIER = 2,
};

/* Ends the box because of a fault. The first reason given is kept. */
void box_fail(struct box *box, const char *reason);

/*
 * The same, for a stream that has closed. During the boot, when no code can be running, runsc first
 * gets a moment to report the cause.
 */
void box_lose(struct box *box, const char *symptom);

/* Both the agent and the trace points have been heard. */
void box_booted(struct box *box);

/* Asks for what the next round of settling needs. */
void box_begin_round(struct box *box);

/* Lets a box doze if it has nothing to do. */
void box_rest(struct box *box);

/* Takes over the agent's socket and the listener for the trace points. */
void box_open_streams(struct box *box, int agent, int tracer);

/* Reads what the trace points have already sent. */
void box_drain_trace(struct box *box);

/* Reads what is left in both, and closes them. */
void box_close_streams(struct box *box);

/* Frees an event and closes its descriptor. */
void box_close_event(struct event **event);
