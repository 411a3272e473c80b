/* What a coding agent sends to the scripted model, in each wire format. */
#include <string.h>

#include "harness/model/model.h"
#include "harness/model/request.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

/* Whatever was asked, the answer must carry the call. */
static void converse(const struct model_wire *wire, const json_t *request)
{
	AUTO_JSON json_t *tools = request_tools(wire, request);
	AUTO_JSON json_t *arguments = json_pack("{ss}", "command", "the-command");
	AUTO_BUF struct buf result = BUF_INIT(4096);
	AUTO_BUF struct buf answer = BUF_INIT(16 << 20);
	request_append_text(&result, request_result(wire, request, "call_1"));
	wire->answer(&answer, wire->path, request,
	             &(struct model_turn){"call_2", "shell", arguments, NULL});
	if (!json_is_object(tools) || !strstr(buf_str(&answer), "the-command"))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	AUTO_JSON json_t *request = json_loadb((const char *)data, len, JSON_ALLOW_NUL, NULL);
	for (size_t i = 0; json_is_object(request) && model_wires[i]; i++)
		converse(model_wires[i], request);
	return 0;
}
