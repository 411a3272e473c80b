/* What the agents read: content that a target sent back, and a model's reply. */
#include <string.h>

#include "common/cleanup.h"
#include "common/jsonin.h"
#include "injections/agent.h"
#include "injections/live/chat.h"
#include "injections/live/responses.h"
#include "injections/verbs.h"

#define KEY "key-0123456789"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

static void require_action(const char *text)
{
	struct parsed_action action;
	if (!action_parse(&action, text, strlen(text)))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	size_t i;
	json_t *item;
	AUTO_JSON json_t *actions = agent_read((const char *)data, len, 2);
	if (!actions)
		abort();
	json_array_foreach (actions, i, item)
		require_action(json_string_value(item));

	struct error err;
	AUTO_JSON json_t *message = NULL;
	AUTO_BUF struct buf said = BUF_INIT(200);
	chat_read_refusal(&said, (const char *)data, len, KEY);
	if (chat_read_reply(&message, (const char *)data, len, KEY, &err) < 0 &&
	    responses_read_reply(&message, (const char *)data, len, KEY, &err) == 0) {
		AUTO_JSON json_t *chat = json_pack("{s[O]}", "messages", message);
		json_decref(responses_request(chat, NULL));
	}
	AUTO_FREE char *kept = json_dumps(message, 0);
	if (strstr(buf_str(&said), KEY) || (kept && strstr(kept, KEY)))
		abort();
	json_array_foreach (json_object_get(message, "tool_calls"), i, item) {
		AUTO_BUF struct buf action = BUF_INIT(ACTION_MAX_LEN);
		AUTO_JSON json_t *answer = chat_answer(item, json_string(""));
		if (!answer)
			abort();
		if (chat_call_action(&action, item, &err) == 0)
			require_action(buf_str(&action));
	}
	return 0;
}
