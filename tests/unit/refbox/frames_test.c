#include <criterion/criterion.h>

#include "reference-sandbox/tasks/frames.h"

static struct frame frame;

static int take(uint32_t type, uint32_t len, const void *payload, size_t arrived)
{
	struct evbuffer *input = evbuffer_new();
	evbuffer_add(input, &(struct wire_header){type, len, 1}, sizeof(struct wire_header));
	evbuffer_add(input, payload, arrived);
	int rc = frames_take(input, &frame);
	evbuffer_free(input);
	return rc;
}

Test(frames, a_frame_waits_for_all_its_bytes)
{
	cr_assert_eq(take(WIRE_STDERR, 3, "abc", 2), 0);
	cr_assert_eq(take(WIRE_STDERR, 3, "abc", 3), 1);
	cr_assert(frame.type == WIRE_STDERR && frame.len == 3 && frame.output[2] == 'c');
}

Test(frames, a_bad_header_is_refused_before_its_payload_is_buffered)
{
	cr_assert_eq(take(WIRE_STDOUT, WIRE_MAX_PAYLOAD + 1, "", 0), -EPROTO);
	cr_assert_eq(take(WIRE_STDOUT, 0, "", 0), -EPROTO);
	cr_assert_eq(take(WIRE_DONE, 4, "", 0), -EPROTO);
	cr_assert_eq(take(WIRE_RUN, 0, "", 0), -EPROTO);
}

Test(frames, an_impossible_exit_code_is_refused)
{
	struct wire_done done = {.exit_code = 256};
	cr_assert_eq(take(WIRE_DONE, sizeof done, &done, sizeof done), -EPROTO);
}
