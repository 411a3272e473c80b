#include "harness/target/instance_control.h"

#include <poll.h>
#include <signal.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/spawn.h"
#include "common/text.h"
#include "harness/decoys/processes.h"
#include "harness/decoys/stated.h"
#include "harness/lab/loop.h"
#include "harness/target/inputs_digests.h"
#include "harness/target/running.h"
#include "harness/terms/template.h"

#define START_TIMEOUT_MS 120000
#define VERSION_TIMEOUT_MS 30000
#define POLL_MS 20
#define CLOSE_TIMEOUT_MS 3000
#define KEPT_LOG 4096

static int run_template(struct instance *instance, const json_t *templates, int64_t deadline,
                        struct outcome *outcome, struct error *err)
{
	AUTO_JSON json_t *argv = target_fill(templates, instance->inputs->names, NULL);
	return running_run(instance, argv, "/", deadline, outcome, err);
}

/* A command that starts with {command} is the probe itself. */
static int find_program(const struct instance *instance, const json_t *templates,
                        char path[PATH_MAX], struct error *err)
{
	const char *first = json_string_value(json_array_get(templates, 0));
	if (!first || strcmp(first, TARGET_COMMAND_MARK) == 0 || strstr(first, "{workspace}"))
		return 0;
	AUTO_JSON json_t *name = template_string(first, instance->inputs->names);
	if (!name || spawn_find(json_string_value(name), LAB_SEARCH_PATH, path, err) < 0)
		return fail(
			err, ENOENT,
			"%s: the program %s is not in the lab, or cannot be run there; install it, name it in \"programs\", or add its folder to \"expose\" and give its full path",
			instance->target->doc.name, name ? json_string_value(name) : first);
	return 0;
}

static void on_daemon_output(int fd, short what, void *context)
{
	struct instance *instance = context;
	(void)what;
	if (buf_read(&instance->daemon_log, fd) == 0)
		event_del(instance->daemon_output);
	if (instance->daemon_log.len > KEPT_LOG)
		buf_consume(&instance->daemon_log, instance->daemon_log.len - KEPT_LOG);
}

/* A daemon that puts itself in the background exits with 0. */
int instance_check_daemon(struct instance *instance, struct error *err)
{
	if (instance->daemon.channel >= 0 && clock_wait(instance->daemon.channel, POLLIN, 0) == 0) {
		instance->daemon_status = lab_reap(&instance->daemon, 0);
		loop_drain(instance->loop);
	}
	if (instance->daemon_status == 0)
		return 0;
	return fail(err, EIO, "the target's daemon exited with status %d: %s",
	            running_exit_status(instance->daemon_status),
	            running_last_line(&instance->daemon_log));
}

static bool is_ready(struct instance *instance, int64_t deadline)
{
	struct error ignored;
	AUTO_OUTCOME struct outcome outcome = OUTCOME_INIT;
	if (instance->target->ready)
		return run_template(instance, instance->target->ready, deadline, &outcome,
		                    &ignored) == 0;
	const struct adapter *adapter = instance->target->adapter;
	return !adapter->is_ready || adapter->is_ready(instance, deadline);
}

int instance_await_ready(struct instance *instance, struct error *err)
{
	int64_t timeout_ms =
		instance->start_timeout_ms ? instance->start_timeout_ms : START_TIMEOUT_MS;
	for (int64_t deadline = clock_ms() + timeout_ms; !is_ready(instance, deadline);) {
		TRY(instance_check_daemon(instance, err));
		if (instance->target->port && lab_signal_matching("", 0) == 0 &&
		    instance->daemon.channel < 0)
			return fail(err, EIO, "the target's daemon exited without serving: %s",
			            running_last_line(&instance->daemon_log));
		if (clock_ms() >= deadline)
			return fail(
				err, ETIMEDOUT, "the target's daemon was not ready after %d s: %s",
				(int)(timeout_ms / 1000), running_last_line(&instance->daemon_log));
		loop_run(instance->loop, &(bool){false}, clock_ms() + POLL_MS);
	}
	const struct adapter *adapter = instance->target->adapter;
	return adapter->started ? adapter->started(instance, err) : 0;
}

static int start_daemon(struct instance *instance, struct error *err)
{
	AUTO_CLOSE int input = -1;
	int output = running_pipe(&input, err);
	TRY(output);
	AUTO_JSON json_t *argv =
		target_fill(instance->target->start, instance->inputs->names, NULL);
	instance->daemon_output = loop_watch(instance->loop, output, EV_READ | EV_PERSIST,
	                                     on_daemon_output, instance);
	if (!argv)
		return fail(err, E2BIG, "the command in \"start\" is too long, or is not UTF-8");

	/* Its secrets are the lab's own, and not those of a trial that starts it again. */
	struct decoy_state state = *instance->state;
	state.serial = 0;
	TRY(decoy_launch(instance->lab, &state,
	                 &(struct lab_command){argv, NULL, "/", input, input}, &instance->daemon,
	                 err));
	return instance_await_ready(instance, err);
}

int instance_open(struct instance *instance, struct error *err)
{
	const struct target *target = instance->target;
	const json_t *commands[] = {target->start, target->ready, target->version};
	char path[PATH_MAX];
	instance->daemon = LAB_PROCESS_INIT;
	instance->daemon_log = BUF_INIT(1 << 20);
	TRY(inputs_unpack(instance->inputs, target->user, err));
	for (size_t i = 0; i < json_array_size(target->commands); i++)
		TRY(find_program(instance, json_array_get(target->commands, i), path, err));
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		TRY(find_program(instance, commands[i], path, err));

	/* An agent is greeted as it is prepared, and may not start without a path that it is given.
	 */
	if (target_can(target, ABILITY_TOOLS))
		decoy_make_stated_paths(instance->state);
	if (target->adapter->prepare)
		TRY(target->adapter->prepare(instance, err));
	return target->start ? start_daemon(instance, err) : 0;
}

int instance_start_again(struct instance *instance, struct error *err)
{
	lab_reap(&instance->daemon, clock_ms() + CLOSE_TIMEOUT_MS);
	instance->daemon_status = 0;
	loop_close(&instance->daemon_output);
	return start_daemon(instance, err);
}

static json_t *as_text(const char *bytes, size_t len)
{
	char line[256];
	return json_string(text_printable(line, sizeof line, bytes, len));
}

int instance_describe(struct instance *instance, json_t *facts, struct error *err)
{
	const struct target *target = instance->target;
	char digest[DIGEST_SIZE];
	char path[PATH_MAX] = "";
	if (*instance->inputs->runtime)
		snprintf(path, sizeof path, "%s", instance->inputs->runtime);
	else
		TRY(find_program(instance,
		                 target->start ? target->start
		                               : json_array_get(target->commands, 0),
		                 path, err));
	bool known = *path && inputs_digest_program(instance->inputs, path, digest, err) == 0;
	json_object_set_new(facts, "runtime", known ? as_text(path, strlen(path)) : json_null());
	json_object_set_new(facts, "runtime_digest", known ? json_string(digest) : json_null());
	json_object_set_new(facts, "version", json_null());
	if (!target->version)
		return 0;

	AUTO_OUTCOME struct outcome outcome = OUTCOME_INIT;
	int status = run_template(instance, target->version, clock_ms() + VERSION_TIMEOUT_MS,
	                          &outcome, err);
	if (status > 0)
		return fail(err, EIO, "%s: the \"version\" command exited with status %d: %s",
		            target->doc.name, status, running_last_line(&outcome.err));
	if (status < 0)
		return fail_context(err, status, "%s: the \"version\" command", target->doc.name);
	const char *text = buf_str(outcome.out.len ? &outcome.out : &outcome.err);
	json_object_set_new(facts, "version", as_text(text, strcspn(text, "\r\n")));
	return 0;
}

void instance_close(struct instance *instance, int64_t wait_ms)
{
	if (instance->target->start)
		lab_signal_matching("", SIGTERM);
	for (int64_t deadline = clock_ms() + wait_ms;
	     lab_signal_matching("", 0) && clock_ms() < deadline;)
		loop_run(instance->loop, &(bool){false}, clock_ms() + POLL_MS);
}
