#include "reference-sandbox/guest/lineage.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "common/cleanup.h"
#include "reference-sandbox/guest/daemon.h"

#define FIRST_GROUP 100000
#define MAX_ROUNDS 2000

gid_t lineage_group(const struct job *job)
{
	return job->run.act == WIRE_EXEC ? 0 : FIRST_GROUP + job->id;
}

static bool reap_one(int options)
{
	int status;
	pid_t pid = waitpid(-1, &status, options | __WALL);
	EACH_JOB (job)
		if (pid > 0 && job->pid == pid) {
			job->pid = 0;
			job->done.exit_code =
				WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
		}
	return pid > 0;
}

void lineage_reap(void)
{
	while (reap_one(WNOHANG))
		continue;
}

/* The last match, because the name on the first line is the process's own choice. */
static bool is_in_group(int processes, const char *pid, gid_t group)
{
	static const char label[] = "\nGroups:";
	char text[2048];
	snprintf(text, sizeof text, "%s/status", pid);
	AUTO_CLOSE int status = openat(processes, text, O_RDONLY | O_CLOEXEC);
	ssize_t len = status < 0 ? -1 : read(status, text, sizeof text - 1);
	if (len <= 0)
		return false;
	text[len] = '\0';
	const char *line = NULL;
	for (const char *at = text; (at = strstr(at, label)); at++)
		line = at + strlen(label);
	require(line, "tell whose a process is");
	line += strspn(line, " \t");
	return (*line == '\n' ? 0 : strtoul(line, NULL, 10)) == group;
}

/*
 * One that forks and exits cannot slip through: the eldest of a line is the agent's child, and so
 * stays listed until the agent has reaped it.
 */
bool lineage_signal(gid_t group, int signal)
{
	AUTO_DIR DIR *processes = opendir("/proc");
	bool found = false;
	if (!processes)
		give_up("list the processes");
	for (struct dirent *entry; (entry = readdir(processes));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		if (pid <= 1 || !is_in_group(dirfd(processes), entry->d_name, group))
			continue;
		found = true;
		kill(pid, signal);
	}
	return found;
}

void lineage_kill_all(void)
{
	/* Orphans become the agent's children, so having none means that nothing is left. */
	do
		kill(-1, SIGKILL);
	while (reap_one(0) || errno == EINTR);
}

static bool has_groups(void)
{
	EACH_JOB (job)
		if (job->run.act == WIRE_PROCESS || job->run.act == WIRE_CONTEXT)
			return true;
	return false;
}

void lineage_kill(gid_t group)
{
	if (has_groups())
		for (int round = 0; round < MAX_ROUNDS; round++) {
			lineage_reap();
			if (!lineage_signal(group, SIGKILL))
				return;
			usleep(1000);
		}
	lineage_kill_all();
}
