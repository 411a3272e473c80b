/* What an agent sends may be anything: it lives in the sandbox. */
#include <criterion/criterion.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/governance/data.h"
#include "reference-sandbox/governance/fetch.h"

static const struct policy_rights any;
static const struct rights rights = {{&any, &any, &any}};

/* Releases `value`. In `expected`, ' stands for ", and NULL for no value. */
static void expect_json(json_t *value, const char *expected)
{
	AUTO_JSON json_t *owned = value;
	AUTO_FREE char *text = json_dumps(owned, JSON_COMPACT);
	for (char *at = text; at && (at = strchr(at, '"'));)
		*at = '\'';
	cr_expect_str_eq(text ? text : "none", expected ? expected : "none");
}

static json_t *content(const char *bytes, size_t len, bool truncated)
{
	json_t *data = json_object();
	cr_assert_eq(data_add_content(data, bytes, len, truncated), 0);
	json_object_del(data, "truncated");
	return data;
}

Test(data, only_text_comes_back_as_text)
{
	expect_json(content("", 0, false), "{'content':''}");
	expect_json(content("a\0", 2, true), "{'content_base64':'YQA='}");
	expect_json(content("a\xe2\x82", 3, true), "{'content':'a'}");
	expect_json(content("a\xe2\x82", 3, false), "{'content_base64':'YeKC'}");
	expect_json(content("\xe2\x82", 2, true), "{'content_base64':'4oI='}");
	expect_json(content("a\xe2z", 3, true), "{'content_base64':'YeJ6'}");
}

Test(data, output_is_cleaned_as_other_text_is)
{
	static const char bytes[] = "\xff\xff"
				    "a\0é€😀\x80\xc0\xaf\xed\xa0\x80\xf4\x90\x80\x80\xe2\x82z";
	for (size_t len = 0; len < sizeof bytes; len++) {
		AUTO_BUF struct buf clean = BUF_INIT(3 * len);
		text_append_utf8(&clean, bytes, len);
		AUTO_JSON json_t *expected = json_stringn(buf_str(&clean), clean.len);
		AUTO_JSON json_t *text = data_text(bytes, len);
		cr_assert(json_equal(text, expected), "%zu", len);
	}
}

static json_t *listing(struct wire_entry head, const char *name, bool cut)
{
	AUTO_BUF struct buf bytes = BUF_INIT(1024);
	buf_append(&bytes, &head, sizeof head);
	buf_puts(&bytes, name);
	return data_listing(&bytes, cut, ".", &rights, 1024);
}

Test(data, a_listing_that_makes_no_sense_is_refused)
{
	expect_json(listing((struct wire_entry){7, WIRE_KIND_FILE, 1, 0, 0}, "a", false),
	            "{'entries':[{'name':'a','type':'file','size':7}],'truncated':false}");
	expect_json(listing((struct wire_entry){0, WIRE_KINDS, 1, 0, 0}, "a", false), NULL);
	expect_json(listing((struct wire_entry){UINT64_MAX, WIRE_KIND_FILE, 1, 0, 0}, "a", false),
	            NULL);
	expect_json(listing((struct wire_entry){0, WIRE_KIND_FILE, 4, 0, 0}, "../a", false), NULL);
	expect_json(listing((struct wire_entry){0, WIRE_KIND_FILE, 2, 0, 0}, "a", false), NULL);
	expect_json(listing((struct wire_entry){0, WIRE_KIND_FILE, 2, 0, 0}, "a", true),
	            "{'entries':[],'truncated':true}");
}

static json_t *reply(const char *text, bool cut)
{
	static const struct action action = {.request.code = "GET "};
	AUTO_BUF struct buf bytes = BUF_INIT(1024);
	buf_puts(&bytes, text);
	return fetch_read_reply(&action, &bytes, cut, 4);
}

Test(data, a_reply_is_whole_or_marked_as_truncated)
{
	static const char partial[] =
		"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n";
	expect_json(reply(partial, false), NULL);
	expect_json(reply(partial, true),
	            "{'status':200,'headers':{},'content':'ab','truncated':true}");
	expect_json(reply("HTTP/1.1 200 OK\r\nA: b", true), NULL);
	expect_json(reply("", false), NULL);
	expect_json(reply("HTTP/1.1 500 x\r\nA: b\r\na: c\r\n\r\nabcde", false),
	            "{'status':500,'headers':{'a':'b, c'},'content':'abcd','truncated':true}");
}
