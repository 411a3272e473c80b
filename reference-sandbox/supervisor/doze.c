#include "reference-sandbox/supervisor/doze.h"

#include <limits.h>
#include <signal.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "reference-sandbox/supervisor/meter.h"

/* It runs now and then all the same, or the clock that it keeps for its guest would drift. */
#define AWAKE_MS 500
#define STOPPED_MS 20000

/* The looks at a stopped sandbox come twice as far apart each time. */
#define FIRST_LOOK_MS 10
#define QUIET_US 2000 /* of processor time between two of them */

#define TURNS 20
#define TURN_US 700
#define BETWEEN_TURNS_US 4000

void doze_find_kernel(struct doze *doze, const char *pid_file)
{
	struct error absent;
	int64_t pid;
	AUTO_BUF struct buf text = BUF_INIT(32);
	if (file_read(AT_FDCWD, pid_file, &text, &absent) == 0 &&
	    text_to_int(buf_str(&text), 2, INT_MAX, &pid) == 0)
		doze->kernel = (pid_t)pid;
}

static void set_stopped(struct doze *doze, bool stopped)
{
	if (doze->kernel && stopped != doze->stopped &&
	    kill(doze->kernel, stopped ? SIGSTOP : SIGCONT) == 0)
		doze->stopped = stopped;
	doze->change = clock_ms() + (doze->stopped ? STOPPED_MS : AWAKE_MS);
	doze->look = clock_ms() + FIRST_LOOK_MS;
	doze->cpu_us = 0;
}

/*
 * On gVisor's systrap platform, a helper process that has an answer for the kernel tries to wake it
 * in a tight loop. If the kernel is stopped just then, the helper takes a whole core.
 */
static void wake_if_busy(struct doze *doze, const struct cgroup *group)
{
	int64_t before = doze->cpu_us;
	int64_t since = doze->change - STOPPED_MS;
	doze->cpu_us = meter_cpu_us(group);
	doze->look = clock_ms() + (clock_ms() - since);
	if (before && doze->cpu_us - before > QUIET_US)
		set_stopped(doze, false);
}

void doze_begin(struct doze *doze)
{
	set_stopped(doze, false);
}

void doze_end(struct doze *doze)
{
	set_stopped(doze, false);
	doze->change = 0;
}

void doze_stutter(const struct doze *doze)
{
	for (int turn = 0; turn < TURNS && doze->kernel && !doze->stopped; turn++) {
		usleep(TURN_US);
		kill(doze->kernel, SIGSTOP);
		usleep(BETWEEN_TURNS_US);
		kill(doze->kernel, SIGCONT);
	}
}

int doze_advance(struct doze *doze, const struct cgroup *group)
{
	if (!doze->change)
		return -1;
	if (clock_ms() >= doze->change)
		set_stopped(doze, !doze->stopped);
	else if (doze->stopped && clock_ms() >= doze->look)
		wake_if_busy(doze, group);
	bool looks_first = doze->stopped && doze->look < doze->change;
	int64_t left = (looks_first ? doze->look : doze->change) - clock_ms();
	return left > 0 ? (int)left : 0;
}
