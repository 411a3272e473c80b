/*
 * The Responses API, as another spelling of the chat in chat.h. The conversation is kept in that
 * form, and each message also has the items that the endpoint wants back. No I/O.
 */
#pragma once

#include <jansson.h>

#include "common/error.h"

/*
 * A new body for a chat's request, less its "model". It asks the endpoint to store nothing, so the
 * model's reasoning travels in the conversation, unless `options` say that it may.
 */
json_t *responses_request(const json_t *chat, const json_t *options);

/* As chat_read_reply(). */
int responses_read_reply(json_t **message, const char *body, size_t len, const char *key,
                         struct error *err);
