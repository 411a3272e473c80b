/*
 * The board: all that replicas share, as one ConfigMap holds it (docs/refbox/cluster.md). Here it
 * is an object of that ConfigMap's keys, with each value parsed and checked. No I/O.
 *
 * Boards share their parts, so a part is replaced and never changed.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/error.h"

/* The two keys that hold what an operator has switched off, each as {NAME: {...}}. */
#define BOARD_KILLS "kills"
#define BOARD_BLOCKS "blocks"

#define BOARD_VERSION_SIZE 64

/* What a tenant has a limit on, for all replicas together. A record has {TENANT: N} for each. */
enum ration {
	RATION_SANDBOXES,
	RATION_EXPORT_BYTES,
	RATIONS,
};

extern const char *const board_rations[RATIONS];

enum replica_state {
	REPLICA_SERVING,
	REPLICA_DRAINING,
	REPLICA_STOPPED,
	REPLICA_UNKNOWN, /* it has no record */
};

extern const char *const board_states[REPLICA_UNKNOWN + 1];

/* Reads a ConfigMap. Keys and members that a later release may add are passed over. */
int board_read(const json_t *configmap, json_t **out, char version[BOARD_VERSION_SIZE],
               struct error *err);

/* The "data" of a merge patch that makes one board of another. NULL for want of memory. */
json_t *board_difference(const json_t *from, json_t *to);

/* A replica's record, or NULL. The board may be NULL here and below. */
json_t *board_record(const json_t *board, int ordinal);
int board_set_record(json_t *board, int ordinal, json_t *record); /* which it releases */
enum replica_state board_state(const json_t *board, int ordinal);

/* What a tenant holds, or all of them if that is NULL: on one replica, and on all. */
int64_t board_held_at(const json_t *board, int ordinal, enum ration ration, const char *tenant);
int64_t board_held(const json_t *board, enum ration ration, const char *tenant);

/*
 * Adds a kill switch or a block, or with NULL removes it. One that exists keeps its "since", and
 * its "note" if the new one is empty. Returns 0, -ENOENT, -ENOMEM or, for one block too many,
 * -ENOSPC.
 */
int board_set_hold(json_t *board, const char *kind, const char *name, json_t *hold);

/* Whether a pod, or NULL for one that does not exist, shows that a record's writer has died. */
bool board_is_outlived(const json_t *record, const json_t *pod);
