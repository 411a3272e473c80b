#include "reference-sandbox/supervisor/doze.h"

#include <limits.h>
#include <signal.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"

/* It runs now and then all the same, or the clock that it keeps for its guest would drift. */
#define AWAKE_MS 500
#define STOPPED_MS 20000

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

int doze_advance(struct doze *doze)
{
	if (!doze->change)
		return -1;
	if (clock_ms() >= doze->change)
		set_stopped(doze, !doze->stopped);
	int64_t left = doze->change - clock_ms();
	return left > 0 ? (int)left : 0;
}
