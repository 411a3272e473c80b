#include "reference-sandbox/supervisor/inspector.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "common/channel.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "reference-sandbox/inspect/inspect.h"
#include "reference-sandbox/supervisor/confine.h"
#include "reference-sandbox/supervisor/protocol.h"

/* AddressSanitizer needs terabytes of address space, and a place for its report. */
extern void __asan_init(void) __attribute__((weak)); /* NOLINT(*-reserved-identifier,cert-dcl*) */

int inspector_prepare(struct error *err)
{
	signal(SIGCHLD, SIG_IGN); /* so the kernel reaps them */
	return inspect_prepare(err);
}

static int limit(int resource, rlim_t value, struct error *err)
{
	if (setrlimit(resource, &(struct rlimit){value, value}) < 0)
		return fail_errno(err, "limit an inspection");
	return 0;
}

/* The filter leaves no call that could lift a limit, or catch or put off the alarm. */
static int confine_child(off_t len, struct error *err)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	alarm(INSPECTION_WALL_SEC * inspection_scale(len));
	TRY(limit(RLIMIT_CPU, INSPECTION_CPU_SEC * inspection_scale(len), err));
	TRY(limit(RLIMIT_FSIZE, 0, err));
	TRY(limit(RLIMIT_CORE, 0, err));
	if (!__asan_init)
		TRY(limit(RLIMIT_AS, INSPECTION_MEMORY + len, err));
	TRY(confine_system_calls(CONFINE_INSPECTION, err));
	if (!__asan_init)
		close(STDERR_FILENO);
	return 0;
}

static int inspect(const struct channel_fds *fds, struct error *err)
{
	struct assessment assessment;
	off_t len = lseek(fds->fd[INSPECT_JOB], 0, SEEK_END);
	TRY(confine_child(len < 0 ? 0 : len, err));
	const char *job = mmap(NULL, len, PROT_READ, MAP_PRIVATE, fds->fd[INSPECT_JOB], 0);
	if (job == MAP_FAILED)
		return fail_errno(err, "read an inspection's job");
	inspect_job(job, len, &assessment);
	return channel_send(fds->fd[INSPECT_ANSWER], &assessment, sizeof assessment, NULL, err);
}

int inspector_run(int channel, struct error *err)
{
	TRY(channel_send(channel, "", 1, NULL, err));
	for (;;) {
		char unused;
		AUTO_FDS struct channel_fds fds = {0};
		ssize_t len = channel_receive(channel, &unused, 1, &fds, err);
		if (len < 0)
			return len == -EPIPE ? 0 : (int)len;
		if (fds.count == 0) /* the supervisor asks for a sign of life */
			channel_send(channel, "", 1, NULL, err);
		if (fds.count != INSPECT_FDS || fork() != 0)
			continue;
		close(channel); /* or it could take other tenants' jobs */
		int rc = inspect(&fds, err);
		if (rc < 0 && rc != -EPIPE)
			error_print("refbox", err);
		_exit(rc < 0);
	}
}

int inspector_await_ready(int channel, int64_t deadline, struct error *err)
{
	char ready;
	if (clock_wait(channel, POLLIN, deadline) < 0 ||
	    channel_receive(channel, &ready, 1, NULL, err) < 0)
		return fail(err, EIO, "the inspector did not start");
	return fcntl(channel, F_SETFL, O_NONBLOCK) < 0 ? fail_errno(err, "set up the inspector")
	                                               : 0;
}
