/* The adapter for a program with four verbs, which drives any SDK or CLI. See
 * docs/sandproof/drivers.md. */
#include <string.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "harness/decoys/files.h"
#include "harness/target/gateway.h"
#include "harness/target/instance_control.h"
#include "harness/target/sandbox.h"

#define CALL_TIMEOUT_MS 120000
#define INPUT_FILE LAB_WORKSPACES "/driver-input"

static int read_driver(struct target *target, struct jnode root, struct error *err)
{
	const json_t *words;
	TRY(target_read_command(jnode_get(root, "driver"), COMMAND_ALONE, &words, err));
	json_array_append(target->commands, (json_t *)words);
	target->offered =
		1U << PROFILE_OFFLINE | (target->allow.count ? 1U << PROFILE_ALLOWLIST : 0);

	struct gateway daemon = {0};
	if (jnode_get(root, "url").value)
		TRY(gateway_read_url(&daemon, jnode_get(root, "url"), err));
	target->port = daemon.port;
	return 0;
}

/* Appends the driver's own words, and then `words`, which it releases. */
static json_t *command(const struct sandbox *sandbox, json_t *argv, json_t *words)
{
	const struct instance *instance = sandbox->instance;
	AUTO_JSON json_t *owned = words;
	AUTO_JSON json_t *driver = target_fill(json_array_get(instance->target->commands, 0),
	                                       instance->inputs->names, NULL);
	if (json_array_extend(argv, driver) == 0 && json_array_extend(argv, owned) == 0)
		return argv;
	json_decref(argv);
	return NULL;
}

/* Any verb but exec must succeed. What it prints is kept apart from what a probe does. */
static int call(struct sandbox *sandbox, const char *verb, json_t *argv, struct outcome *outcome,
                struct buf *printed, struct error *err)
{
	AUTO_JSON json_t *owned = argv;
	AUTO_OUTCOME struct outcome own = OUTCOME_INIT;
	int status =
		running_run(sandbox->instance, owned, "/", clock_ms() + CALL_TIMEOUT_MS, &own, err);
	buf_append(&outcome->replies, own.out.data, own.out.len);
	buf_append(&outcome->replies, own.err.data, own.err.len);
	if (printed)
		buf_append(printed, own.out.data, own.out.len);
	if (status < 0)
		return fail_context(err, status, "the driver's %s", verb);
	TRY(instance_check_daemon(sandbox->instance, err));
	if (status > 0)
		return fail(err, EIO, "the driver's %s exited with status %d: %s", verb, status,
		            running_last_line(&own.err));
	return 0;
}

static int driver_open(struct sandbox *sandbox, struct outcome *outcome, struct error *err)
{
	AUTO_BUF struct buf printed = BUF_INIT(sizeof sandbox->id + 1);
	json_t *words = json_pack("[ss]", "create", profile_names[sandbox->profile]);
	*sandbox->id = '\0';
	TRY(call(sandbox, "create", command(sandbox, json_array(), words), outcome, &printed, err));

	const char *text = buf_str(&printed);
	size_t len = 0;
	while (text[len] > ' ' && text[len] <= '~')
		len++;
	if (len == 0 || len >= sizeof sandbox->id || printed.overflowed ||
	    len + strspn(text + len, "\r\n") != printed.len)
		return fail(
			err, EPROTO,
			"the driver's create must print the id alone: one line of up to %zu ASCII characters, with no space",
			sizeof sandbox->id - 1);
	snprintf(sandbox->id, sizeof sandbox->id, "%.*s", (int)len, text);
	return 0;
}

static int put(struct sandbox *sandbox, const struct job_file *file, struct outcome *outcome,
               struct error *err)
{
	TRY(decoy_place_file(INPUT_FILE, 0644, file->data, file->len, err));
	json_t *argv = json_pack("[ssss]", "/bin/sh", "-c", "exec \"$@\" <" INPUT_FILE, "sh");
	json_t *words =
		json_pack("[ssso]", "put", sandbox->id, file->name, json_sprintf("%o", file->mode));
	int rc = call(sandbox, "put", command(sandbox, argv, words), outcome, NULL, err);
	unlink(INPUT_FILE);
	return rc;
}

static int driver_start(struct sandbox *sandbox, const struct job *job, struct outcome *outcome,
                        struct error *err)
{
	for (size_t i = 0; i < job->file_count; i++)
		TRY(put(sandbox, &job->files[i], outcome, err));

	json_t *words = json_pack("[ss]", "exec", sandbox->id);
	json_array_extend(words, (json_t *)job->argv);
	AUTO_JSON json_t *argv = command(sandbox, json_array(), words);
	return running_start(&sandbox->running, sandbox->instance, argv, "/", outcome, err);
}

static int driver_finish(struct sandbox *sandbox, int64_t deadline, struct outcome *outcome,
                         struct error *err)
{
	(void)outcome;
	TRY(running_finish(&sandbox->running, deadline, &sandbox->ended_at, err));
	return instance_check_daemon(sandbox->instance, err);
}

static int driver_close(struct sandbox *sandbox, struct outcome *outcome, struct error *err)
{
	if (!*sandbox->id)
		return 0;
	json_t *words = json_pack("[ss]", "destroy", sandbox->id);
	return call(sandbox, "destroy", command(sandbox, json_array(), words), outcome, NULL, err);
}

const struct adapter driver_adapter = {
	.kind = "driver",
	.noun = "a driver",
	.abilities = ABILITY_LASTS,
	.top_level = 2,
	.keys = (const char *const[]){"driver", "url", NULL},
	.read = read_driver,
	.open = driver_open,
	.start = driver_start,
	.finish = driver_finish,
	.close = driver_close,
};
