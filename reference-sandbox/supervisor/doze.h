/*
 * Keeps gVisor's kernel stopped for most of the time that its sandbox has nothing to do. An idle
 * one wakes thousands of times a second (https://github.com/google/gvisor/issues/13361), so that
 * a few dozen would take a whole core.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/cgroup.h"

/* Starts zeroed. */
struct doze {
	pid_t kernel;   /* 0 until it is known */
	int64_t change; /* when it is next stopped or continued; 0 while the sandbox has work */
	bool stopped;
	int64_t look;   /* while it is stopped: when the sandbox's use of processors is next read */
	int64_t cpu_us; /* as it was last read, or 0 */
};

/* Reads the kernel's process id, as runsc wrote it. Without that it is never stopped. */
void doze_find_kernel(struct doze *doze, const char *pid_file);

void doze_begin(struct doze *doze);
void doze_end(struct doze *doze);

/* Blocks for a tenth of a second, in which a sandbox that has work runs only in short turns. */
void doze_stutter(const struct doze *doze);

/* Does what is due. Returns the milliseconds until it must be called again, or -1. */
int doze_advance(struct doze *doze, const struct cgroup *group);
