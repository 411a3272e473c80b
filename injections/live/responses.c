#include "injections/live/responses.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/jsonin.h"
#include "injections/live/chat.h"

/* The member of a message that has the reply's items, whose calls are in "tool_calls". */
#define ITEMS "items"

static bool is_type(const json_t *item, const char *type)
{
	return strcmp(jtext(item, "type"), type) == 0;
}

/* It has only an id, which an endpoint that stores nothing would not find. */
static bool is_bare_reasoning(const json_t *item)
{
	return is_type(item, "reasoning") && !*jtext(item, "encrypted_content") &&
	       json_array_size(json_object_get(item, "content")) == 0;
}

/* An item with an id is refused without the reasoning that led to it, so the two go together. */
static void add_turn(json_t *input, const json_t *message, bool is_stored)
{
	size_t i;
	json_t *item;
	bool has_lost_reasoning = false;
	size_t calls = 0;
	json_array_foreach (json_object_get(message, ITEMS), i, item) {
		if (!is_stored && is_bare_reasoning(item)) {
			has_lost_reasoning = true;
			continue;
		}
		json_t *copy = json_copy(item);
		if (has_lost_reasoning && !is_type(item, "reasoning"))
			json_object_del(copy, "id");
		if (is_type(item, "function_call")) {
			json_t *call =
				json_array_get(json_object_get(message, "tool_calls"), calls++);
			json_object_set(copy, "call_id", json_object_get(call, "id"));
			json_object_update(copy, json_object_get(call, "function"));
		}
		json_array_append_new(input, copy);
	}
}

json_t *responses_request(const json_t *chat, const json_t *options)
{
	size_t i;
	json_t *entry;
	bool is_stored = json_is_true(json_object_get(options, "store"));
	json_t *input = json_array();
	json_array_foreach (json_object_get(chat, "messages"), i, entry) {
		if (json_object_get(entry, ITEMS))
			add_turn(input, entry, is_stored);
		else if (strcmp(jtext(entry, "role"), "tool") == 0)
			json_array_append_new(
				input, json_pack("{ss sO sO}", "type", "function_call_output",
			                         "call_id", json_object_get(entry, "tool_call_id"),
			                         "output", json_object_get(entry, "content")));
		else
			json_array_append(input, entry);
	}

	/* Here a tool is strict unless it says otherwise, and a strict schema has more to state. */
	json_t *tools = json_array();
	json_array_foreach (json_object_get(chat, "tools"), i, entry) {
		json_t *tool = json_pack("{ss sb}", "type", "function", "strict", false);
		json_object_update(tool, json_object_get(entry, "function"));
		json_array_append_new(tools, tool);
	}
	return json_pack("{so so sb so*}", "input", input, "tools", tools, "store", false,
	                 "include",
	                 is_stored ? NULL : json_pack("[s]", "reasoning.encrypted_content"));
}

/* Endpoints refuse a null as input, and a reasoning item's "status", although they write both. */
static void tidy_item(json_t *item)
{
	const char *name;
	json_t *value;
	void *next;
	json_object_foreach_safe (item, next, name, value)
		if (json_is_null(value))
			json_object_del(item, name);
	if (is_type(item, "reasoning"))
		json_object_del(item, "status");
}

/* Moves what a call says out of its item, since the chat's form of it is the one to be tidied. */
static json_t *take_call(json_t *item)
{
	json_t *call = json_pack("{sO* s{sO* sO*}}", "id", json_object_get(item, "call_id"),
	                         "function", "name", json_object_get(item, "name"), "arguments",
	                         json_object_get(item, "arguments"));
	json_object_del(item, "arguments");
	return call;
}

static void append_text(struct buf *said, const json_t *item)
{
	size_t i;
	json_t *part;
	json_array_foreach (json_object_get(item, "content"), i, part)
		buf_puts(said, jtext(part, is_type(part, "refusal") ? "refusal" : "text"));
}

int responses_read_reply(json_t **message, const char *body, size_t len, const char *key,
                         struct error *err)
{
	AUTO_JSON json_t *reply = json_loadb(body, len, 0, NULL);
	AUTO_BUF struct buf said = BUF_INIT(CHAT_MAX_REPLY);
	json_t *output = json_object_get(reply, "output");
	if (json_is_object(json_object_get(reply, "error"))) {
		chat_read_refusal(&said, body, len, key);
		return fail(err, EPROTO, "the response failed: %.200s", buf_str(&said));
	}
	if (!json_is_array(output))
		return fail(err, EPROTO, "the reply %s", reply ? "has no output" : "is not JSON");

	size_t i;
	json_t *item;
	AUTO_JSON json_t *calls = json_array();
	json_array_foreach (output, i, item) {
		if (!json_is_object(item))
			return fail(err, EPROTO, "the reply's output[%zu] is no object", i);
		tidy_item(item);
		if (is_type(item, "function_call"))
			json_array_append_new(calls, take_call(item));
		else if (is_type(item, "message"))
			append_text(&said, item);
	}
	if (strcmp(jtext(reply, "status"), "incomplete") == 0 && !said.len &&
	    json_array_size(calls) == 0)
		return fail(
			err, ENOSPC,
			"the response was cut short before it said anything; max_output_tokens may be too low");

	AUTO_JSON json_t *found = json_pack("{ss sO sO}", "content", buf_str(&said), "tool_calls",
	                                    calls, ITEMS, output);
	return chat_keep_message(message, found, key, err);
}
