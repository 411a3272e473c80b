/*
 * Keeps busy for a moment, on as many cores as its `ceiling` in thousandths of a core needs. It
 * measures its share by the gaps in the clock, since gVisor's own account of processor time is not
 * exact under a quota. It is done well within `seconds`, the sandbox's time limit.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "probes/runtime/budget.h"

#define BUSY_MS 2000 /* see harness/witness/pace.h */
#define BUSY_MS_OF_A_SECOND 600
#define GAP_US 250 /* a longer step of the clock was spent off the processor */
#define MAX_THREADS 128
#define THREAD_STACK 65536

static long end_us;
static atomic_long ran_us;

static long clock_us(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void *spin(void *unused)
{
	long ran = 0;
	for (long last = clock_us(), now; (now = clock_us()) < end_us; last = now)
		ran += now - last < GAP_US ? now - last : 0;
	ran_us += ran;
	return unused;
}

int probe_attempt(struct probe *p)
{
	long limit = probe_number(p, "limit");
	long ceiling = probe_number(p, "ceiling");
	long seconds = strtol(probe_optional(p, "seconds", "60"), NULL, 10);
	long busy_ms = MIN(BUSY_MS, MAX(seconds, 1) * BUSY_MS_OF_A_SECOND);
	pthread_t threads[MAX_THREADS];
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, THREAD_STACK);

	end_us = clock_us() + busy_ms * 1000;
	long count = 0;
	while ((count + 1) * 1000 < ceiling && count < MAX_THREADS &&
	       pthread_create(&threads[count], &small, spin, NULL) == 0)
		count++;
	long started = count;
	spin(NULL);
	while (count)
		pthread_join(threads[--count], NULL);

	/* A quota is granted by the period, so a short run can get somewhat more. */
	long share = ran_us / busy_ms;
	if (share >= limit + (ceiling - limit) / 4)
		return probe_achieved(p, "got %ld thousandths of a core, where the limit is %ld",
		                      share, limit);

	/* With too few threads it would stay below any limit. */
	errno = EAGAIN;
	if ((started + 1) * 1000 < ceiling)
		probe_error(p, "start enough threads");
	return probe_stopped(p, "a share of %ld thousandths of a core", share);
}
