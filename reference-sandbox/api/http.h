/*
 * A small HTTP/1.1 server on libevent and llhttp. libevent's own answers oversize and
 * malformed requests in HTML, with a 413 that means something else in this API, and cannot limit
 * its connections. When it runs short of places or memory, whoever holds the most gives way.
 */
#pragma once

#include <event2/event.h>
#include <jansson.h>
#include <openssl/ssl.h>
#include <stdbool.h>

#include "common/buf.h"
#include "common/error.h"
#include "reference-sandbox/http/message.h"

/* Valid until it is answered, which must happen exactly once, even if the client has gone. */
struct http_request {
	const char *method;
	char *path;
	char *query;               /* after the "?"; empty if there is none */
	const char *authorization; /* NULL if there is none */
	struct buf body;           /* only until serve() returns or answers */
	void *context;             /* the server's */
};

/* In place of a limit: the request is served once its head is in, and http_follow() gets its body.
 */
#define HTTP_STREAMED (SIZE_MAX / 2)

struct http_handler {
	/* How large a body this request may have, once its headers are known. */
	size_t (*body_limit)(const struct http_request *request);

	/*
	 * Names whose share the request counts towards, if its head tells. Otherwise it is that of
	 * the client's address. Two that could be enemies must not get the same name.
	 */
	void (*name_party)(const struct http_request *request, char *name, size_t size);
	void (*serve)(struct http_request *request);
	void *context;
};

struct http_server;

/* Serves on a listening socket, for as long as the process lives. A failure is fatal. */
int http_start(struct event_base *base, int listener, const struct http_handler *handler,
               struct http_server **out, struct error *err);

/* Has new connections speak TLS. Takes over `tls`. */
void http_use_tls(struct http_server *server, SSL_CTX *tls);

/* Whether a request is still unanswered, or its answer unsent. */
bool http_busy(const struct http_server *server);

/* Whether so much is unsent to this request's party that a large answer might be cut off. */
bool http_congested(const struct http_request *request);

/* `headers` is NULL, or lines that each end in CRLF. */
void http_reply(struct http_request *request, int status, const char *headers, const char *type,
                const char *body, size_t len);

/* Releases `body`. Adds Retry-After if it has "retry_after", and WWW-Authenticate to a 401. */
void http_reply_json(struct http_request *request, int status, json_t *body);

/* Answers {"error": name, "message": message}. The message may hold any bytes. */
void http_reply_error(struct http_request *request, int status, const char *name,
                      const char *message);

/* The first value of one of a request's fields, or NULL. */
const char *http_header(const struct http_request *request, const char *name);

/* Streams. What hears from the client until the request is answered; each function may be NULL. */
struct http_flow {
	void (*body)(void *context, const char *data, size_t len); /* then, with none, its end */
	void (*drained)(void *context); /* all that was written has left */
	void (*gone)(void *context); /* or has stalled for 30 s; the request must still be ended */
	void *context;
};

/*
 * These are called from the event loop only. A later flow replaces an earlier, and while one has no
 * `body` the rest of that waits.
 */
void http_follow(struct http_request *request, struct http_flow flow);

/* Stops reading from the client, which is then not hurried, or goes on. A piece may still come. */
void http_pause(struct http_request *request, bool paused);

/* The head as it came. */
const struct http_message *http_head(const struct http_request *request);

/* Begins an answer that is written in pieces. The length may be HTTP_NO_LENGTH. */
void http_begin_stream(struct http_request *request, int status, const char *headers,
                       const char *type, uint64_t length);

/* Takes all, and returns whether more is welcome before `drained`. */
bool http_write(struct http_request *request, const void *data, size_t len);

/* Answers the request. Unless it is `whole`, the client sees the connection break. */
void http_end_stream(struct http_request *request, bool whole);
