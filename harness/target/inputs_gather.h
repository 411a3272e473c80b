/* Finds on the machine all that a target file names. */
#pragma once

#include "harness/target/inputs.h"

/*
 * `runsc` is the program behind {runsc}, or NULL to look in PATH. Returns -EINVAL for a fault in
 * the target file, and another code if the machine lacks something. Builds the default image if the
 * target needs it and it is missing.
 */
int inputs_gather(struct inputs *inputs, const struct target *target, const char *runsc,
                  struct error *err);

bool inputs_needs_default_image(const struct target *target);

/* Where the lab shows a path that one of the adapter's `path_keys` gives. Returns out. */
char *inputs_shown_at(const char *key, size_t index, char out[PATH_MAX]);
