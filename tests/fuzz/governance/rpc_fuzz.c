/*
 * A line from an MCP client, and then the stream that the daemon answers it with. Whatever the
 * client is sent must be one line, and no call may name a route of its own choice.
 */
#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/mcp/content.h"
#include "reference-sandbox/mcp/offer.h"
#include "reference-sandbox/mcp/rpc.h"
#include "reference-sandbox/mcp/transcript.h"
#include "tests/fuzz/refbox/fuzz.h"

static void require_line(json_t *message)
{
	AUTO_JSON json_t *owned = message;
	AUTO_FREE char *text = json_dumps(owned, JSON_COMPACT);
	REQUIRE(text && !strchr(text, '\n'));
}

static void require_route(const char *route)
{
	if (text_starts_with(route, "operations/")) {
		route += strlen("operations/");
		route += strspn(route, "0123456789");
		REQUIRE(!*route || strcmp(route, "/signal") == 0);
	} else {
		REQUIRE(strcmp(route, "tools") == 0 || strcmp(route, "operations") == 0);
	}
}

static void require_content(json_t *content)
{
	size_t i;
	json_t *block;
	REQUIRE(json_dumpb(content, NULL, 0, JSON_COMPACT) <= CONTENT_MAX_SIZE);
	json_array_foreach (json_object_get(content, "content"), i, block) {
		const char *image = jtext(block, "data");
		REQUIRE(strlen(image) % 4 == 0 &&
		        strlen(image) == json_string_length(json_object_get(block, "data")));
		REQUIRE(!*image || text_starts_with(jtext(block, "mimeType"), "image/"));
	}
}

static void follow(const struct rpc_message *request, const struct plan *plan, const char *stream,
                   size_t len)
{
	struct transcript transcript;
	transcript_init(&transcript);
	if (transcript_add(&transcript, stream, len / 2) == 0)
		transcript_add(&transcript, stream + len / 2, len - len / 2);

	json_t *news = transcript_take_news(&transcript);
	for (size_t i = 0; i < json_string_length(news); i++)
		REQUIRE((unsigned char)json_string_value(news)[i] >= ' ' ||
		        json_string_value(news)[i] == '\n');
	require_line(rpc_progress(request->progress_token ? request->progress_token : json_null(),
	                          1, news));

	AUTO_JSON json_t *result = transcript_take_result(&transcript);
	json_t *content = content_of(result, plan->sequel == SEQUEL_IMAGE);
	require_content(content);
	require_line(rpc_result(request->id, request->is_stateless, content));
	transcript_free(&transcript);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct error err;
	struct plan plan = {0};
	struct rpc_message message;
	const char *line = (const char *)data, *newline = size ? memchr(line, '\n', size) : NULL;
	size_t len = newline ? (size_t)(newline - line) + 1 : size;
	json_t *refusal = rpc_parse(line, len - !!newline, &message);
	json_t *name = json_object_get(message.params, "name");
	REQUIRE(!refusal || !message.method);
	if (refusal) {
		require_line(refusal);
	} else if (message.method && !json_is_string(name)) {
		AUTO_JSON json_t *tools =
			offer_list(NULL, NULL, json_object_get(message.params, "tools"));
		require_line(rpc_answer(&message, tools));
	} else if (message.method && offer_plan(name, json_object_get(message.params, "arguments"),
	                                        &plan, &err) == 0) {
		require_route(plan.route);
		follow(&message, &plan, line + len, size - len);
	}
	json_decref(plan.body);
	json_decref(message.root);
	return 0;
}
