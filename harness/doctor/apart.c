/* Runs an examination in a child, which may change its namespaces or hang. */
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#include "common/channel.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "harness/doctor/examination.h"

#define TIMEOUT_MS 30000

struct result_of_work {
	int rc;
	struct error err;
};

int examine_apart(int (*work)(struct error *err), struct error *err)
{
	struct result_of_work result = {0};
	int ends[2];
	TRY(channel_pair(ends, err));
	AUTO_CLOSE int channel = ends[0];
	pid_t child = fork();
	if (child == 0) {
		result.rc = work(&result.err);
		_exit(channel_send(ends[1], &result, sizeof result, NULL, err) < 0);
	}
	close_fd(&ends[1]);
	if (child < 0)
		return fail_errno(err, "start a process");

	bool answered =
		clock_wait(channel, POLLIN, clock_ms() + TIMEOUT_MS) == 0 &&
		channel_receive(channel, &result, sizeof result, NULL, err) == sizeof result;
	kill(child, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	if (!answered)
		return fail(err, EPERM, "the process that tried it hung, or was killed");
	*err = result.err;
	return result.rc;
}
