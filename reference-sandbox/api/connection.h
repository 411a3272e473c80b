/* Private to the server of http.h: one connection. */
#pragma once

#include <netinet/in.h>

#include "reference-sandbox/api/intake.h"
#include "reference-sandbox/api/shares.h"

#define PATIENCE_SEC 30 /* for a whole request to arrive, and again for its answer to leave */

enum state {
	READING,
	SERVING,
	WRITING,
	LINGERING, /* discarding the rest of a refused request: closing on it would lose the answer
	            */
};

struct connection {
	struct intake intake; /* first, and its request first in it */
	struct http_server *server;
	struct bufferevent *stream; /* NULL once the client has gone */
	struct event *deadline;
	enum state state;
	struct share share;
	char address[INET6_ADDRSTRLEN];
	TAILQ_ENTRY(connection) link;

	/* While it is SERVING. */
	struct http_flow flow;
	bool has_body_to_come; /* of a streamed request */
	bool is_chunked;       /* its answer */
};

void connection_hold(struct connection *connection, enum load load, size_t amount);

/* Says "100 Continue", if the client waits for that. */
void connection_invite_body(struct connection *connection);

/* Writes the head. Returns where the body goes, or NULL if none is wanted. */
struct evbuffer *connection_begin_answer(struct connection *connection, int status,
                                         const char *headers, const char *type, uint64_t len);

/* The handler lets go of the request, with so many bytes of its answer still to leave. */
void connection_end_answer(struct connection *connection, size_t len);
