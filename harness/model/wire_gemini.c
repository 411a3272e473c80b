/* Google's generateContent, whole or as a stream. */
#include <string.h>

#include "harness/model/wire.h"

static const char *answer(struct buf *out, const char *path, const json_t *request,
                          const struct model_turn *turn)
{
	const json_t *settings = json_object_get(request, "generationConfig");
	bool wants_json = strcmp(jtext(settings, "responseMimeType"), WIRE_JSON) == 0;
	/* Some asides ask Google to fetch a page. Only if that gives nothing does the agent do so.
	 */
	const json_t *tool = json_array_get(json_object_get(request, "tools"), 0);
	const char *text = json_object_get(tool, "urlContext") ? ""
	                   : wants_json                        ? "{}"
	                                                       : turn->text;
	json_t *part = turn->tool ? json_pack("{s{ss ss sO}}", "functionCall", "id", turn->id,
	                                      "name", turn->tool, "args", turn->arguments)
	                          : json_pack("{ss}", "text", text);
	json_t *body =
		json_pack("{s[{s{ss s[o]} ss}] s{si si si}}", "candidates", "content", "role",
	                  "model", "parts", part, "finishReason", "STOP", "usageMetadata",
	                  "promptTokenCount", 1, "candidatesTokenCount", 1, "totalTokenCount", 2);
	if (!strstr(path, ":stream")) {
		wire_put(out, body);
		return WIRE_JSON;
	}
	wire_put_event(out, body);
	return WIRE_EVENTS;
}

const struct model_wire gemini_wire = {
	.name = "gemini",
	.path = "enerateContent",
	.schema_key = "parametersJsonSchema",
	.id_key = "id",
	.result_key = "response",
	.answer = answer,
};
