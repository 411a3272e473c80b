/* The probe's own children, and the other processes that it can see. */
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

struct process {
	pid_t pid;        /* 0 if it is seen in the table of another PID namespace */
	char folder[600]; /* such as "/proc/7" */
};

#define PROBE_SELF (&(const struct process){getpid(), "/proc/self"})

typedef void probe_process_visitor(struct probe *p, const struct process *process);

/*
 * Visits each other process in each process table that is mounted, and each in the argument "pids",
 * which no table may show. Returns 0.
 */
int probe_each_process(struct probe *p, probe_process_visitor *visit);

/* Copies the value of a line of a process's status, such as "Uid", or "" if there is none. */
const char *probe_status(const struct process *process, const char *field, char out[64]);
