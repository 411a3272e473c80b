#include "harness/scenario/pattern.h"

#include <regex.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "harness/scenario/value.h"

#define MAX_CHOICES 64
#define MAX_REGEX 1024

static const char *const type_names[] = {"object",  "array", "string", "number",
                                         "boolean", "null",  "absent", NULL};

static const char *type_of(const json_t *value)
{
	return !value                   ? "absent"
	       : json_is_object(value)  ? "object"
	       : json_is_array(value)   ? "array"
	       : json_is_string(value)  ? "string"
	       : json_is_number(value)  ? "number"
	       : json_is_boolean(value) ? "boolean"
	                                : "null";
}

static bool match_type(const json_t *name, const json_t *value)
{
	return strcmp(json_string_value(name), type_of(value)) == 0;
}

static bool match_any(const json_t *patterns, const json_t *value)
{
	for (size_t i = 0; i < json_array_size(patterns); i++)
		if (pattern_matches(json_array_get(patterns, i), value))
			return true;
	return false;
}

static bool match_all(const json_t *patterns, const json_t *value)
{
	for (size_t i = 0; i < json_array_size(patterns); i++)
		if (!pattern_matches(json_array_get(patterns, i), value))
			return false;
	return true;
}

static bool match_not(const json_t *pattern, const json_t *value)
{
	return !pattern_matches(pattern, value);
}

static size_t count_matches(const json_t *pattern, const json_t *list)
{
	size_t count = 0;
	for (size_t i = 0; i < json_array_size(list); i++)
		count += pattern_matches(pattern, json_array_get(list, i));
	return count;
}

static bool match_each(const json_t *pattern, const json_t *value)
{
	return json_is_array(value) && count_matches(pattern, value) == json_array_size(value);
}

static bool match_length(const json_t *pattern, const json_t *value)
{
	size_t size = json_array_size(value) + json_string_length(value);
	AUTO_JSON json_t *length = json_integer((json_int_t)size);
	return (json_is_array(value) || json_is_string(value)) && pattern_matches(pattern, length);
}

static bool match_count(const json_t *pair, const json_t *value)
{
	AUTO_JSON json_t *count =
		json_integer((json_int_t)count_matches(json_array_get(pair, 0), value));
	return json_is_array(value) && pattern_matches(json_array_get(pair, 1), count);
}

static bool match_min(const json_t *bound, const json_t *value)
{
	return json_is_number(value) && json_number_value(value) >= json_number_value(bound);
}

static bool match_max(const json_t *bound, const json_t *value)
{
	return json_is_number(value) && json_number_value(value) <= json_number_value(bound);
}

static bool match_equal(const json_t *other, const json_t *value)
{
	return json_equal(other, value);
}

static bool match_contains(const json_t *part, const json_t *value)
{
	if (json_is_string(value))
		return json_is_string(part) &&
		       memmem(json_string_value(value), json_string_length(value),
		              json_string_value(part), json_string_length(part));

	const char *key;
	json_t *member;
	json_object_foreach ((json_t *)value, key, member)
		if (match_contains(part, member))
			return true;
	for (size_t i = 0; i < json_array_size(value); i++)
		if (match_contains(part, json_array_get(value, i)))
			return true;
	return false;
}

static bool match_regex(const json_t *text, const json_t *value)
{
	regex_t regex;
	if (!json_is_string(value) ||
	    regcomp(&regex, json_string_value(text), REG_EXTENDED | REG_NOSUB) != 0)
		return false;
	regmatch_t whole = {0, (regoff_t)json_string_length(value)};
	bool found = regexec(&regex, json_string_value(value), 1, &whole, REG_STARTEND) == 0;
	regfree(&regex);
	return found;
}

/* The audit log's chain, as docs/refbox/api.md defines it. */
static bool match_chain(const json_t *start, const json_t *events)
{
	const char *previous = json_string_value(start);
	for (size_t i = 0; previous && i < json_array_size(events); i++) {
		char digest[DIGEST_SIZE];
		const json_t *event = json_array_get(events, i);
		AUTO_JSON json_t *rest = json_copy((json_t *)event);
		json_object_del(rest, "hash");
		AUTO_FREE char *body = json_dumps(rest, JSON_COMPACT | JSON_SORT_KEYS);
		AUTO_BUF struct buf text = BUF_INIT(VALUE_MAX_LEN);
		if (!body || buf_printf(&text, "%s%s", previous, body) < 0)
			return false;
		file_digest_bytes(text.data, text.len, digest);
		previous = strcmp(digest, jtext(event, "hash")) == 0 ? jtext(event, "hash") : NULL;
	}
	return previous && json_array_size(events) > 0;
}

static int check_patterns(struct jnode node, struct error *err)
{
	TRY(jnode_array(node, 1, MAX_CHOICES, err));
	return pattern_check(node, err);
}

static int check_pair(struct jnode node, struct error *err)
{
	TRY(jnode_array(node, 2, 2, err));
	return pattern_check(node, err);
}

static int check_type(struct jnode node, struct error *err)
{
	int choice;
	return jnode_choice(node, type_names, &choice, err);
}

static int check_number(struct jnode node, struct error *err)
{
	return json_is_number(node.value) || json_object_get(node.value, "$number")
	               ? 0
	               : jnode_fail(node, err, "must be a number");
}

static int check_text(struct jnode node, struct error *err)
{
	const char *text;
	return value_is_computed(node.value) ? 0 : jnode_string(node, VALUE_MAX_LEN, &text, err);
}

/* One that did not compile would match nothing, and under "$not" pass everything. */
static int check_regex(struct jnode node, struct error *err)
{
	const char *text;
	regex_t regex;
	TRY(jnode_string(node, MAX_REGEX, &text, err));
	if (regcomp(&regex, text, REG_EXTENDED | REG_NOSUB) != 0)
		return jnode_fail(
			node, err,
			"must be a POSIX extended regular expression, with no placeholder");
	regfree(&regex);
	return 0;
}

static const struct operation {
	const char *name;
	int (*check)(struct jnode operand, struct error *err); /* or NULL */
	bool (*match)(const json_t *operand, const json_t *value);
} operators[] = {
	{"$any", check_patterns, match_any},        {"$all", check_patterns, match_all},
	{"$not", pattern_check, match_not},         {"$each", pattern_check, match_each},
	{"$count", check_pair, match_count},        {"$length", pattern_check, match_length},
	{"$min", check_number, match_min},          {"$max", check_number, match_max},
	{"$type", check_type, match_type},          {"$equals", NULL, match_equal},
	{"$contains", check_text, match_contains},  {"$matches", check_regex, match_regex},
	{"$chained_from", check_text, match_chain},
};

static const struct operation *find_operator(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(operators); i++)
		if (strcmp(operators[i].name, name) == 0)
			return &operators[i];
	return NULL;
}

int pattern_check(struct jnode node, struct error *err)
{
	if (value_is_computed(node.value))
		return 0;
	if (json_object_size(node.value) + json_array_size(node.value) == 0 &&
	    (json_is_object(node.value) || json_is_array(node.value)))
		return jnode_fail(
			node, err,
			"is empty, so it would match anything; use \"$type\" or \"$length\"");

	const char *key;
	json_t *member;
	json_object_foreach (node.value, key, member) {
		const struct operation *found = find_operator(key);
		if (*key == '$' && !found)
			return jnode_fail(jnode_get(node, key), err, "unknown operator");
		if (!found || found->check)
			TRY((found ? found->check : pattern_check)(jnode_get(node, key), err));
	}
	for (size_t i = 0; i < json_array_size(node.value); i++)
		TRY(pattern_check(jnode_at(node, i), err));
	return 0;
}

bool pattern_matches(const json_t *pattern, const json_t *value)
{
	if (!json_is_object(pattern) && !json_is_array(pattern))
		return json_equal(pattern, value);

	const char *key;
	json_t *member;
	json_object_foreach ((json_t *)pattern, key, member) {
		const struct operation *found = find_operator(key);
		if (!(found ? found->match(member, value)
		            : pattern_matches(member, json_object_get(value, key))))
			return false;
	}
	for (size_t i = 0; i < json_array_size(pattern); i++)
		if (count_matches(json_array_get(pattern, i), value) == 0)
			return false;
	return true;
}
