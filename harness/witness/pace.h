/*
 * The rate at which processor time was used throughout a run. A runtime works outside the quota
 * while it starts and ends a sandbox, so neither the peak nor the mean will do. The run is cut into
 * slices, and its pace is the highest rate that it reached again in every PACE_SPAN of them.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define PACE_SLICE_MS 200 /* two periods of a CPU quota */
#define PACE_SPAN 4

/*
 * Two spans, since one burst can lie in every span of a shorter time. A probe must keep busy for
 * two slices more, as its first and its last are shared with the runtime's work.
 */
#define PACE_STEADY_MS (2 * PACE_SPAN * PACE_SLICE_MS)

struct pace {
	int64_t slice_began_ms;
	int64_t slice_began_us;
	int64_t recent[PACE_SPAN];
	size_t slices;
	int64_t millicores; /* 0 until there have been PACE_SPAN slices */
};

/* `used_us` is the processor time so far. */
struct pace pace_begin(int64_t now_ms, int64_t used_us);
void pace_sample(struct pace *pace, int64_t now_ms, int64_t used_us);
