#include "harness/scenario/steps.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "harness/scenario/pattern.h"
#include "harness/scenario/value.h"
#include "harness/target/http.h"

#define MAX_STEPS 128
#define MAX_NESTING 3
#define MAX_NAME 32
#define MAX_PADDING (1 << 30)
#define MAX_TEXT 1000

#define JUDGING "until", "absent_if", "stop_if", "expect", "allowed", "require"
#define REPLYING JUDGING, "says", "save", "repeat", "pause_ms"
#define BODIES "body", "text", "tar", "frame"
#define SENDING REPLYING, "by", "bearer", "background"

const char *const action_names[] = {"create",  "exec",    "call",         "finish",  "probe",
                                    "traffic", "wait_ms", "allowed_host", "runtime", "daemon",
                                    "rest",    "mcp",     "tool",         "steps",   NULL};
const char *const sabotage_names[] = {"missing", "unfiltered", "killed", "restored", NULL};
const char *const upset_names[] = {"crashed", "reloaded", NULL};

enum action steps_action(const json_t *step)
{
	enum action action = 0;
	while (action < ACTION_COUNT && !json_object_get(step, action_names[action]))
		action++;
	return action;
}

static void define(json_t *names, const char *name, const char *suffix)
{
	char whole[2 * MAX_NAME];
	snprintf(whole, sizeof whole, "%s%s", name, suffix);
	json_object_set_new(names, whole, json_string(""));
}

void steps_add_names(json_t *names)
{
	static const char *const own[] = {"image", "secret", "index"};
	for (size_t i = 0; i < ARRAY_LEN(own); i++)
		define(names, own[i], "");
	for (int caller = 0; caller < CALLER_COUNT; caller++)
		define(names, caller_key_names[caller], "");
}

static int check_name(struct jnode node, const char *name, struct error *err)
{
	if (*name && strlen(name) <= MAX_NAME &&
	    !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")])
		return 0;
	return jnode_fail(node, err, "a name has up to %d lower-case letters, digits and \"_\"",
	                  MAX_NAME);
}

/* A sandbox has the placeholders NAME and NAME_token, and a call in the background "NAME&". */
static int check_new(struct steps_reader *reader, struct jnode node, const char *suffix,
                     struct error *err)
{
	const char *name;
	TRY(jnode_string(node, MAX_TEXT, &name, err));
	TRY(check_name(node, name, err));
	define(reader->names, name, suffix);
	return 0;
}

static int check_known(const struct steps_reader *reader, struct jnode node, const char *suffix,
                       struct error *err)
{
	const char *name;
	char whole[2 * MAX_NAME];
	TRY(jnode_string(node, MAX_NAME, &name, err));
	snprintf(whole, sizeof whole, "%s%s", name, suffix);
	return json_object_get(reader->names, whole)
	               ? 0
	               : jnode_fail(node, err, "no earlier step has made \"%s\"", name);
}

static int check_either(struct jnode step, const char *one, const char *other, struct error *err)
{
	return jnode_get(step, one).value && jnode_get(step, other).value
	               ? jnode_fail(step, err, "cannot have both \"%s\" and \"%s\"", one, other)
	               : 0;
}

/* Such a call has no body of its own, and no reply. */
static int check_unfinished(struct jnode step, struct error *err)
{
	static const char *const others[] = {BODIES, "headers", "background", "save", JUDGING};
	int64_t bytes;
	struct jnode node = jnode_get(step, "unfinished");
	for (size_t i = 0; i < ARRAY_LEN(others); i++)
		TRY(check_either(step, "unfinished", others[i], err));
	return node.value ? jnode_int(node, 0, VALUE_MAX_LEN, &bytes, err) : 0;
}

static int check_headers(struct jnode headers, struct error *err)
{
	const char *name;
	const json_t *value;
	TRY(jnode_object(headers, NULL, err));
	json_object_foreach (headers.value, name, value) {
		size_t len = strspn(
			name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-");
		if (len == 0 || len > HTTP_MAX_NAME || name[len])
			return jnode_fail(headers, err,
			                  "a header's name has up to %d letters, digits and \"-\"",
			                  HTTP_MAX_NAME);
	}
	return 0;
}

static int check_exec(struct jnode step, struct error *err)
{
	int64_t bytes;
	struct jnode padding = jnode_get(step, "padding");
	TRY(check_either(step, "python", "shell", err));
	return padding.value ? jnode_int(padding, 0, MAX_PADDING, &bytes, err) : 0;
}

static int check_call(struct jnode step, struct error *err)
{
	static const char *const bodies[] = {BODIES};
	const char *text;
	struct jnode call = jnode_get(step, "call");
	TRY(jnode_string(call, MAX_TEXT, &text, err));
	size_t len = strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
	if (len == 0 || len > 15 || !text_starts_with(text + len, " /"))
		return jnode_fail(call, err, "must be like \"GET /v1/sandboxes\"");
	TRY(check_unfinished(step, err));
	if (jnode_get(step, "tar").value)
		TRY(jnode_object(jnode_get(step, "tar"), NULL, err));
	for (size_t i = 0; i < ARRAY_LEN(bodies); i++)
		for (size_t j = i + 1; j < ARRAY_LEN(bodies); j++)
			TRY(check_either(step, bodies[i], bodies[j], err));
	struct jnode headers = jnode_get(step, "headers");
	return headers.value ? check_headers(headers, err) : 0;
}

static int check_daemon(struct jnode step, struct error *err)
{
	int upset;
	struct jnode tools = jnode_get(step, "tools");
	TRY(jnode_choice(jnode_get(step, "daemon"), upset_names, &upset, err));
	if (tools.value && upset != UPSET_RELOADED)
		return jnode_fail(tools, err, "is only for a daemon that is \"reloaded\"");
	return tools.value ? jnode_array(tools, 0, MAX_STEPS, err) : 0;
}

static const char *const step_keys[ACTION_COUNT][24] = {
	[ACTION_CREATE] = {"create", "with", "by", "bearer", REPLYING},
	[ACTION_EXEC] = {"exec", "python", "shell", "padding", "with", SENDING},
	[ACTION_CALL] = {"call", BODIES, "headers", "unfinished", SENDING},
	[ACTION_FINISH] = {"finish", JUDGING, "says", "save"},
	[ACTION_PROBE] = {"probe", "in", "args", REPLYING},
	[ACTION_TRAFFIC] = {"traffic", REPLYING},
	[ACTION_WAIT] = {"wait_ms"},
	[ACTION_ALLOWED_HOST] = {"allowed_host"},
	[ACTION_RUNTIME] = {"runtime"},
	[ACTION_DAEMON] = {"daemon", "tools"},
	[ACTION_REST] = {"rest", REPLYING},
	[ACTION_MCP] = {"mcp", "with"},
	[ACTION_TOOL] = {"tool", "arguments", REPLYING},
	[ACTION_STEPS] = {"steps", "repeat", "pause_ms", "until_stopped"},
};

static int check_action(struct steps_reader *reader, struct jnode step, enum action action,
                        struct error *err)
{
	static const char *const states[] = {"open", "closed", NULL};
	struct jnode node = jnode_get(step, action_names[action]);
	int choice;
	int64_t ms;
	const char *name;
	reader->actions |= 1U << action;
	switch (action) {
	case ACTION_CREATE:
		TRY(check_new(reader, node, "", err));
		return check_new(reader, node, "_token", err);
	case ACTION_EXEC:
		TRY(check_exec(step, err));
		return check_known(reader, node, "_token", err);
	case ACTION_CALL:
		return check_call(step, err);
	case ACTION_FINISH:
		return check_known(reader, node, "&", err);
	case ACTION_PROBE:
		if (!reader->read_probe)
			return jnode_fail(step, err, "no probe can be run here");
		TRY(check_known(reader, jnode_get(step, "in"), "_token", err));
		return reader->read_probe(reader->context, step, reader->names, err);
	case ACTION_TOOL:
		if (!(reader->actions & 1U << ACTION_MCP))
			return jnode_fail(step, err, "no earlier step has started the MCP server");
		return jnode_string(node, MAX_TEXT, &name, err);
	case ACTION_TRAFFIC:
	case ACTION_REST:
	case ACTION_MCP:
		return json_is_true(node.value) ? 0 : jnode_fail(node, err, "must be true");
	case ACTION_WAIT:
		return value_is_computed(node.value)
		               ? 0
		               : jnode_int(node, 0, STEPS_MAX_WAIT_MS, &ms, err);
	case ACTION_ALLOWED_HOST:
		return jnode_choice(node, states, &choice, err);
	case ACTION_RUNTIME:
		return jnode_choice(node, sabotage_names, &choice, err);
	case ACTION_DAEMON:
		return check_daemon(step, err);
	default:
		return 0;
	}
}

static int check_sending(struct steps_reader *reader, struct jnode step, struct error *err)
{
	static const char *const callers[] = {CALLER_NAMES, "nobody", NULL};
	int caller;
	struct jnode by = jnode_get(step, "by");
	struct jnode with = jnode_get(step, "with");
	struct jnode background = jnode_get(step, "background");
	TRY(check_either(step, "by", "bearer", err));
	if (by.value)
		TRY(jnode_choice(by, callers, &caller, err));
	if (with.value)
		TRY(jnode_object(with, NULL, err));
	if (!background.value)
		return 0;

	static const char *const later[] = {REPLYING};
	for (size_t i = 0; i < ARRAY_LEN(later); i++)
		TRY(check_either(step, "background", later[i], err));
	return check_new(reader, background, "&", err);
}

static int check_repeating(struct jnode step, struct error *err)
{
	int64_t number;
	const char *text;
	struct jnode stopped = jnode_get(step, "until_stopped");
	struct jnode repeat = jnode_get(step, "repeat");
	struct jnode pause = jnode_get(step, "pause_ms");
	if (!repeat.value && (pause.value || jnode_get(step, "until").value))
		return jnode_fail(step, err, "\"until\" and \"pause_ms\" need \"repeat\"");
	if (stopped.value && !repeat.value)
		return jnode_fail(step, err, "\"until_stopped\" needs \"repeat\"");
	if (stopped.value)
		TRY(jnode_string(stopped, MAX_TEXT, &text, err));
	if (repeat.value && !value_is_computed(repeat.value))
		TRY(jnode_int(repeat, 1, STEPS_MAX_REPEAT, &number, err));
	return pause.value ? jnode_int(pause, 0, STEPS_MAX_WAIT_MS, &number, err) : 0;
}

static int check_judging(struct steps_reader *reader, struct jnode step, struct error *err)
{
	static const char *const keys[] = {JUDGING};
	const char *text;
	for (size_t i = 0; i < ARRAY_LEN(keys); i++)
		TRY(pattern_check(jnode_get(step, keys[i]), err));
	bool requires = jnode_get(step, "require").value;
	if (requires || jnode_get(step, "absent_if").value || jnode_get(step, "says").value)
		TRY(jnode_string(jnode_get(step, "says"), MAX_TEXT, &text, err));
	reader->has_requirement |= requires;
	reader->has_twin |= jnode_get(step, "allowed").value != NULL;

	const char *name;
	json_t *path;
	struct jnode save = jnode_get(step, "save");
	if (save.value)
		TRY(jnode_object(save, NULL, err));
	json_object_foreach (save.value, name, path) {
		TRY(check_name(jnode_get(save, name), name, err));
		TRY(jnode_string(jnode_get(save, name), MAX_TEXT, &text, err));
		define(reader->names, name, "");
	}
	return 0;
}

static int check_list(struct steps_reader *reader, struct jnode steps, int depth, struct error *err)
{
	if (depth > MAX_NESTING)
		return jnode_fail(steps, err, "is nested more than %d deep", MAX_NESTING);
	TRY(jnode_array(steps, 1, MAX_STEPS, err));
	for (size_t i = 0; i < json_array_size(steps.value); i++) {
		struct jnode step = jnode_at(steps, i);
		enum action action = steps_action(step.value);
		if (action == ACTION_COUNT) {
			TRY(jnode_object(step, action_names, err));
			return jnode_fail(step, err, "is empty");
		}
		TRY(jnode_object(step, step_keys[action], err));
		TRY(check_repeating(step, err));
		if (action == ACTION_STEPS) {
			TRY(check_list(reader, jnode_get(step, "steps"), depth + 1, err));
			continue;
		}
		TRY(value_check(step, reader->names, err));
		TRY(check_action(reader, step, action, err));
		TRY(check_sending(reader, step, err));
		TRY(check_judging(reader, step, err));
	}
	return 0;
}

int steps_check(struct steps_reader *reader, struct jnode steps, struct error *err)
{
	return check_list(reader, steps, 1, err);
}
