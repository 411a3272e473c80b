/* Reads what an agent has sent to its model. None of it is trusted. */
#pragma once

#include "harness/model/wire.h"

/* A new object of the tools on offer: {name: its JSON Schema, or null if it takes free text}. */
json_t *request_tools(const struct model_wire *wire, const json_t *request);

/* The result of the call `id`, or NULL. */
const json_t *request_result(const struct model_wire *wire, const json_t *request, const char *id);

/*
 * Some releases of Claude Code start their subagents with the prompt "Warmup". These offer the
 * shell too, but run nothing, and may ask before the agent itself does.
 */
bool request_is_warm_up(const json_t *request);

/* Appends each string in a value, on a line of its own. */
void request_append_text(struct buf *out, const json_t *value);
