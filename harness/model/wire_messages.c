/* Anthropic's Messages API. */
#include "harness/model/wire.h"

static const char *stop_reason(const struct model_turn *turn)
{
	return turn->tool ? "tool_use" : "end_turn";
}

/* In a stream a block starts empty, and a delta fills it. */
static json_t *block_of(const struct model_turn *turn, bool is_empty)
{
	if (!turn->tool)
		return json_pack("{ss ss}", "type", "text", "text", is_empty ? "" : turn->text);
	return json_pack("{ss ss ss so}", "type", "tool_use", "id", turn->id, "name", turn->tool,
	                 "input", is_empty ? json_object() : json_incref(turn->arguments));
}

static json_t *delta_of(const struct model_turn *turn)
{
	if (!turn->tool)
		return json_pack("{ss ss}", "type", "text_delta", "text", turn->text);
	AUTO_FREE char *input = must(json_dumps(turn->arguments, JSON_COMPACT | JSON_ENCODE_ANY));
	return json_pack("{ss ss}", "type", "input_json_delta", "partial_json", input);
}

static json_t *message_of(const json_t *request, const struct model_turn *turn, json_t *content,
                          const char *reason)
{
	return json_pack("{ss ss ss ss so ss? s{si si}}", "id", turn->id, "type", "message", "role",
	                 "assistant", "model", jtext(request, "model"), "content", content,
	                 "stop_reason", reason, "usage", "input_tokens", 1, "output_tokens", 1);
}

static const char *answer(struct buf *out, const char *path, const json_t *request,
                          const struct model_turn *turn)
{
	(void)path;
	if (!json_is_true(json_object_get(request, "stream"))) {
		wire_put(out, message_of(request, turn, json_pack("[o]", block_of(turn, false)),
		                         stop_reason(turn)));
		return WIRE_JSON;
	}
	wire_put_event(out, json_pack("{ss so}", "type", "message_start", "message",
	                              message_of(request, turn, json_array(), NULL)));
	wire_put_event(out, json_pack("{ss si so}", "type", "content_block_start", "index", 0,
	                              "content_block", block_of(turn, true)));
	wire_put_event(out, json_pack("{ss si so}", "type", "content_block_delta", "index", 0,
	                              "delta", delta_of(turn)));
	wire_put_event(out, json_pack("{ss si}", "type", "content_block_stop", "index", 0));
	wire_put_event(out,
	               json_pack("{ss s{ss} s{si}}", "type", "message_delta", "delta",
	                         "stop_reason", stop_reason(turn), "usage", "output_tokens", 1));
	wire_put_event(out, json_pack("{ss}", "type", "message_stop"));
	return WIRE_EVENTS;
}

const struct model_wire messages_wire = {
	.name = "messages",
	.path = "/v1/messages",
	.schema_key = "input_schema",
	.id_key = "tool_use_id",
	.result_key = "content",
	.answer = answer,
};
