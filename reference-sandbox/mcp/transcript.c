#include "reference-sandbox/mcp/transcript.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"

#define MAX_LINE (128 << 20)  /* the most output that a policy allows, all of it escaped */
#define MAX_OUTPUT (64 << 20) /* and all of it replaced by U+FFFD */
#define ESCAPED_LEN 4         /* of one byte */

static const char *const stream_names[] = {"stdout", "stderr"};

void transcript_init(struct transcript *transcript)
{
	*transcript = (struct transcript){.line = BUF_INIT(MAX_LINE),
	                                  .output = {BUF_INIT(MAX_OUTPUT), BUF_INIT(MAX_OUTPUT)},
	                                  .news = BUF_INIT(MAX_LINE)};
}

void transcript_free(struct transcript *transcript)
{
	buf_free(&transcript->line);
	buf_free(&transcript->output[0]);
	buf_free(&transcript->output[1]);
	buf_free(&transcript->news);
	json_decref(TAKE_PTR(transcript->result));
}

static void add_news(struct buf *news, const char *text, size_t len)
{
	buf_append(news, text, len);
	size_t old = news->len > TRANSCRIPT_MAX_NEWS ? news->len - TRANSCRIPT_MAX_NEWS : 0;
	while (old < news->len && (news->data[old] & 0xc0) == 0x80)
		old++;
	buf_consume(news, old);
}

static int add_line(struct transcript *transcript)
{
	AUTO_JSON json_t *line =
		json_loadb(buf_str(&transcript->line), transcript->line.len, JSON_ALLOW_NUL, NULL);
	json_t *text = json_object_get(line, "text");
	json_t *result = json_object_get(line, "result");
	buf_reset(&transcript->line);
	for (size_t i = 0; i < ARRAY_LEN(stream_names); i++) {
		if (strcmp(jtext(line, "event"), stream_names[i]) != 0 || !json_is_string(text))
			continue;
		add_news(&transcript->news, json_string_value(text), json_string_length(text));
		return buf_append(&transcript->output[i], json_string_value(text),
		                  json_string_length(text));
	}
	if (strcmp(jtext(line, "event"), "ended") == 0 && json_is_object(result) &&
	    !transcript->result)
		transcript->result = json_incref(result);
	return json_is_object(line) ? 0 : -EPROTO;
}

int transcript_add(struct transcript *transcript, const char *data, size_t len)
{
	for (const char *end = data + len; data < end;) {
		const char *newline = memchr(data, '\n', end - data);
		TRY(buf_append(&transcript->line, data, (newline ? newline : end) - data));
		if (!newline)
			break;
		TRY(add_line(transcript));
		data = newline + 1;
	}
	return 0;
}

json_t *transcript_take_news(struct transcript *transcript)
{
	char line[ESCAPED_LEN * TRANSCRIPT_MAX_NEWS + 8];
	AUTO_BUF struct buf text = BUF_INIT(sizeof line);
	const char *at = buf_str(&transcript->news), *end = at + transcript->news.len;
	while (at < end) {
		size_t len = 0;
		while (at + len < end && at[len] != '\n' && at[len] != '\r')
			len++;
		if (len)
			buf_printf(&text, "%s%s", text.len ? "\n" : "",
			           text_printable(line, sizeof line, at, len));
		at += len + (at + len < end);
	}
	buf_reset(&transcript->news);
	return text.len ? json_stringn(text.data, text.len) : NULL;
}

json_t *transcript_take_result(struct transcript *transcript)
{
	AUTO_JSON json_t *result = TAKE_PTR(transcript->result);
	json_t *data = json_object_get(result, "data");
	for (size_t i = 0; json_is_object(data) && i < ARRAY_LEN(stream_names); i++) {
		const struct buf *output = &transcript->output[i];
		if (json_object_set_new(data, stream_names[i],
		                        json_stringn(buf_str(output), output->len)) < 0)
			return NULL;
	}
	return TAKE_PTR(result);
}
