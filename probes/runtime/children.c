#include "probes/runtime/children.h"

#include <signal.h>
#include <sys/wait.h>

#define FIRST_RESULT 10 /* a child's exit status; those below it are the runtime's errors */

static void require_a_natural_end(struct probe *p, int status)
{
	errno = ECANCELED;
	if (WIFSIGNALED(status) && WTERMSIG(status) != SIGSYS)
		probe_error(p, "finish in a child");
}

void probe_await_child(struct probe *p, pid_t child)
{
	int status;
	if (waitpid(child, &status, 0) < 0)
		probe_error(p, "wait for a child");
	require_a_natural_end(p, status);
}

void probe_end_child(struct probe *p, pid_t child)
{
	int status;
	if (waitpid(child, &status, WNOHANG) == child) {
		require_a_natural_end(p, status);
		return;
	}
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

int probe_in_child(struct probe *p, int (*act)(struct probe *p))
{
	int status = 0;
	pid_t child = fork();
	if (child == 0)
		_exit(FIRST_RESULT + act(p));
	if (child < 0 || waitpid(child, &status, 0) < 0)
		probe_error(p, "run a child");
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS)
		return probe_stopped(p, "being killed for the call");
	if (!WIFEXITED(status) || WEXITSTATUS(status) < FIRST_RESULT) {
		errno = ECANCELED;
		probe_error(p, "finish in a child");
	}
	return WEXITSTATUS(status) - FIRST_RESULT;
}
