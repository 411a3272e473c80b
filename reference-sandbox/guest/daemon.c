#include "reference-sandbox/guest/daemon.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

void require(bool done, const char *what)
{
	if (done)
		return;
	dprintf(STDERR_FILENO, "the agent cannot %s: %s\n", what, strerror(errno));
	_exit(1);
}

static void receive_exactly(void *into, size_t len)
{
	for (ssize_t n; len; into = (char *)into + n, len -= n) {
		n = recv(DAEMON, into, len, 0);
		require(n > 0, "hear the daemon");
	}
}

void daemon_receive(struct frame *frame)
{
	receive_exactly(&frame->header, sizeof frame->header);
	require(frame->header.len <= WIRE_MAX_PAYLOAD, "take so long a frame");
	receive_exactly(frame->payload, frame->header.len);
	frame->payload[frame->header.len] = '\0';
}

void daemon_send(struct frame *frame, enum wire_type type, uint32_t operation, size_t len)
{
	frame->header = (struct wire_header){type, len, operation};
	const char *at = (const char *)frame;
	len += sizeof frame->header;
	for (ssize_t n; len; at += n, len -= n) {
		n = send(DAEMON, at, len, MSG_NOSIGNAL);
		require(n > 0, "reach the daemon");
	}
}

void daemon_send_small(enum wire_type type, uint32_t operation, const void *payload, size_t len)
{
	static struct frame frame;
	memcpy(frame.payload, payload, len);
	daemon_send(&frame, type, operation, len);
}

void daemon_send_number(enum wire_type type, uint32_t operation, uint32_t number)
{
	daemon_send_small(type, operation, &number, sizeof number);
}
