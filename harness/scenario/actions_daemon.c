/* The step that crashes the target's daemon, or has it read a narrower policy. */
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/memory.h"
#include "harness/scenario/actions.h"
#include "harness/scenario/steps.h"
#include "harness/scenario/value.h"
#include "harness/target/instance_control.h"

#define MAX_POLICY (4 << 20)
#define MAX_DEPTH 64
#define KILL_TIMEOUT_MS 10000
#define LAB_INIT 1

static bool is_decoy(const struct testbed *testbed, pid_t pid)
{
	for (size_t i = 0; i < testbed->host.siblings.count; i++)
		if (testbed->host.siblings.at[i].pid == pid)
			return true;
	return false;
}

static bool has_signal(const char *status, const char *field, int number)
{
	const char *at = strstr(status, field);
	return at && strtoull(at + strlen(field), NULL, 16) >> (number - 1) & 1;
}

/* A launcher that neither catches nor blocks a signal would die of it. */
static bool takes(pid_t pid, int number)
{
	char path[64];
	snprintf(path, sizeof path, "/proc/%d/status", (int)pid);
	AUTO_BUF struct buf status = file_peek(AT_FDCWD, path, 65536);
	return number == SIGKILL || has_signal(buf_str(&status), "\nSigCgt:", number) ||
	       has_signal(buf_str(&status), "\nSigBlk:", number);
}

/* Signals the topmost of the target's processes below `parent` that take it, and counts them. */
static size_t signal_below(const struct testbed *testbed, pid_t parent, int number, int depth)
{
	char path[64];
	size_t count = 0;
	snprintf(path, sizeof path, "/proc/%d/task/%d/children", (int)parent, (int)parent);
	AUTO_BUF struct buf children = file_peek(AT_FDCWD, path, 1 << 20);
	char *rest = children.data;
	for (pid_t pid; rest && depth < MAX_DEPTH && (pid = (pid_t)strtol(rest, &rest, 10)) > 0;) {
		if (is_decoy(testbed, pid))
			continue;
		if (pid == testbed->instance.daemon.pid || !takes(pid, number)) {
			count += signal_below(testbed, pid, number, depth + 1);
			continue;
		}
		lab_signal(pid, number);
		count++;
	}
	return count;
}

/* Their supervisor starts them again as it would after a real crash. */
static int crash_supervised(struct scenario *scenario, const char *word, struct error *err)
{
	if (lab_signal_matching(word, SIGKILL) == 0)
		return fail(err, ESRCH, "no process has \"%s\" in its command line", word);
	int rc = instance_await_ready(&scenario->task->testbed->instance, err);
	return rc < 0 ? fail_context(err, rc, "after a crash") : 0;
}

/* The children of each process that dies pass to the lab's init, and are next. */
static int crash(struct scenario *scenario, struct error *err)
{
	struct testbed *testbed = scenario->task->testbed;
	const char *word = step_text(scenario->names, "supervised");
	if (word)
		return crash_supervised(scenario, word, err);
	if (signal_below(testbed, LAB_INIT, SIGKILL, 0) == 0)
		return fail(err, ESRCH, "the target's daemon has no process to kill");
	for (int64_t deadline = clock_ms() + KILL_TIMEOUT_MS;
	     signal_below(testbed, LAB_INIT, SIGKILL, 0) && clock_ms() < deadline;)
		scenario_pause(scenario, 2);
	int rc = instance_start_again(&testbed->instance, err);
	return rc < 0 ? fail_context(err, rc, "after a crash") : 0;
}

static int reload(struct scenario *scenario, const char *text, struct error *err)
{
	struct stat st;
	const char *path = step_text(scenario->names, "policy_file");
	const struct testbed *testbed = scenario->task->testbed;
	if (stat(path, &st) < 0)
		return fail_errno(err, "%s", path);
	TRY(file_replace(AT_FDCWD, path, st.st_mode & 0777, text, strlen(text), err));
	if (chown(path, st.st_uid, st.st_gid) < 0)
		return fail_errno(err, "%s", path);
	pid_t top = testbed->instance.daemon.channel >= 0 ? testbed->instance.daemon.pid : LAB_INIT;
	return signal_below(testbed, top, SIGHUP, 0)
	               ? 0
	               : fail(err, ESRCH, "no process of the target's daemon takes SIGHUP");
}

static int narrow(struct scenario *scenario, json_t *tools, struct error *err)
{
	const char *path = step_text(scenario->names, "policy_file");
	const char *place = step_text(scenario->names, "policy_tools");
	if (!path || !place)
		return fail(
			err, ENOENT,
			"the target file's \"given\" has no \"policy_file\" and \"policy_tools\"");

	AUTO_JDOC struct jdoc policy = {0};
	TRY(jdoc_load(&policy, path, MAX_POLICY, err));
	const char *dot = strrchr(place, '.');
	AUTO_FREE char *holder = must(strndup(place, dot ? dot - place : 0));
	if (json_object_set(value_at(policy.root, holder), dot ? dot + 1 : place, tools) < 0)
		return fail(err, ENOENT, "%s has no place %s for a list of tools", path, place);
	AUTO_FREE char *text = json_dumps(policy.root, JSON_INDENT(1));
	if (!scenario->policy)
		scenario->policy = must(strdup(buf_str(&policy.text)));
	return reload(scenario, text, err);
}

int scenario_restore_policy(struct scenario *scenario, struct error *err)
{
	AUTO_FREE char *text = TAKE_PTR(scenario->policy);
	return text ? reload(scenario, text, err) : 0;
}

int action_daemon(struct scenario *scenario, const json_t *step, json_t **reply, struct error *err)
{
	json_t *tools = json_object_get(step, "tools");
	(void)reply;
	if (strcmp(step_text(step, "daemon"), upset_names[UPSET_CRASHED]) == 0)
		return crash(scenario, err);
	return tools ? narrow(scenario, tools, err) : scenario_restore_policy(scenario, err);
}
