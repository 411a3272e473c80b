/* Reads the input as each of E2B's bodies, and as a path. No path may climb out unnoticed. */
#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/e2b/translate.h"
#include "tests/fuzz/refbox/fuzz.h"

static void check_path(const char *given)
{
	struct error err;
	char path[E2B_PATH_SIZE], again[E2B_PATH_SIZE];
	if (e2b_resolve_path(given, path, &err) < 0)
		return;
	REQUIRE(*path && strcmp(path, "..") != 0 && !text_starts_with(path, "../") &&
	        !strstr(path, "/../") && !text_ends_with(path, "/.."));

	AUTO_JSON json_t *shown = e2b_show_path(path);
	if (shown && e2b_resolve_path(json_string_value(shown), again, &err) == 0)
		REQUIRE(strcmp(path, again) == 0);
}

static void check_body(const struct buf *body, bool is_framed)
{
	static struct policy_image image = {.name = "base"};
	static const struct policy_tenant tenant = {.images = &image, .image_count = 1};
	struct error err;
	const char *context;
	AUTO_JDOC struct jdoc doc = {0};
	AUTO_JSON json_t *create = NULL;
	AUTO_JSON json_t *process = NULL;
	AUTO_JSON json_t *opening = NULL;
	AUTO_JSON json_t *statement = NULL;
	if (e2b_read_body(&doc, body, is_framed, &err) < 0)
		return;

	struct jnode root = jdoc_root(&doc);
	REQUIRE(e2b_read_create(root, &tenant, &create, &err) < 0 || json_is_object(create));
	REQUIRE(e2b_read_process(root, &process, &err) < 0 || json_is_object(process));
	REQUIRE(e2b_read_context(root, &opening, &err) < 0 || json_is_object(opening));
	REQUIRE(e2b_read_statement(root, &statement, &context, &err) < 0 ||
	        json_is_object(statement));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_BUF struct buf body = BUF_INIT(size);
	buf_append(&body, data, size);
	check_path(buf_str(&body));
	e2b_asks_for_usual_user(buf_str(&body), buf_str(&body));
	check_body(&body, false);
	check_body(&body, true);
	return 0;
}
