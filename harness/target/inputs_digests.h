/* The digests of what a target runs. docs/sandproof/targets.md says what each one covers. */
#pragma once

#include "harness/target/inputs.h"

/*
 * Sets the inputs' `policy_digest` and `covered`, and adds to its `programs`. `policy` has the
 * settings and the copied files, and `exposed` is {label: path} of what the target file exposes.
 */
int inputs_digests_gather(struct inputs *inputs, const struct target *target, json_t *policy,
                          const json_t *exposed, struct error *err);

/* The digest of one of the target's programs, in a lab or outside: see program_digest(). */
int inputs_digest_program(const struct inputs *inputs, const char *path, char out[DIGEST_SIZE],
                          struct error *err);

/* Adds a program to the inputs' `programs`. */
int inputs_digests_add_program(struct inputs *inputs, const char *name, const char *path,
                               struct error *err);
