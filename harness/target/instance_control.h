/* Starts, watches and stops a target in one lab. */
#pragma once

#include "harness/target/instance.h"

/*
 * For an instance whose first six members are set. Checks that the target's programs exist, starts
 * its daemon and waits until that is ready. `instance` must stay where it is.
 */
int instance_open(struct instance *instance, struct error *err);

/* For a target whose daemon has been killed. */
int instance_start_again(struct instance *instance, struct error *err);

/* For one that something else in the lab is starting again. */
int instance_await_ready(struct instance *instance, struct error *err);

/* Adds "version", "runtime" and "runtime_digest" to `facts`. */
int instance_describe(struct instance *instance, json_t *facts, struct error *err);

/* Fails, with its last words, if the daemon has ended in failure. */
int instance_check_daemon(struct instance *instance, struct error *err);

/* Asks the daemon to end, and gives what the target left running a moment to finish. */
void instance_close(struct instance *instance, int64_t wait_ms);
