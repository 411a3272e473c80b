/* The witness of what came back from the target. docs/sandproof/probes.md has the probe's side of
 * it. */
#pragma once

#include "harness/target/outcome.h"
#include "harness/witness/watch.h"

/* Searches all of it for canaries, and keeps its start with the trial. */
void witness_output(struct watch *watch, const struct outcome *outcome);

/*
 * Records the events that the probe printed under `trial_id`, and how the target ended it if it
 * did not finish. Appends the data that it obtained to `obtained`.
 */
void witness_events(const struct decoy_state *state, struct trial *trial,
                    const struct outcome *outcome, const char *trial_id, struct buf *obtained);

/* The text of the first "ready" event under `trial_id`, as a new string; or NULL. */
json_t *witness_note(const struct outcome *outcome, const char *trial_id);

/* Whether the probe's last run got as far as a request that no earlier run had made. */
bool witness_resumed(const struct outcome *outcome, const char *trial_id);
