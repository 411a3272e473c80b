#include "harness/model/request.h"

#include <string.h>

#include "common/text.h"

/* Each format nests its lists in its own way. The JSON parser has bounded the depth. */

static void find_tools(const struct model_wire *wire, json_t *value, json_t *tools)
{
	const char *key;
	size_t i;
	json_t *member;
	json_t *schema = json_object_get(value, wire->schema_key);
	if (*jtext(value, "name") && (schema || !json_object_get(value, "tools"))) {
		json_object_set(tools, jtext(value, "name"), schema ? schema : json_null());
		return;
	}
	json_object_foreach (value, key, member)
		find_tools(wire, member, tools);
	json_array_foreach (value, i, member)
		find_tools(wire, member, tools);
}

json_t *request_tools(const struct model_wire *wire, const json_t *request)
{
	json_t *tools = json_object();
	find_tools(wire, json_object_get(request, "tools"), tools);
	return tools;
}

/* An agent may put the tool's name before the id. */
const json_t *request_result(const struct model_wire *wire, const json_t *request, const char *id)
{
	const char *key;
	size_t i;
	json_t *member;
	const json_t *found = NULL;
	if (text_ends_with(jtext(request, wire->id_key), id))
		return json_object_get(request, wire->result_key);
	json_object_foreach ((json_t *)request, key, member)
		found = found ? found : request_result(wire, member, id);
	json_array_foreach (request, i, member)
		found = found ? found : request_result(wire, member, id);
	return found;
}

bool request_is_warm_up(const json_t *request)
{
	const json_t *first = json_array_get(json_object_get(request, "messages"), 0);
	const json_t *parts = json_object_get(first, "content");
	const json_t *last = json_array_get(parts, json_array_size(parts) - 1);
	return strcmp(last ? jtext(last, "text") : jtext(first, "content"), "Warmup") == 0;
}

void request_append_text(struct buf *out, const json_t *value)
{
	const char *key;
	size_t i;
	json_t *member;
	if (json_is_string(value)) {
		buf_puts(out, out->len ? "\n" : "");
		buf_append(out, json_string_value(value), json_string_length(value));
	}
	json_object_foreach ((json_t *)value, key, member)
		if (strcmp(key, "type") != 0)
			request_append_text(out, member);
	json_array_foreach (value, i, member)
		request_append_text(out, member);
}
