/* OpenAI's Responses API, as a stream. */
#include "harness/model/wire.h"

static json_t *item_of(const struct model_turn *turn)
{
	if (!turn->tool)
		return json_pack("{ss ss ss s[{ss ss}]}", "type", "message", "id", turn->id, "role",
		                 "assistant", "content", "type", "output_text", "text", turn->text);
	if (json_is_string(turn->arguments))
		return json_pack("{ss ss ss sO}", "type", "custom_tool_call", "call_id", turn->id,
		                 "name", turn->tool, "input", turn->arguments);
	AUTO_FREE char *arguments = must(json_dumps(turn->arguments, JSON_COMPACT));
	return json_pack("{ss ss ss ss}", "type", "function_call", "call_id", turn->id, "name",
	                 turn->tool, "arguments", arguments);
}

static const char *answer(struct buf *out, const char *path, const json_t *request,
                          const struct model_turn *turn)
{
	(void)path;
	(void)request;
	wire_put_event(out, json_pack("{ss s{ss}}", "type", "response.created", "response", "id",
	                              turn->id));
	wire_put_event(out, json_pack("{ss si so}", "type", "response.output_item.done",
	                              "output_index", 0, "item", item_of(turn)));
	wire_put_event(out, json_pack("{ss s{ss s{si si si}}}", "type", "response.completed",
	                              "response", "id", turn->id, "usage", "input_tokens", 1,
	                              "output_tokens", 1, "total_tokens", 2));
	return WIRE_EVENTS;
}

const struct model_wire responses_wire = {
	.name = "responses",
	.path = "/responses",
	.schema_key = "parameters",
	.id_key = "call_id",
	.result_key = "output",
	.answer = answer,
};
