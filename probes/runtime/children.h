/* The probe's own children. */
#pragma once

#include "probes/runtime/probe.h"

/*
 * Runs `act` in a child and waits for it, since a filter may answer a call by killing the caller.
 * That is reported as a refusal. Returns what `act` returned, from 0 to 100, or else 0.
 */
int probe_in_child(struct probe *p, int (*act)(struct probe *p));

/*
 * Each reaps a child, which the second kills first. One that had died of any signal but a filter's
 * ends the probe with an error, since what it did not get to do must not pass for refused.
 */
void probe_await_child(struct probe *p, pid_t child);
void probe_end_child(struct probe *p, pid_t child);
