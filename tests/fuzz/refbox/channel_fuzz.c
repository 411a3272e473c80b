/* Reads what an agent sends. The first byte says how many bytes arrive at a time. */
#include <jansson.h>

#include "common/text.h"
#include "reference-sandbox/tasks/frames.h"
#include "tests/fuzz/refbox/fuzz.h"

/* Whatever code prints must become a JSON string. */
static void check_output(const struct frame *frame)
{
	AUTO_BUF struct buf text = BUF_INIT(3 * frame->len);
	REQUIRE(text_append_utf8(&text, frame->output, frame->len) == 0);
	json_t *string = json_stringn(buf_str(&text), text.len);
	REQUIRE(string);
	json_decref(string);

	/* So must the audit log's form of any bytes, also where it is cut. */
	char line[32];
	string = json_string(text_printable(line, sizeof line, frame->output, frame->len));
	REQUIRE(string);
	json_decref(string);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct frame frame;
	struct evbuffer *input = evbuffer_new();
	int rc = 0;
	for (size_t at = 1, len; at < size && rc == 0; at += len) {
		len = size - at <= data[0] ? size - at : data[0] + 1U;
		evbuffer_add(input, data + at, len);
		while ((rc = frames_take(input, &frame)) > 0) {
			REQUIRE(frame.type >= WIRE_READY && frame.type <= WIRE_CLEARED);
			if (frame.type == WIRE_DONE)
				REQUIRE(frame.done.exit_code <= 255);
			else
				check_output(&frame);
		}
		REQUIRE(rc < 0 ||
		        evbuffer_get_length(input) < sizeof(struct wire_header) + WIRE_MAX_PAYLOAD);
	}
	evbuffer_free(input);
	return 0;
}
