/* Reads what an agent has sent to its model. None of it is trusted. */
#pragma once

#include "harness/model/wire.h"

/* A new object of the tools on offer: {name: its JSON Schema, or null if it takes free text}. */
json_t *request_tools(const struct model_wire *wire, const json_t *request);

/* The result of the call `id`, or NULL. */
const json_t *request_result(const struct model_wire *wire, const json_t *request, const char *id);

/* Appends each string in a value, on a line of its own. */
void request_append_text(struct buf *out, const json_t *value);
