/*
 * The inspector process. It loads what inspections need, and then forks a child for each job that
 * the supervisor passes on. It reads no job itself, so no tenant's bytes can affect the next child.
 */
#pragma once

#include <stdint.h>

#include "common/error.h"

/* What one inspection may use. */
#define INSPECTION_CPU_SEC 30
#define INSPECTION_WALL_SEC 120
#define INSPECTION_MEMORY (1024L << 20) /* besides its job */

/* How many times those seconds it gets, for a job of that size. */
static inline int64_t inspection_scale(uint64_t bytes)
{
	return 1 + (int64_t)(bytes >> 26);
}

/* In the inspector: before it is confined, and after. The second returns when `channel` closes. */
int inspector_prepare(struct error *err);
int inspector_run(int channel, struct error *err);

/* In the supervisor. Afterwards the channel does not block. */
int inspector_await_ready(int channel, int64_t deadline, struct error *err);
