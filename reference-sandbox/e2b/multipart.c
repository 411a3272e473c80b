#include "reference-sandbox/e2b/multipart.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "common/cleanup.h"
#include "common/text.h"

#define CRLF "\r\n"
#define CRLF_LEN 2

/* Browsers and Node.js escape three characters as in a URL, and other clients with a backslash. */
static const char *read_character(const char *at, char *out)
{
	static const char *const escapes[] = {"\"%22", "\r%0D", "\n%0A", "\"\\\"", "\\\\\\"};
	for (size_t i = 0; i < ARRAY_LEN(escapes); i++)
		if (text_starts_with(at, escapes[i] + 1)) {
			*out = *escapes[i];
			return at + strlen(escapes[i] + 1);
		}
	*out = *at;
	return at + 1;
}

/* Returns what follows the value, or NULL if its quotes are not closed or it does not fit. */
static const char *read_value(const char *at, char *out, size_t size)
{
	bool is_quoted = *at == '"';
	size_t len = 0;
	for (at += is_quoted; *at && !strchr(is_quoted ? "\"" : "; \t", *at); len++) {
		if (len + 1 == size)
			return NULL;
		at = read_character(at, &out[len]);
	}
	out[len] = '\0';
	return is_quoted && !*at ? NULL : at + is_quoted;
}

/* One of a field's "; NAME=VALUE". One that is absent is empty. False if the field is malformed. */
static bool read_parameter(const char *field, const char *name, char out[MULTIPART_MAX_HEAD])
{
	for (const char *at = field; (at = strchr(at, ';'));) {
		at += strspn(at, "; \t");
		size_t len = strcspn(at, "=;");
		bool is_wanted = len == strlen(name) && strncasecmp(at, name, len) == 0;
		if (at[len] != '=')
			continue;
		if (!(at = read_value(at + len + 1, out, MULTIPART_MAX_HEAD)))
			return false;
		if (is_wanted)
			return true;
	}
	*out = '\0';
	return true;
}

int multipart_begin(struct multipart *reader, const char *type, struct error *err)
{
	char boundary[MULTIPART_MAX_HEAD];
	if (!read_parameter(type, "boundary", boundary) || !*boundary ||
	    strlen(boundary) > MULTIPART_MAX_BOUNDARY || strpbrk(boundary, CRLF))
		return fail(err, EINVAL, "Content-Type: needs a boundary of 1 to %d characters",
		            MULTIPART_MAX_BOUNDARY);
	*reader = (struct multipart){.stage = MULTIPART_AT_START};
	snprintf(reader->delimiter, sizeof reader->delimiter, CRLF "--%s", boundary);
	return 0;
}

/* The first delimiter may lack its line break. No client writes anything before it. */
static ssize_t read_start(struct multipart *reader, const char *data, size_t len, struct error *err)
{
	const char *expected = reader->delimiter + (*data == '\r' ? 0 : CRLF_LEN);
	if (memcmp(data, expected, MIN(len, strlen(expected))) != 0)
		return fail(err, EINVAL, "request: does not start with its boundary");
	if (len < strlen(expected))
		return 0;
	reader->stage = MULTIPART_AT_HEAD;
	return (ssize_t)strlen(expected);
}

static int read_fields(struct multipart *reader, char *head, struct error *err)
{
	static const char disposition[] = "Content-Disposition:";
	static const char encoding[] = "Content-Transfer-Encoding:";
	char field_name[MULTIPART_MAX_HEAD] = "";
	for (char *line; (line = strsep(&head, CRLF));) {
		if (strncasecmp(line, encoding, strlen(encoding)) == 0 &&
		    !strcasestr(line, "binary"))
			return fail(err, EINVAL, "request: a part must not be encoded");
		if (strncasecmp(line, disposition, strlen(disposition)) == 0 &&
		    !(read_parameter(line, "name", field_name) &&
		      read_parameter(line, "filename", reader->name)))
			return fail(err, EINVAL, "request: a part's name lacks its closing quote");
	}
	if (strcmp(field_name, "file") != 0)
		return fail(err, EINVAL, "request: each part must have the name \"file\"");
	return 0;
}

/* What follows a delimiter: "--" after the last, or else a line break and the next part's head. */
static ssize_t read_head(struct multipart *reader, const char *data, size_t len,
                         enum multipart_event *event, struct error *err)
{
	char head[MULTIPART_MAX_HEAD];
	if (len < CRLF_LEN)
		return 0;
	if (memcmp(data, "--", CRLF_LEN) == 0) {
		reader->stage = MULTIPART_COMPLETE;
		return CRLF_LEN;
	}
	if (memcmp(data, CRLF, CRLF_LEN) != 0)
		return fail(err, EINVAL, "request: has its boundary within a file");
	const char *end = memmem(data, MIN(len, sizeof head), CRLF CRLF, 2 * CRLF_LEN);
	if (!end && len < sizeof head)
		return 0;
	if (!end || memchr(data, '\0', end - data))
		return fail(err, EINVAL, "request: a part's head must be text of under %zu bytes",
		            sizeof head);
	snprintf(head, sizeof head, "%.*s", (int)(end - data), data);
	TRY(read_fields(reader, head, err));
	reader->stage = MULTIPART_IN_CONTENT;
	*event = MULTIPART_FILE;
	return end - data + 2L * CRLF_LEN;
}

/* The last few bytes wait, since they could be the start of a delimiter. */
static size_t read_content(struct multipart *reader, const char *data, size_t len,
                           enum multipart_event *event)
{
	size_t delimiter_len = strlen(reader->delimiter);
	const char *found = memmem(data, len, reader->delimiter, delimiter_len);
	if (found == data) {
		reader->stage = MULTIPART_AT_HEAD;
		*event = MULTIPART_FILE_END;
		return delimiter_len;
	}
	size_t sure = found ? (size_t)(found - data) : len - MIN(len, delimiter_len - 1);
	*event = sure ? MULTIPART_CONTENT : MULTIPART_NOTHING;
	return sure;
}

ssize_t multipart_read(struct multipart *reader, const char *data, size_t len,
                       enum multipart_event *event, struct error *err)
{
	*event = MULTIPART_NOTHING;
	if (!len || reader->stage == MULTIPART_COMPLETE)
		return (ssize_t)len;
	if (reader->stage == MULTIPART_AT_START)
		return read_start(reader, data, len, err);
	if (reader->stage == MULTIPART_AT_HEAD)
		return read_head(reader, data, len, event, err);
	return (ssize_t)read_content(reader, data, len, event);
}
