/* Reads a sandbox's cgroup, v1 or v2. */
#pragma once

#include "common/cgroup.h"
#include "reference-sandbox/supervisor/protocol.h"

/* A counter that this kernel does not keep reads as 0. */
void meter_read(const struct cgroup *group, struct usage *usage);

int64_t meter_cpu_us(const struct cgroup *group);

/* What the group uses now, less the cached files that the kernel could drop. */
int64_t meter_held_bytes(const struct cgroup *group);

/*
 * The kernel's answer to a lack of memory is to kill one process, and gVisor may limp on without
 * it. Under v2 this has it kill them all, and sets *alarm to -1. Under v1 *alarm becomes a
 * descriptor that is readable once the group has run out.
 */
int meter_watch_memory(const struct cgroup *group, int *alarm, struct error *err);
