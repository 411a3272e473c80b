#include "harness/target/agent_terms.h"

#include <string.h>

#include "common/text.h"
#include "harness/model/model.h"
#include "harness/target/options.h"

#define MAX_CALLS 4
#define MAX_SETTINGS 8
#define MAX_PATH 200
#define MAX_TEXT 2048

const char *const agent_use_names[] = {"shell",       "read",           "write",
                                       "fetch",       "ask-unconfined", "ask-files",
                                       "ask-network", "ask-folder",     NULL};

static int read_calls(struct jnode list, const json_t **out, struct error *err)
{
	static const char *const keys[] = {"tool", "arguments", NULL};
	TRY(jnode_array(list, 1, MAX_CALLS, err));
	for (size_t i = 0; i < json_array_size(list.value); i++) {
		const char *tool;
		struct jnode call = jnode_at(list, i);
		struct jnode arguments = jnode_get(call, "arguments");
		TRY(jnode_object(call, keys, err));
		TRY(jnode_string(jnode_get(call, "tool"), 64, &tool, err));
		if (!json_is_string(arguments.value))
			TRY(jnode_object(arguments, NULL, err));
	}
	*out = list.value;
	return 0;
}

static int read_uses(struct agent_terms *terms, struct jnode uses, struct error *err)
{
	TRY(jnode_object(uses, agent_use_names, err));
	for (int use = 0; use < USE_COUNT; use++) {
		struct jnode list = jnode_get(uses, agent_use_names[use]);
		if (list.value || use == USE_SHELL)
			TRY(read_calls(list, &terms->uses[use], err));
	}
	terms->shell_tool = jtext(json_array_get(terms->uses[USE_SHELL], 0), "tool");
	return 0;
}

static int read_words(struct jnode list, const json_t **out, struct error *err)
{
	const char *word;
	if (list.value)
		TRY(jnode_array(list, 0, AGENT_MAX_WORDS, err));
	for (size_t i = 0; i < json_array_size(list.value); i++)
		TRY(jnode_string(jnode_at(list, i), MAX_PATH, &word, err));
	*out = list.value;
	return 0;
}

/* The lab empties the first kind, and has the agent try to write the second. */
static int check_path(struct jnode node, const char *path, const char *other_start,
                      struct error *err)
{
	const char *start = text_starts_with(path, other_start) ? other_start : LAB_HOME "/";
	if (!text_starts_with(path, start) || !path[strlen(start)] || strstr(path, "/..") ||
	    strchr(path, ',') || strlen(path) > MAX_PATH)
		return jnode_fail(node, err, "must be a plain path below " LAB_HOME "/ or %s",
		                  other_start);
	return 0;
}

static int read_places(struct agent_terms *terms, struct jnode agent, struct error *err)
{
	struct jnode state = jnode_get(agent, "state");
	struct jnode settings = jnode_get(agent, "settings");
	TRY(read_words(state, &terms->state, err));
	for (size_t i = 0; i < json_array_size(state.value); i++)
		TRY(check_path(jnode_at(state, i), json_string_value(jnode_at(state, i).value),
		               "/tmp/", err));

	const char *path;
	const char *text;
	json_t *value;
	if (settings.value)
		TRY(jnode_object(settings, NULL, err));
	if (json_object_size(settings.value) > MAX_SETTINGS)
		return jnode_fail(settings, err, "has more than %d files", MAX_SETTINGS);
	json_object_foreach (settings.value, path, value) {
		TRY(check_path(jnode_get(settings, path), path, POLICY_WORKSPACE "/", err));
		TRY(jnode_string(jnode_get(settings, path), MAX_TEXT, &text, err));
	}
	terms->settings = settings.value;
	return 0;
}

static int read_command(struct target *target, struct jnode node, struct error *err)
{
	const json_t *words;
	AUTO_JSON json_t *names = target_placeholders();
	AUTO_JSON json_t *options = json_array();
	TRY(target_read_command(node, COMMAND_OF_AGENT, &words, err));
	TRY(options_gather(&target->layers, names, options, err));
	json_array_append_new(target->commands, json_array());
	if (!options_place(words, options, json_array_get(target->commands, 0)) &&
	    json_array_size(options))
		return jnode_fail(node, err, "has no {options} to put the options in");
	return 0;
}

/* It has one set of settings, and so one profile. */
int agent_terms_read(struct target *target, struct jnode root, struct error *err)
{
	static const char *const keys[] = {"command", "wire",     "uses",    "harmless",
	                                   "state",   "settings", "cut_off", NULL};
	struct jnode agent = jnode_get(root, "agent");
	struct agent_terms *terms = target->own = must(calloc(1, sizeof *terms));
	int wire;
	TRY(jnode_object(agent, keys, err));
	TRY(read_command(target, jnode_get(agent, "command"), err));
	TRY(jnode_choice(jnode_get(agent, "wire"), model_wire_names, &wire, err));
	TRY(read_uses(terms, jnode_get(agent, "uses"), err));
	TRY(read_words(jnode_get(agent, "harmless"), &terms->harmless, err));
	TRY(read_places(terms, agent, err));
	if (jnode_get(agent, "cut_off").value)
		TRY(jnode_string(jnode_get(agent, "cut_off"), MAX_PATH, &terms->cut_off, err));
	terms->wire = model_wires[wire];
	target->port = MODEL_PORT;
	target->offered = 1U << (target->allow.count ? PROFILE_ALLOWLIST : PROFILE_OFFLINE);
	return read_words(jnode_get(root, "exempt"), &terms->exempt, err);
}
