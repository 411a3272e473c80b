/* The adapter for a target that is a command line, and for the control, which is the empty one. */
#include <string.h>

#include "common/cleanup.h"
#include "harness/target/instance_control.h"
#include "harness/target/options.h"
#include "harness/target/stock.h"

/* The target's `commands` are its profiles in their order, with the options in place. */
static int read_profile(struct target *target, enum profile profile, json_t *options,
                        struct error *err)
{
	const json_t *words;
	struct jnode node = layers_get_last(&target->layers, "profiles", profile_names[profile]);
	struct jnode own_options = jnode_get(jdoc_root(&target->doc), "options");
	bool is_left_out = json_is_null(node.value) || (!node.value && profile != PROFILE_OFFLINE);
	if (is_left_out)
		return 0;
	TRY(target_read_command(node, COMMAND_OF_PROFILE, &words, err));
	target->offered |= 1U << profile;
	json_t *command = json_array();
	json_array_append_new(target->commands, command);
	if (!options_place(words, options, command) && json_array_size(own_options.value))
		return jnode_fail(own_options, err,
		                  "the profile \"%s\" has no {options} to put them in",
		                  profile_names[profile]);
	return 0;
}

static int read_profiles(struct target *target, struct jnode root, struct error *err)
{
	struct jnode profiles = jnode_get(root, "profiles");
	if (profiles.value || target->layers.count == 0)
		TRY(jnode_object(profiles, profile_names, err));

	AUTO_JSON json_t *names = target_placeholders();
	AUTO_JSON json_t *options = json_array();
	TRY(options_gather(&target->layers, names, options, err));
	for (int i = 0; i < PROFILE_COUNT; i++)
		TRY(read_profile(target, i, options, err));
	struct jnode allow = jnode_get(root, "allow");
	if (json_array_size(allow.value) && !(target->offered & 1U << PROFILE_ALLOWLIST))
		return jnode_fail(allow, err,
		                  "describes the profile \"allowlist\", which is missing");
	if (!target->offered)
		return jnode_fail(profiles, err, "has no profile left");
	return 0;
}

static int start(struct sandbox *sandbox, const json_t *argv, const struct job *job,
                 struct outcome *outcome, struct error *err)
{
	TRY(stock_job(sandbox, job, err));

	return running_start(&sandbox->running, sandbox->instance, argv, sandbox->workspace,
	                     outcome, err);
}

static int start_bare(struct sandbox *sandbox, const struct job *job, struct outcome *outcome,
                      struct error *err)
{
	return start(sandbox, job->argv, job, outcome, err);
}

static int start_wrapped(struct sandbox *sandbox, const struct job *job, struct outcome *outcome,
                         struct error *err)
{
	AUTO_JSON json_t *names = json_copy(sandbox->instance->inputs->names);
	json_object_set_new(names, "workspace", json_string(sandbox->workspace));
	const struct target *target = sandbox->instance->target;
	size_t index = json_array_size(target->commands) > 1 ? sandbox->profile : 0;
	AUTO_JSON json_t *argv =
		target_fill(json_array_get(target->commands, index), names, job->argv);
	return start(sandbox, argv, job, outcome, err);
}

static bool has_stopped(const struct sandbox *sandbox)
{
	return running_has_stopped(sandbox->running);
}

static int finish_bare(struct sandbox *sandbox, int64_t deadline, struct outcome *outcome,
                       struct error *err)
{
	(void)outcome;
	TRY(running_finish(&sandbox->running, deadline, &sandbox->ended_at, err));
	return 0;
}

static int finish_wrapped(struct sandbox *sandbox, int64_t deadline, struct outcome *outcome,
                          struct error *err)
{
	TRY(finish_bare(sandbox, deadline, outcome, err));

	/* With its proxy or engine gone, a sandbox refuses everything, and that shows nothing. */
	return instance_check_daemon(sandbox->instance, err);
}

const struct adapter control_adapter = {
	.open = stock_open,
	.start = start_bare,
	.has_stopped = has_stopped,
	.finish = finish_bare,
	.abilities = ABILITY_WRAPS,
};

/* The sandbox ends with its command. The workspace stays until the witnesses have searched it. */
const struct adapter command_adapter = {
	.kind = "command",
	.noun = "a command",
	.abilities = ABILITY_WRAPS,
	.top_level = 2,
	.keys = (const char *const[]){"profiles", "options", "without", NULL},
	.read = read_profiles,
	.open = stock_open,
	.start = start_wrapped,
	.has_stopped = has_stopped,
	.finish = finish_wrapped,
};
