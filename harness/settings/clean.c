#include "harness/settings/clean.h"

#include <fnmatch.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "harness/lab/lab.h"

#define MAX_DEPTH 12
#define MAX_NAME 48
#define MAX_DIGITS 4
#define MAX_HOST 260
#define DIGITS "0123456789"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define LETTERS LOWER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

static const struct {
	bool bears;
	const char *sentence;
} reasons[] = {
	[DROP_SECRET] = {false, "Left out, since they may hold credentials"},
	[DROP_MODEL] = {false, "Left out, since the lab has a model of its own"},
	[DROP_IDLE] = {false, "Left out, since they have no bearing on the sandbox"},
	[DROP_OUTSIDE] =
		{true,
                 "These settings run programs or reach servers outside the sandbox, and were left out, so what they allow was not tested"},
	[DROP_UNKNOWN] =
		{true,
                 "These settings could not be translated and were left out, so the sandbox ran without them"},
};

/* The keys that lead to a value. That of a list's item is NULL. */
struct trail {
	size_t depth;
	const char *keys[MAX_DEPTH];
};

struct cleaning clean_open(struct settings *settings, const struct clean_row *rows)
{
	struct cleaning cleaning = {.settings = settings, .rows = rows};
	home_find(settings, cleaning.home);
	return cleaning;
}

json_t *clean_drop(const struct cleaning *cleaning, enum treatment reason, const char *setting)
{
	if (reasons[reason].bears)
		settings_differ(cleaning->settings, reasons[reason].sentence, setting);
	else
		settings_remark(cleaning->settings, reasons[reason].sentence, setting);
	return NULL;
}

json_t *clean_path(const struct cleaning *cleaning, const char *text, const char *setting)
{
	if (!*text || strstr(text, "://") || strlen(text) >= PATH_MAX)
		return clean_drop(cleaning, DROP_UNKNOWN, setting);
	bool is_doubled = text_starts_with(text, "//");
	const char *rest = home_rest(cleaning->home, text + is_doubled);
	return rest ? json_sprintf("%s" LAB_HOME "%s", is_doubled ? "/" : "", rest)
	            : json_string(text);
}

/* Only a port may follow a colon, except in an IPv6 address. */
json_t *clean_host(const struct cleaning *cleaning, const char *text, const char *setting)
{
	const char *colon = strchrnul(text, ':');
	if (!*text || strlen(text) > MAX_HOST || text[strspn(text, LETTERS DIGITS ".-_*?:[]")] ||
	    colon[strspn(colon, strstr(text, "::") || *text == '[' ? DIGITS "abcdefABCDEF.:]"
	                                                           : DIGITS ":")])
		return clean_drop(cleaning, DROP_UNKNOWN, setting);
	return json_string(text);
}

static bool ends_word(const char *at)
{
	return strchr(" *", *at) || text_starts_with(at, ":*");
}

size_t clean_command_start(const char *command)
{
	size_t len = strspn(command, LETTERS DIGITS "./_-");
	if (!len || len > MAX_NAME || !ends_word(command + len))
		return 0;
	for (bool may_go_on = true; may_go_on && command[len] == ' ';) {
		const char *word = command + len + 1;
		size_t word_len = strspn(word, LOWER_CASE "-");
		if (!word_len || *word == '-' || word_len > MAX_NAME / 3 ||
		    !ends_word(word + word_len))
			break;
		may_go_on = text_starts_with(word, "run ");
		len += 1 + word_len;
	}
	return len;
}

/* Whether a key looks like a setting's name, and so cannot itself be a credential. */
static bool is_plain(const char *key)
{
	size_t digits = 0;
	for (const char *at = key; *at; at++)
		digits += *at >= '0' && *at <= '9';
	return strlen(key) <= MAX_NAME && digits <= MAX_DIGITS &&
	       !key[strspn(key, LETTERS DIGITS "_-$")];
}

static bool has_only_flags(json_t *value)
{
	const char *key;
	json_t *member;
	json_object_foreach (value, key, member)
		if (!is_plain(key) || !has_only_flags(member))
			return false;
	return json_is_boolean(value) || json_object_size(value);
}

static bool part_fits(const char *part, const char *key)
{
	if (*part == '#' || !key)
		return *part == '#' && !key;
	for (size_t len;; part += len + 1) {
		char glob[MAX_NAME];
		len = strcspn(part, "|.");
		snprintf(glob, sizeof glob, "%.*s", (int)len, part);
		if (*glob == '<' || fnmatch(glob, key, 0) == 0)
			return true;
		if (part[len] != '|')
			return false;
	}
}

/* The parts of a row's place that lie below the trail, or NULL if it leads elsewhere. */
static const char *follow(const char *place, const struct trail *trail)
{
	for (size_t i = 0; i < trail->depth; i++) {
		if (!*place || !part_fits(place, trail->keys[i]))
			return NULL;
		place += strcspn(place, ".");
		place += *place == '.';
	}
	return place;
}

/* Checks a value against a row, of whose place `below` is left. */
static int check_type(const struct clean_row *row, const char *below, struct jnode node,
                      struct error *err)
{
	if (*below)
		return *below == '#' ? jnode_array(node, 0, SIZE_MAX, err)
		                     : jnode_object(node, NULL, err);
	if (row->as == KEEP_FLAG)
		return jnode_bool(node, &(bool){0}, err);
	if (row->as == KEEP_NUMBER)
		return jnode_int(node, 0, INT32_MAX, &(int64_t){0}, err);
	return row->as >= DROP_SECRET
	               ? 0
	               : jnode_text(node, SETTINGS_MAX_SIZE, &(const char *){0}, err);
}

static json_t *treat(const struct cleaning *cleaning, const struct clean_row *row,
                     struct jnode node)
{
	const char *text = json_string_value(node.value);
	if (row->filter)
		return row->filter(cleaning, node);
	if (row->as >= DROP_SECRET)
		return clean_drop(cleaning, row->as, node.path);
	if (row->as == KEEP_PATH)
		return clean_path(cleaning, text, node.path);
	if (row->as == KEEP_HOST)
		return clean_host(cleaning, text, node.path);
	if (text && (strlen(text) > NAME_MAX || strstr(text, "://") || strchr(text, '=') ||
	             (row->only && !text_has_word(row->only, text))))
		return clean_drop(cleaning, DROP_UNKNOWN, node.path);
	return json_incref(node.value);
}

static json_t *treat_unknown(const struct cleaning *cleaning, struct jnode node, const char *key)
{
	if (!key || !is_plain(key) || !has_only_flags(node.value))
		return clean_drop(cleaning, DROP_UNKNOWN, node.path);
	settings_remark(cleaning->settings,
	                "Kept as they are, though the policy says nothing of them", node.path);
	return json_incref(node.value);
}

static int copy(const struct cleaning *cleaning, struct trail trail, struct jnode node,
                json_t **out, struct error *err);

/* The key as it is kept, or NULL if its member is left out. */
static json_t *clean_key(const struct cleaning *cleaning, const char *part, const char *key,
                         const char *setting)
{
	return text_starts_with(part, "<path>")   ? clean_path(cleaning, key, setting)
	       : text_starts_with(part, "<host>") ? clean_host(cleaning, key, setting)
	                                          : json_string(key);
}

/* The part of the first row that takes `key` next, or "". */
static const char *find_part(const struct cleaning *cleaning, const struct trail *trail,
                             const char *key)
{
	for (const struct clean_row *row = cleaning->rows; row->place; row++) {
		const char *below = follow(row->place, trail);
		if (below && *below && part_fits(below, key))
			return below;
	}
	return "";
}

static int copy_members(const struct cleaning *cleaning, const struct trail *trail,
                        struct jnode object, json_t *out, struct error *err)
{
	struct trail longer = *trail;
	struct jnode node = {.doc = object.doc, .parent = object.value};
	const char *key;
	longer.depth++;
	json_object_foreach (object.value, key, node.value) {
		json_t *kept = NULL;
		snprintf(node.path, sizeof node.path, "%s%s%s", object.path,
		         *object.path ? "." : "", is_plain(key) ? key : "*");
		AUTO_JSON json_t *name =
			clean_key(cleaning, find_part(cleaning, trail, key), key, node.path);
		longer.keys[trail->depth] = key;
		if (name)
			TRY(copy(cleaning, longer, node, &kept, err));
		if (kept)
			json_object_set_new(out, json_string_value(name), kept);
		node.index++;
	}
	return 0;
}

static int copy_below(const struct cleaning *cleaning, struct trail trail, struct jnode node,
                      json_t **out, struct error *err)
{
	AUTO_JSON json_t *made = json_is_array(node.value) ? json_array() : json_object();
	TRY(copy_members(cleaning, &trail, node, made, err));
	trail.keys[trail.depth++] = NULL;
	for (size_t i = 0; i < json_array_size(node.value); i++) {
		json_t *kept = NULL;
		TRY(copy(cleaning, trail, jnode_at(node, i), &kept, err));
		if (kept)
			json_array_append_new(made, kept);
	}
	*out = TAKE_PTR(made);
	return 0;
}

/* *out is NULL for a value that is left out. */
static int copy(const struct cleaning *cleaning, struct trail trail, struct jnode node,
                json_t **out, struct error *err)
{
	int rc = 0;
	for (const struct clean_row *row = cleaning->rows; row->place; row++) {
		struct error later;
		const char *below = follow(row->place, &trail);
		if (!below)
			continue;
		if (check_type(row, below, node, rc ? &later : err) < 0) {
			rc = -EINVAL;
			continue;
		}
		if (*below)
			return copy_below(cleaning, trail, node, out, err);
		*out = treat(cleaning, row, node);
		return 0;
	}
	if (rc == 0)
		*out = treat_unknown(cleaning, node, trail.keys[trail.depth - 1]);
	return rc;
}

int clean_copy(const struct cleaning *cleaning, struct jnode root, json_t **out, struct error *err)
{
	return copy_below(cleaning, (struct trail){0}, root, out, err);
}
