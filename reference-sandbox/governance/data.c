#include "reference-sandbox/governance/data.h"

#include <limits.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/jsonsize.h"
#include "common/text.h"

#define ENTRY_OVERHEAD 40 /* of an entry as JSON, besides its name */
#define MAX_RESULTS 1000
#define MAX_RESULT_VALUES 32

#define REPLACEMENT "\xef\xbf\xbd"
#define REPLACEMENT_LEN (sizeof REPLACEMENT - 1)

/* As text_append_utf8(), with no call for each byte: a guest chooses these, by the megabyte. */
json_t *data_text(const char *bytes, size_t len)
{
	AUTO_FREE char *text = malloc(REPLACEMENT_LEN * len + 1);
	if (!text)
		return NULL;
	size_t used = 0;
	for (size_t at = 0; at < len;) {
		uint32_t code;
		size_t step = bytes[at] & 0x80 ? text_decode_utf8(bytes + at, len - at, &code) : 1;
		if (!step) {
			memcpy(text + used, REPLACEMENT, REPLACEMENT_LEN);
			used += REPLACEMENT_LEN;
			at++;
		}
		while (step--)
			text[used++] = bytes[at++];
	}
	return json_stringn_nocheck(text, used);
}

static size_t leading_text(const char *bytes, size_t len)
{
	size_t at = 0;
	uint32_t code;
	for (size_t step;
	     at < len && bytes[at] && (step = text_decode_utf8(bytes + at, len - at, &code));)
		at += step;
	return at;
}

static bool is_part_of_character(const unsigned char *bytes, size_t len)
{
	size_t whole = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	if (bytes[0] < 0xc2 || bytes[0] > 0xf4 || len >= whole)
		return false;
	for (size_t i = 1; i < len; i++)
		if ((bytes[i] & 0xc0) != 0x80)
			return false;
	return true;
}

int data_add_content(json_t *data, const char *bytes, size_t len, bool truncated)
{
	size_t text = leading_text(bytes, len);
	int rc;
	if (text == len ||
	    (truncated && text > 0 &&
	     is_part_of_character((const unsigned char *)bytes + text, len - text))) {
		rc = json_object_set_new(data, "content", json_stringn(bytes, text));
	} else {
		AUTO_BUF struct buf encoded = BUF_INIT(2 * len + 4);
		rc = text_append_base64(&encoded, bytes, len) < 0
		             ? -1
		             : json_object_set_new(data, "content_base64",
		                                   json_string(buf_str(&encoded)));
	}
	return rc | json_object_set_new(data, "truncated", json_boolean(truncated));
}

json_t *data_file(const struct buf *bytes, uint64_t offset, uint64_t size)
{
	AUTO_JSON json_t *data = json_pack("{sI}", "size", (json_int_t)size);
	if (size > INT64_MAX ||
	    data_add_content(data, buf_str(bytes), bytes->len, offset + bytes->len < size) < 0)
		return NULL;
	return TAKE_PTR(data);
}

struct entry {
	struct wire_entry head;
	const char *name;
};

/* Returns 1, 0 if the bytes end first, or -EPROTO. */
static int take_entry(const struct buf *entries, size_t *at, struct entry *out)
{
	size_t left = entries->len - *at;
	if (left < sizeof out->head)
		return 0;
	memcpy(&out->head, entries->data + *at, sizeof out->head);
	size_t len = out->head.name_len;
	if (len == 0 || len > NAME_MAX || out->head.kind >= WIRE_KINDS ||
	    out->head.size > INT64_MAX)
		return -EPROTO;
	if (left - sizeof out->head < len)
		return 0;
	out->name = entries->data + *at + sizeof out->head;
	*at += sizeof out->head + len;
	return memchr(out->name, '/', len) || memchr(out->name, '\0', len) ? -EPROTO : 1;
}

static bool is_shown(const struct entry *entry, const char *folder, const struct rights *rights)
{
	char path[EXEC_MAX_PATH + NAME_MAX + 2];
	snprintf(path, sizeof path, "%s/%.*s", folder, (int)entry->head.name_len, entry->name);
	return rights_lead_to(rights, path, entry->head.kind == WIRE_KIND_FOLDER);
}

static int by_name(const void *left, const void *right)
{
	const struct entry *a = left;
	const struct entry *b = right;
	int longer = (int)a->head.name_len - (int)b->head.name_len;
	int order = memcmp(a->name, b->name, longer > 0 ? b->head.name_len : a->head.name_len);
	return order ? order : longer;
}

static json_t *describe_entry(const struct entry *entry, bool in_detail)
{
	static const char *const kinds[WIRE_KINDS] = {"file", "folder", "link", "other"};
	return json_pack("{so ss sI so* so*}", "name", data_text(entry->name, entry->head.name_len),
	                 "type", kinds[entry->head.kind], "size", (json_int_t)entry->head.size,
	                 "mode", in_detail ? json_sprintf("%04o", entry->head.mode & 0777) : NULL,
	                 "modified", in_detail ? json_integer(entry->head.modified) : NULL);
}

json_t *data_entry(const struct buf *bytes)
{
	struct entry entry;
	size_t at = 0;
	return take_entry(bytes, &at, &entry) > 0 && at == bytes->len ? describe_entry(&entry, true)
	                                                              : NULL;
}

static json_t *listing(const struct buf *entries, bool cut, const char *folder,
                       const struct rights *rights, size_t room, bool in_detail)
{
	AUTO_FREE struct entry *found =
		calloc(entries->len / sizeof(struct wire_entry) + 1, sizeof *found);
	size_t count = 0;
	size_t at = 0;
	int rc = -ENOMEM;
	while (found && (rc = take_entry(entries, &at, &found[count])) > 0)
		count += is_shown(&found[count], folder, rights);
	if (rc < 0 || (at < entries->len && !cut))
		return NULL;
	qsort(found, count, sizeof *found, by_name);

	AUTO_JSON json_t *list = json_array();
	size_t kept = 0;
	for (; kept < count && found[kept].head.name_len + ENTRY_OVERHEAD <= room; kept++) {
		room -= found[kept].head.name_len + ENTRY_OVERHEAD;
		if (json_array_append_new(list, describe_entry(&found[kept], in_detail)) < 0)
			return NULL;
	}
	return json_pack("{sO sb}", "entries", list, "truncated", cut || kept < count);
}

json_t *data_listing(const struct buf *entries, bool cut, const char *folder,
                     const struct rights *rights, size_t room)
{
	return listing(entries, cut, folder, rights, room, false);
}

json_t *data_listing_in_detail(const struct buf *entries, bool cut, const char *folder,
                               const struct rights *rights, size_t room)
{
	return listing(entries, cut, folder, rights, room, true);
}

/* A new object of those of its members that are named, and are strings. */
static json_t *strings_of(const json_t *object, const char *const names[])
{
	json_t *kept = json_object();
	for (; *names; names++)
		if (json_is_string(json_object_get(object, *names)))
			json_object_set(kept, *names, json_object_get(object, *names));
	return kept;
}

static int add_result(json_t *data, const json_t *line)
{
	static const char *const parts[] = {"name", "value", "traceback", NULL};
	static const char *const types[] = {"text/plain", "text/html",        "text/markdown",
	                                    "text/latex", "image/svg+xml",    "image/png",
	                                    "image/jpeg", "application/json", NULL};
	AUTO_JSON json_t *error = strings_of(json_object_get(line, "error"), parts);
	AUTO_JSON json_t *forms = strings_of(json_object_get(line, "data"), types);
	if (json_object_size(error) == ARRAY_LEN(parts) - 1)
		return json_object_set(data, "exception", error);
	if (!json_object_size(forms))
		return 0;
	return json_array_append_new(json_object_get(data, "results"),
	                             json_pack("{sb sO}", "main",
	                                       json_is_true(json_object_get(line, "main")), "data",
	                                       forms));
}

int data_add_results(json_t *data, const struct buf *lines)
{
	int rc = json_object_set_new(data, "results", json_array());
	const char *at = buf_str(lines), *end = at + lines->len;
	for (size_t count = 0; count < MAX_RESULTS; count++) {
		const char *feed = memchr(at, '\n', end - at);
		if (!feed)
			break;
		AUTO_JSON json_t *line =
			jsonsize_load(at, feed - at, JSON_ALLOW_NUL, MAX_RESULT_VALUES);
		rc |= add_result(data, line);
		at = feed + 1;
	}
	return rc | (at < end ? json_object_set_new(data, "truncated", json_true()) : 0);
}

json_t *data_text_piece(struct data_carry *carry, const char *bytes, size_t len)
{
	AUTO_BUF struct buf whole = BUF_INIT(carry->len + len);
	buf_append(&whole, carry->bytes, carry->len);
	buf_append(&whole, bytes, len);
	const unsigned char *end = (const unsigned char *)buf_str(&whole) + whole.len;
	carry->len = 0;
	for (size_t held = 1; len && held <= sizeof carry->bytes && held <= whole.len; held++)
		if (is_part_of_character(end - held, held))
			memcpy(carry->bytes, end - held, carry->len = held);
	return whole.overflowed ? NULL : data_text(buf_str(&whole), whole.len - carry->len);
}
