/*
 * A replica's dealings with the board (board.h). They go in rounds, one at a time. A round applies
 * all that is wished for to the newest board, and writes the result only if that board is still the
 * newest. So Kubernetes alone decides what came first, and no replica waits for another.
 */
#pragma once

#include "reference-sandbox/sharing/board.h"
#include "reference-sandbox/sharing/kube.h"

#define SHARED_UNREADABLE "this replica cannot use the cluster's shared state"

struct shared;

struct shared_owner {
	/* Adds {TENANT: N} to `amounts` for what this replica holds now. */
	int (*measure)(void *context, enum ration ration, json_t *amounts, struct error *err);

	/* After each round that succeeds, before its wishes are answered. */
	void (*adopt)(void *context, const json_t *board);
	void *context;
};

/* It lasts as long as the process, and starts with the event loop. NULL for want of memory. */
struct shared *shared_new(struct kube *kube, struct shared_owner owner);

/* Whether the first attempt to read is over, whatever came of it. */
bool shared_was_tried(const struct shared *shared);

/* Whether the board was read so lately that work may start. */
bool shared_is_current(const struct shared *shared);

/* As of the last round that succeeded, or NULL; and the StatefulSet's number of replicas. */
const json_t *shared_board(const struct shared *shared);
int shared_count(const struct shared *shared);

void shared_set_state(struct shared *shared, enum replica_state state);

/* The digest of the newest policy that this replica has read, whether or not that is in force. */
void shared_set_policy(struct shared *shared, const char *digest);

/* Says that the board has changed, so that what a round under way has read is not believed. */
void shared_doubt(struct shared *shared);

/*
 * Each of the following calls `done` once, unless that is NULL, from the event loop or before it
 * returns. Besides what it names, `rc` may be -EIO: the board could not be used, and a change may
 * or may not have been made. Strings are copied.
 */
typedef void shared_done(void *context, int rc);

/* Has shared_board() show every change that was made before this call. */
void shared_read(struct shared *shared, shared_done *done, void *context);

/* Publishes that this replica holds less. If Kubernetes is failing, this does not wait for it. */
void shared_release(struct shared *shared, shared_done *done, void *context);

struct claim {
	enum ration ration;
	const char *tenant;
	int64_t amount, limit;
};

/* 0 or -EDQUOT. What is granted stays so only if `measure` counts it by the time `done` returns. */
void shared_claim(struct shared *shared, struct claim claim, shared_done *done, void *context);

/* As board_set_hold(). Releases `hold`. */
void shared_hold(struct shared *shared, const char *kind, const char *name, json_t *hold,
                 shared_done *done, void *context);
