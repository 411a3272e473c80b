/* The daemon's side of guest/wire.h, on libevent buffers. What an agent sends is hostile. No I/O.
 */
#pragma once

#include <event2/buffer.h>

#include "reference-sandbox/guest/wire.h"
#include "reference-sandbox/requests/request.h"

struct frame {
	enum wire_type type; /* one that an agent may send */
	uint32_t operation;
	size_t len;
	union {
		uint32_t number;
		char output[WIRE_MAX_PAYLOAD];
		struct wire_done done;
	};
};

/* Takes one whole frame from `input`. Returns 1, 0 if more must arrive first, or -EPROTO. */
int frames_take(struct evbuffer *input, struct frame *frame);

/* Each returns 0 or -ENOMEM. frames_put() makes several of a long payload. */
int frames_put(struct evbuffer *output, enum wire_type type, uint32_t operation,
               const void *payload, size_t len);
int frames_put_exec(struct evbuffer *output, const struct exec_request *request);

/* The "reason" of a file_error (docs/refbox/tools.md), for the `error` of a DONE. */
const char *frames_file_problem(uint32_t error);
