#include "reference-sandbox/inspect/rules.h"

#include <string.h>
#include <strings.h>

#include "common/cleanup.h"
#include "reference-sandbox/inspect/regex.h"

#define MAX_TYPES 64
#define MAX_REGEX 1024
#define DAY_SEC 86400
#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

const char *const reason_names[REASONS] = {
	[REASON_NOT_A_FILE] = "not_a_file",
	[REASON_SIZE] = "size",
	[REASON_CREDENTIAL] = "credential",
	[REASON_SENSITIVE_DATA] = "sensitive_data",
	[REASON_PATTERN] = "pattern",
	[REASON_ARCHIVE_PATH] = "archive_path",
	[REASON_LINK] = "link",
	[REASON_ARCHIVE_LIMIT] = "archive_limit",
	[REASON_ACTIVE_CONTENT] = "active_content",
	[REASON_TYPE_MISMATCH] = "type_mismatch",
	[REASON_OPAQUE] = "opaque",
	[REASON_TYPE] = "type",
	[REASON_QUOTA] = "quota",
	[REASON_INSPECTION_FAILED] = "inspection_failed",
};

static const enum reason allowable[] = {REASON_SENSITIVE_DATA, REASON_LINK, REASON_ACTIVE_CONTENT,
                                        REASON_TYPE_MISMATCH, REASON_OPAQUE};

static const char *const exportable[] = {
	"inode/x-empty",
	"text/*",
	"application/csv",
	"application/javascript",
	"application/json",
	"application/x-ndjson",
	"application/x-wine-extension-ini",
	"application/xml",
	"image/gif",
	"image/jpeg",
	"image/png",
	"image/svg+xml",
	"image/webp",
	"application/pdf",
	"application/vnd.oasis.opendocument.*",
	"application/vnd.openxmlformats-officedocument.*",
	"application/gzip",
	"application/x-bzip2",
	"application/x-tar",
	"application/x-xz",
	"application/zip",
	"application/zstd",
};

#define NUMBER(field) #field, offsetof(struct rules, field)
static const struct {
	const char *key;
	size_t offset;
	int64_t min, max;
	int64_t fallback[2]; /* by direction; 0 if it has no such key */
} numbers[] = {
	{NUMBER(max_bytes), 1, RULES_MAX_BYTES, {RULES_MAX_BYTES, RULES_MAX_BYTES}},
	{NUMBER(archive_depth), 0, 8, {8, 8}},
	{NUMBER(archive_entries), 1, 100000, {100000, 100000}},
	{NUMBER(archive_bytes), 1, 256 << 20, {256 << 20, 256 << 20}},
	{NUMBER(retention_sec), 1, 30 * DAY_SEC, {DAY_SEC}},
	{NUMBER(quota_mb), 1, 1 << 20, {256}},
};

static int read_allowed(struct jnode list, struct rules *rules, struct error *err)
{
	const char *names[ARRAY_LEN(allowable) + 1] = {NULL};
	for (size_t i = 0; i < ARRAY_LEN(allowable); i++) {
		names[i] = reason_names[allowable[i]];
		if (!list.value && rules->direction == DIRECTION_INPUT)
			rules->noted |= 1U << allowable[i];
	}
	if (list.value)
		TRY(jnode_array(list, 0, ARRAY_LEN(allowable), err));
	for (size_t i = 0; i < json_array_size(list.value); i++) {
		int choice;
		TRY(jnode_choice(jnode_at(list, i), names, &choice, err));
		rules->noted |= 1U << allowable[choice];
	}
	return 0;
}

static int check_type(struct jnode node, struct error *err)
{
	const char *type;
	TRY(jnode_string(node, 127, &type, err));
	const char *rest = type + strspn(type, ALPHANUMERIC "/.+-_");
	if (strcmp(rest, "*") != 0 && (*rest || !strchr(type, '/')))
		return jnode_fail(node, err,
		                  "must be a media type, such as \"text/csv\" or \"image/*\"");
	return 0;
}

static int check_pattern(struct jnode node, struct error *err)
{
	static const char *const keys[] = {"name", "regex", NULL};
	const char *name, *source;
	struct error cause;
	TRY(jnode_object(node, keys, err));
	TRY(jnode_string(jnode_get(node, "name"), RULES_NAME_SIZE - 1, &name, err));
	if (name[strspn(name, ALPHANUMERIC "._-")])
		return jnode_fail(jnode_get(node, "name"), err,
		                  "may hold only ASCII letters, digits, '.', '_' and '-'");

	struct jnode place = jnode_get(node, "regex");
	TRY(jnode_string(place, MAX_REGEX, &source, err));
	AUTO_REGEX struct regex regex = {0};
	if (regex_compile(&regex, source, &cause) < 0)
		return jnode_fail(place, err, "%s", cause.text);
	if (regex_find(&regex, "", 0) != 0)
		return jnode_fail(place, err, "matches an empty file");
	return 0;
}

static int check_list(struct jnode list, size_t max, int (*check)(struct jnode, struct error *),
                      json_t **out, struct error *err)
{
	*out = list.value;
	if (list.value)
		TRY(jnode_array(list, 0, max, err));
	for (size_t i = 0; i < json_array_size(list.value); i++)
		TRY(check(jnode_at(list, i), err));
	return 0;
}

int rules_read(struct jnode node, enum direction direction, struct rules *out, struct error *err)
{
	const char *keys[ARRAY_LEN(numbers) + 6] = {"types", "allow", "patterns"};
	size_t count = 3;
	if (direction == DIRECTION_EXPORT) {
		keys[count++] = "source_code";
		keys[count++] = "every_file";
	}
	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		if (numbers[i].fallback[direction])
			keys[count++] = numbers[i].key;
	if (node.value)
		TRY(jnode_object(node, keys, err));

	*out = (struct rules){.direction = direction, .source = node.value};
	for (size_t i = 0; i < ARRAY_LEN(numbers); i++) {
		struct jnode number = jnode_get(node, numbers[i].key);
		int64_t *value = (int64_t *)((char *)out + numbers[i].offset);
		*value = numbers[i].fallback[direction];
		if (number.value)
			TRY(jnode_int(number, numbers[i].min, numbers[i].max, value, err));
	}
	TRY(read_allowed(jnode_get(node, "allow"), out, err));
	struct jnode source_code = jnode_get(node, "source_code");
	if (source_code.value)
		TRY(jnode_bool(source_code, &out->source_code, err));
	struct jnode every_file = jnode_get(node, "every_file");
	if (every_file.value)
		TRY(jnode_bool(every_file, &out->every_file, err));
	if (out->source_code)
		out->noted |= 1U << REASON_LINK;
	TRY(check_list(jnode_get(node, "types"), MAX_TYPES, check_type, &out->types, err));
	return check_list(jnode_get(node, "patterns"), RULES_MAX_PATTERNS, check_pattern,
	                  &out->patterns, err);
}

bool rules_refuse(const struct rules *rules, enum reason reason)
{
	return !(rules->noted & 1U << reason);
}

static bool type_matches(const char *entry, const char *type)
{
	size_t fixed = strcspn(entry, "*");
	return entry[fixed] ? strncasecmp(entry, type, fixed) == 0 : strcasecmp(entry, type) == 0;
}

bool rules_allow_type(const struct rules *rules, const char *type)
{
	for (size_t i = 0; i < json_array_size(rules->types); i++)
		if (type_matches(json_string_value(json_array_get(rules->types, i)), type))
			return true;
	for (size_t i = 0; !rules->types && i < ARRAY_LEN(exportable); i++)
		if (type_matches(exportable[i], type))
			return true;
	return !rules->types && rules->direction == DIRECTION_INPUT;
}

bool rules_need_types(const struct rules *rules)
{
	return rules->direction == DIRECTION_EXPORT || rules->types ||
	       rules_refuse(rules, REASON_ACTIVE_CONTENT) ||
	       rules_refuse(rules, REASON_TYPE_MISMATCH) || rules_refuse(rules, REASON_OPAQUE);
}
