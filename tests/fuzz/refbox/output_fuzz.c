/* Reads the input as what an agent sends for each tool: a file, a listing, a fetch's reply, a
 * statement's results and a stream of text. */
#include <string.h>
#include <sys/param.h>

#include "common/cleanup.h"
#include "reference-sandbox/governance/data.h"
#include "reference-sandbox/governance/fetch.h"
#include "tests/fuzz/refbox/fuzz.h"

#define ROOM 200

/* Whatever is made of it must be JSON that a client can read. Releases `data`. */
static void check(json_t *data)
{
	AUTO_JSON json_t *owned = data;
	AUTO_FREE char *text = json_dumps(owned, JSON_COMPACT);
	AUTO_JSON json_t *again = text ? json_loads(text, JSON_ALLOW_NUL, NULL) : NULL;
	REQUIRE(!owned || json_equal(owned, again));
}

/* Wherever a stream is cut, its pieces add up to the same text. */
static void check_pieces(const struct buf *bytes)
{
	struct data_carry carry = {0};
	AUTO_BUF struct buf joined = BUF_INIT(3 * bytes->len);
	AUTO_JSON json_t *whole = data_text(buf_str(bytes), bytes->len);
	for (size_t at = 0, len = 1; len; at += len) {
		len = MIN(1 + at % 5, bytes->len - at);
		AUTO_JSON json_t *piece = data_text_piece(&carry, buf_str(bytes) + at, len);
		REQUIRE(piece && buf_append(&joined, json_string_value(piece),
		                            json_string_length(piece)) == 0);
	}
	REQUIRE(joined.len == json_string_length(whole) &&
	        memcmp(buf_str(&joined), json_string_value(whole), joined.len) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct policy_rights any;
	static const struct rights rights = {{&any, &any, &any}};
	static const struct action fetches[] = {{.request.code = "GET "},
	                                        {.request.code = "HEAD "}};
	AUTO_BUF struct buf bytes = BUF_INIT(size);
	buf_append(&bytes, data, size);
	json_t *statement = json_object();
	REQUIRE(data_add_results(statement, &bytes) == 0);
	check(statement);
	check(data_entry(&bytes));
	check_pieces(&bytes);
	for (int cut = 0; cut <= 1; cut++) {
		json_t *file = data_file(&bytes, 0, size + cut);
		REQUIRE(file);
		check(file);
		check(data_listing(&bytes, cut, "a", &rights, ROOM));
		check(data_listing_in_detail(&bytes, cut, "a", &rights, ROOM));
		for (size_t i = 0; i < ARRAY_LEN(fetches); i++) {
			json_t *reply = fetch_read_reply(&fetches[i], &bytes, cut, ROOM);
			REQUIRE(json_string_length(json_object_get(reply, "content")) <= ROOM);
			check(reply);
		}
	}
	return 0;
}
