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

/* Says that the agent cannot do `what`, and why, and exits. */
_Noreturn void give_up(const char *what);

static inline void require(bool done, const char *what)
{
	if (!done)
		give_up(what);
}

/* The payload is followed by a NUL. */
void daemon_receive(struct frame *frame);

/* Whether some of the next frame has been read already, which poll() would not show. */
bool daemon_has_more(void);

/* Sends the first `len` bytes of the frame's payload, at the latest with daemon_flush(). */
void daemon_flush(void);
void daemon_send(struct frame *frame, enum wire_type type, uint32_t operation, size_t len);
void daemon_send_small(enum wire_type type, uint32_t operation, const void *payload, size_t len);
void daemon_send_number(enum wire_type type, uint32_t operation, uint32_t number);
