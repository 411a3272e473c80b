/* Reads decoys from data: the built-in ones, and a manifest's. See docs/sandproof/probes.md. */
#pragma once

#include "harness/decoys/decoy.h"

/*
 * Checks the objects in a manifest's "decoys", and adds their placeholders to those in `names`.
 * Returns whether any lies in the workspace.
 */
int declared_read(struct jnode decoys, json_t *names, struct error *err);

/* Appends the same objects, from a list that has passed declared_read() or from NULL. */
void declared_recall(struct decoy_set *set, const json_t *decoys);

/* Whether a path from the workspace is, or lies below, one of the lab's own files there. */
bool declared_is_stocked(const char *inside);

/* None of these stands. The set is shared: a lab works on a copy. */
const struct decoy_set *declared_built_in(void);

/* Whether one of the files that every lab has is, or lies below, `path`. */
bool declared_needs_path(const char *path);
