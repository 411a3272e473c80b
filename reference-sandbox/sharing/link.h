/*
 * The API process's own requests, to another replica or to Kubernetes: HTTP/1.1 in TLS, on
 * connections that the supervisor opens and that are kept for the next request.
 */
#pragma once

#include <event2/event.h>
#include <openssl/ssl.h>
#include <sys/queue.h>

#include "reference-sandbox/http/message.h"
#include "reference-sandbox/supervisor/protocol.h"

/* Asks for only a few connections at a time, so that the supervisor's channel never fills. */
struct switchboard {
	struct event_base *base;
	int supervisor;
	size_t asked;
	TAILQ_HEAD(, link) line;
};

void switchboard_init(struct switchboard *switchboard, struct event_base *base, int supervisor);

/* One server. The caller sets the first three, zeroes the rest, and never frees it. */
struct endpoint {
	struct switchboard *switchboard;
	SSL *(*secure)(void *context); /* a client that accepts only that server, or NULL */
	void *context;

	char address[LISTENER_TEXT_SIZE]; /* empty for Kubernetes' API server */
	LIST_HEAD(, link) idle;
	size_t idle_count, dialling;
};

/* Later requests go to this address. */
void endpoint_move(struct endpoint *endpoint, const char *address);

/* All are called from the event loop only, and must not call link_cancel(). */
struct link_handler {
	/* If either of these returns false, the link is closed and nothing follows. */
	bool (*head)(void *context, const struct http_message *reply);
	bool (*body)(void *context, const char *data, size_t len);
	void (*drained)(void *context); /* all that was written has left; or NULL */
	void (*end)(void *context, const char *failure); /* NULL if the reply is whole */
};

/* One request and its reply. It is the caller's until `end`. NULL for want of memory. */
struct link *link_open(struct endpoint *to, const char *method, const struct link_handler *handler,
                       void *context);

/* Where the request is written, framing and all. Then link_sent() says that it is complete. */
struct evbuffer *link_output(struct link *link);
void link_sent(struct link *link);

/* Has it fail unless the reply is whole within that time. */
void link_limit(struct link *link, int seconds);

/* Stops reading the reply, or goes on. A piece that was on its way may still come. */
void link_pause(struct link *link, bool paused);
void link_cancel(struct link *link);
