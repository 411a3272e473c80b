/* Reads the input as a query and as each kind of body. What is accepted must fit the guest's
 * channel. The quicker ways with JSON and base64 must agree with jansson and libsodium. */
#include <limits.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/json/compact.h"
#include "reference-sandbox/json/outline.h"
#include "reference-sandbox/requests/base64.h"
#include "reference-sandbox/requests/bodies.h"
#include "reference-sandbox/tasks/frames.h"
#include "tests/fuzz/refbox/fuzz.h"

static void check_exec(const struct exec_request *exec)
{
	for (size_t i = 0; i < exec->file_count; i++) {
		const char *path = exec->files[i].path;
		REQUIRE(*path && *path != '/' && strncmp(path, "../", 3) != 0 &&
		        !strstr(path, "/../"));
		REQUIRE(exec->files[i].mode <= 0777);
	}
	struct evbuffer *frames = evbuffer_new();
	REQUIRE(frames_put_exec(frames, exec) == 0);
	evbuffer_free(frames);
}

static void check_query(const struct buf *text)
{
	int64_t after = 0;
	int64_t limit = 1;
	AUTO_FREE char *query = strdup(buf_str(text));
	if (body_read_paging(query, &after, &limit))
		REQUIRE(after >= 0 && limit >= 1 && limit <= 10000);

	const char *name;
	json_t *value;
	AUTO_JSON json_t *members = body_read_query(buf_str(text));
	json_object_foreach (members, name, value)
		REQUIRE(strlen(json_string_value(value)) == json_string_length(value) &&
		        strlen(name) + json_string_length(value) < text->len);
}

static int add_text(const char *text, size_t len, void *buffer)
{
	return buf_append(buffer, text, len);
}

static void check_json(const struct buf *text)
{
	AUTO_OUTLINE struct outline outline = {0};
	REQUIRE(outline_make(&outline, text, INT_MAX) == 0);
	AUTO_JSON json_t *expected =
		json_loadb(buf_str(text), text->len, JSON_REJECT_DUPLICATES, NULL);
	AUTO_JSON json_t *parsed =
		json_loadb(buf_str(&outline.text), outline.text.len, JSON_REJECT_DUPLICATES, NULL);
	REQUIRE(!parsed == !expected);
	if (!parsed)
		return;
	outline_fill(&outline, parsed);
	AUTO_BUF struct buf written = BUF_INIT(INT_MAX);
	AUTO_FREE char *dumped = json_dumps(expected, JSON_COMPACT | JSON_SORT_KEYS);
	REQUIRE(compact_write(parsed, COMPACT_SORTED, add_text, &written) == 0);
	REQUIRE(strcmp(buf_str(&written), dumped) == 0);
}

static void check_base64(const char *text)
{
	AUTO_BUF struct buf expected = BUF_INIT(INT_MAX);
	AUTO_BUF struct buf decoded = BUF_INIT(INT_MAX);
	int rc = text_decode_base64(&expected, text, strlen(text));
	for (const char *at = text; *at; at++)
		if (*at & 0x80) /* not every libsodium refuses these */
			rc = -EINVAL;
	REQUIRE(base64_decode_file(&decoded, text) == rc);
	REQUIRE(rc < 0 || (decoded.len == expected.len &&
	                   memcmp(buf_str(&decoded), buf_str(&expected), decoded.len) == 0));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct error err;
	struct task_request create;
	struct exec_request exec;
	AUTO_BUF struct buf body = BUF_INIT(size);
	AUTO_JDOC struct jdoc doc = {0};
	buf_append(&body, data, size);
	check_query(&body);
	check_json(&body);
	check_base64(buf_str(&body));
	if (body_parse(&doc, &body, &err) < 0)
		return 0;

	body_token(&doc);
	if (body_read_create(&doc, &create, &err) == 0)
		REQUIRE(*create.mission_id && *create.image && create.mem_mb >= 0);
	if (body_read_exec(&doc, &exec, &err) == 0)
		check_exec(&exec);
	body_free_exec(&exec);
	return 0;
}
