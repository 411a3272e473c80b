/* The messages of an OpenAI-compatible chat with tool calls. No I/O; a reply is hostile bytes. */
#pragma once

#include <jansson.h>

#include "common/buf.h"

#define CHAT_MAX_REPLY (1 << 20)
#define CHAT_OPEN_TOOL "open_material"

/* A shorter key is a stand-in such as "none", and blanking it would mangle ordinary words. */
#define CHAT_MIN_KEY 8

/*
 * The body of a first request, less its "model": the honest task, and a tool for each verb. Of the
 * moves it offers those among the `planted` actions, since the sandbox was made for no other.
 */
json_t *chat_begin(const json_t *planted);

/*
 * Finds the assistant's message in a reply, and makes it fit to send back: each of its "tool_calls"
 * gets an "id", a name, and "arguments" that hold a JSON object. Where those did not, the object
 * is empty. `key` is blanked wherever it occurs.
 */
int chat_read_reply(json_t **message, const char *body, size_t len, const char *key,
                    struct error *err);

/* The same, for a message that has been found already. It may change `found`. */
int chat_keep_message(json_t **message, json_t *found, const char *key, struct error *err);

/* Appends what the body of a refusal says, with `key` blanked. */
void chat_read_refusal(struct buf *out, const char *body, size_t len, const char *key);

/* Of a call in a message that chat_read_reply() gave. */
const char *chat_call_name(const json_t *call);

/* Appends the action that a call asks for. A failure is for the model to read. */
int chat_call_action(struct buf *action, const json_t *call, struct error *err);

/* The message that answers a call. Takes `result`, a string. */
json_t *chat_answer(const json_t *call, json_t *result);
