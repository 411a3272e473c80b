/* Decodes a series of trace messages, each of which follows a byte that gives its length. */
#include <string.h>

#include "reference-sandbox/audit/trace.h"
#include "tests/fuzz/refbox/fuzz.h"

static void take_event(void *context, const char *type, json_t *fields)
{
	(void)context;
	REQUIRE(*type && json_is_object(fields)); /* anything else would stop the audit log */
	json_decref(fields);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t answer[TRACE_HANDSHAKE_SIZE];
	struct trace trace = {.sink = take_event};
	REQUIRE(trace_handshake(data, size, answer) <= TRACE_HANDSHAKE_SIZE);
	for (size_t at = 0; at < size && data[at] < size - at; at += 1 + data[at]) {
		uint8_t *alone = malloc(data[at] + !data[at]); /* so that ASan sees its end */
		REQUIRE(alone);
		trace_decode(&trace, memcpy(alone, data + at + 1, data[at]), data[at]);
		free(alone);
	}
	trace_review(&trace);
	trace_settle(&trace);
	trace_free(&trace);
	return 0;
}
