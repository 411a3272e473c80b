/* The agent's end of its channel to the daemon (wire.h). A failure here ends the agent. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <unistd.h>

#include "reference-sandbox/guest/wire.h"

#define DAEMON STDIN_FILENO
#define KEEPER STDERR_FILENO

struct frame {
	struct wire_header header;
	char payload[WIRE_MAX_PAYLOAD + 1];
};

/* Unless `done`, says that the agent cannot do `what`, and why, and exits. */
void require(bool done, const char *what);

/* The payload is followed by a NUL. */
void daemon_receive(struct frame *frame);

/* Sends the first `len` bytes of the frame's payload. */
void daemon_send(struct frame *frame, enum wire_type type, uint32_t operation, size_t len);
void daemon_send_small(enum wire_type type, uint32_t operation, const void *payload, size_t len);
void daemon_send_number(enum wire_type type, uint32_t operation, uint32_t number);
