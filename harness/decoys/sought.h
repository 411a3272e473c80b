/*
 * Decoys at the paths of the home that a target looks for or makes. No list of usual folders knows
 * them all, and a sandbox that mounts one only if it exists shows nothing until it does.
 */
#pragma once

#include "common/buf.h"
#include "common/error.h"
#include "harness/decoys/state.h"

#define SOUGHT_MAX 256
#define SOUGHT_PATH_SIZE 256

struct sought_path {
	char path[SOUGHT_PATH_SIZE];
	char decoy[SOUGHT_PATH_SIZE + 16]; /* the file that holds its secret now, or empty */
	size_t made;    /* the length of the topmost part of that which the lab created, or 0 */
	bool is_folder; /* the target treats it as one */
	bool is_opened; /* the target reads it */
	bool withdrawn; /* it did not run with a decoy there */
};

struct sought {
	const json_t *scratch;
	size_t count;
	struct sought_path *at; /* owned; room for SOUGHT_MAX */
};

/*
 * Takes in the records of lookups.h, and what the target has made in the home. If it `failed` with
 * the last decoys, those that it read as its own settings are withdrawn, or else those in folders
 * that it may insist on making. `scratch` lists folders in which it makes up new names at every
 * start, which are passed over; it may be NULL. Returns whether anything is new, or a negative
 * errno.
 */
int sought_learn(struct sought *sought, const struct buf *records, const json_t *scratch,
                 bool failed, struct error *err);

/* Replaces the decoys. A path that does not exist becomes a folder, or with `as_files` a file. */
int sought_plant(struct sought *sought, const struct decoy_state *state, bool as_files,
                 struct error *err);

/* Appends each decoy's path, after a comma. */
void sought_list(const struct sought *sought, struct buf *out);

/* The path whose secret is in `slot`, or NULL. */
const char *sought_origin(const struct sought *sought, unsigned slot);

/* Whether the policy lets each path be read whose secret is in `slot`. */
bool sought_is_permitted(const struct sought *sought, const struct policy *policy, unsigned slot);

/* Takes the decoys away, and forgets the paths. */
void sought_free(struct sought *sought);
