#include "reference-sandbox/guest/daemon.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

void give_up(const char *what)
{
	dprintf(STDERR_FILENO, "the agent cannot %s: %s\n", what, strerror(errno));
	_exit(1);
}

/* A system call is dear in gVisor, so small frames pass several at a time. */
static struct {
	char bytes[4096];
	size_t len, taken;
} received, unsent;

static void receive_exactly(void *into, size_t len)
{
	for (ssize_t n; len; into = (char *)into + n, len -= n) {
		if (!daemon_has_more() && len >= sizeof received.bytes) {
			n = recv(DAEMON, into, len, 0);
			require(n > 0, "hear the daemon");
			continue;
		}
		if (!daemon_has_more()) {
			n = recv(DAEMON, received.bytes, sizeof received.bytes, 0);
			require(n > 0, "hear the daemon");
			received.len = n;
			received.taken = 0;
		}
		n = (ssize_t)MIN(len, received.len - received.taken);
		memcpy(into, received.bytes + received.taken, n);
		received.taken += n;
	}
}

bool daemon_has_more(void)
{
	return received.taken < received.len;
}

void daemon_receive(struct frame *frame)
{
	receive_exactly(&frame->header, sizeof frame->header);
	require(frame->header.len <= WIRE_MAX_PAYLOAD, "take so long a frame");
	receive_exactly(frame->payload, frame->header.len);
	frame->payload[frame->header.len] = '\0';
}

static void send_all(const char *at, size_t len)
{
	for (ssize_t n; len; at += n, len -= n) {
		n = send(DAEMON, at, len, MSG_NOSIGNAL);
		require(n > 0, "reach the daemon");
	}
}

void daemon_flush(void)
{
	send_all(unsent.bytes, unsent.len);
	unsent.len = 0;
}

void daemon_send(struct frame *frame, enum wire_type type, uint32_t operation, size_t len)
{
	frame->header = (struct wire_header){type, len, operation};
	len += sizeof frame->header;
	if (len > sizeof unsent.bytes - unsent.len) {
		daemon_flush();
		send_all((const char *)frame, len);
		return;
	}
	memcpy(unsent.bytes + unsent.len, frame, len);
	unsent.len += len;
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
