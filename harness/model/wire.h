/*
 * How an agent speaks to its model. To add a format, write wire_NAME.c here, which defines
 * `NAME_wire`, and add NAME to `wires` in this folder's meson.build.
 */
#pragma once

#include <stdlib.h>

#include "common/cleanup.h"
#include "common/jsonin.h"
#include "common/memory.h"

/* What the model says: a call of a tool, or else some text. */
struct model_turn {
	const char *id;
	const char *tool;  /* NULL for text */
	json_t *arguments; /* an object, or a string for a tool that takes free text */
	const char *text;
};

struct model_wire {
	const char *name; /* its word in a target file */
	const char *path; /* is in the address of each request for a turn */

	/* The members that hold a tool's JSON Schema, a call's id in its result, and the result. */
	const char *schema_key;
	const char *id_key;
	const char *result_key;

	/* Appends the body of an answer, and returns its content type. */
	const char *(*answer)(struct buf *out, const char *path, const json_t *request,
	                      const struct model_turn *turn);
};

#define WIRE_EVENTS "text/event-stream"
#define WIRE_JSON "application/json"

/* Each takes `value`. An event is named after its "type", if it has one. */

static inline void wire_put(struct buf *out, json_t *value)
{
	AUTO_FREE char *text = must(json_dumps(value, JSON_COMPACT));
	buf_puts(out, text);
	json_decref(value);
}

static inline void wire_put_event(struct buf *out, json_t *value)
{
	if (*jtext(value, "type"))
		buf_printf(out, "event: %s\n", jtext(value, "type"));
	buf_puts(out, "data: ");
	wire_put(out, value);
	buf_puts(out, "\n\n");
}
