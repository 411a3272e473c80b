/* A client of the API, on libcurl, for the commands that speak to a running daemon. */
#pragma once

#include <event2/event.h>

#include "common/jsonin.h"

struct client_options {
	const char *url, *key_file, *ca_file; /* each NULL for its variable, or else its default */
};

struct client {
	struct event_base *base;
	void *transfers; /* libcurl's multi handle */
	struct event *timer;
	char origin[512]; /* as in http://127.0.0.1:8787 */
	char place[300];  /* as in 127.0.0.1 port 8787 */
	const char *ca_file;
	struct buf key;
};

#define AUTO_CLIENT __attribute__((cleanup(client_close)))

/* `default_key` is a file's path. Close a zeroed client after a failure too. */
int client_open(struct client *client, struct client_options options, const char *default_key,
                struct error *err);
void client_close(struct client *client);

struct client_request {
	const char *path;
	json_t *body;       /* released; NULL for a GET */
	const char *bearer; /* NULL for the client's key */
	int timeout_sec;

	/*
	 * If set, it gets the body of a 200 that is not one JSON value, piece by piece, and the
	 * reply's body is an empty object. It must not use the client. A failure ends the exchange.
	 */
	int (*take)(void *context, const char *data, size_t len);
};

struct client_reply {
	int status;         /* 0 if there was no answer */
	json_t *body;       /* a JSON object, unless there was no answer */
	struct error error; /* what went wrong, unless the status is below 300 */
};

/* Calls `done` once, from the event loop or before it returns. The reply lasts for that call. */
typedef void client_done(void *context, const struct client_reply *reply);
void client_send(struct client *client, struct client_request request, client_done *done,
                 void *context);

/* Runs the event loop until the answer has come. The caller releases out->body. */
void client_call(struct client *client, struct client_request request, struct client_reply *out);
