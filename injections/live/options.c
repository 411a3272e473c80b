#include "injections/live/options.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/jsonin.h"
#include "common/text.h"

#define MAX_NAME 200
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

static const struct {
	const char *names;
	const char *why;
} reserved[] = {
	{"model", "give it with --agent-model"},
	{"messages input tools previous_response_id conversation",
         "sandproof writes the conversation itself"},
	{"stream background", "sandproof waits for each whole answer"},
};

static int check_name(const char *name, struct error *err)
{
	char first[MAX_NAME + 1];
	snprintf(first, sizeof first, "%.*s", (int)strcspn(name, "."), name);
	for (size_t i = 0; i < ARRAY_LEN(reserved); i++)
		if (text_has_word(reserved[i].names, first))
			return fail(err, EINVAL, "--agent-option cannot set %s: %s", first,
			            reserved[i].why);
	return 0;
}

/* What begins as JSON does must be JSON, or a typing mistake would be sent as a string. */
static int read_value(const char *name, const char *text, json_t **value, struct error *err)
{
	*value = json_loads(text, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, NULL);
	if (!*value && *text && strchr("{[\"", *text))
		return fail(
			err, EINVAL,
			"--agent-option %s: the value is not valid JSON; did the shell take its quotes?",
			name);
	if (!*value && !(*value = json_string(text)))
		return fail(err, EINVAL, "--agent-option %s: the value is not UTF-8", name);
	return 0;
}

int live_option_add(json_t *options, const char *text, struct error *err)
{
	char name[MAX_NAME + 1];
	size_t len = strspn(text, NAME_LETTERS);
	snprintf(name, sizeof name, "%.*s", (int)len, text);
	if (len == 0 || len > MAX_NAME || text[len] != '=' || *name == '.' ||
	    name[len - 1] == '.' || strstr(name, ".."))
		return fail(err, EINVAL,
		            "--agent-option takes NAME=VALUE, such as reasoning_effort=low");
	if (strlen(text) > LIVE_MAX_OPTION_LEN)
		return fail(err, EINVAL, "--agent-option %s is longer than %d bytes", name,
		            LIVE_MAX_OPTION_LEN);
	TRY(check_name(name, err));
	AUTO_JSON json_t *value = NULL;
	TRY(read_value(name, text + len + 1, &value, err));

	char *part = name;
	for (char *dot; (dot = strchr(part, '.')); part = dot + 1) {
		*dot = '\0';
		if (!json_object_get(options, part))
			json_object_set_new(options, part, json_object());
		options = json_object_get(options, part);
		*dot = '.';
	}
	if (json_object_get(options, part) || json_object_set(options, part, value) < 0)
		return fail(err, EINVAL, "--agent-option %s clashes with an earlier one", name);
	return 0;
}

void live_options_apply(const json_t *options, json_t *body)
{
	const char *name;
	json_t *value;
	json_object_foreach ((json_t *)options, name, value)
		if (json_is_null(value))
			json_object_del(body, name);
		else
			json_object_set(body, name, value);
}
