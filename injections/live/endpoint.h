/* A model's endpoint, spoken to over HTTP. Only the relay holds one with its key. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/buf.h"
#include "injections/live/options.h"

#define ENDPOINT_KEY_VARIABLE "SANDPROOF_AGENT_KEY"
#define ENDPOINT_DEFAULT_TIMEOUT_SEC 120
#define ENDPOINT_MAX_TIMEOUT_SEC 900

/* As the user gave them. */
struct endpoint_options {
	const char *url;
	const char *model;
	const char *api;     /* NULL to go by the URL */
	int64_t timeout_sec; /* of each request; 0 for the default */
	size_t count;
	const char *settings[LIVE_MAX_OPTIONS]; /* each NAME=VALUE */
};

/* A way of speaking to a model. */
struct endpoint_api {
	const char *name;
	const char *route;
	json_t *(*request)(const json_t *chat, const json_t *options);
	int (*read_reply)(json_t **message, const char *body, size_t len, const char *key,
	                  struct error *err);
};

struct endpoint {
	char url[2048];
	char host[256];
	const char *model;
	const struct endpoint_api *api;
	json_t *options; /* for each request's body; owned, and outlives endpoint_forget() */
	int64_t timeout_sec;
	struct buf authorities; /* from $SSL_CERT_FILE, which the relay may have no right to read */
	bool is_local;
	char key[4096]; /* may be empty */
};

/* Checks the options, and moves the key out of the environment, of which no trace is left there. */
int endpoint_read(struct endpoint *endpoint, const struct endpoint_options *options,
                  struct error *err);

/* Wipes the key, and frees what only endpoint_ask() needs. Also after a failed read. */
void endpoint_forget(struct endpoint *endpoint);

/* A new object, for the results. */
json_t *endpoint_describe(const struct endpoint *endpoint);

/* The longest that endpoint_ask() can take. */
int64_t endpoint_patience_ms(const struct endpoint *endpoint);

/*
 * Gets the next message of a chat, in the endpoint's API, as chat_read_reply() gives it. Tries
 * again after a 429, a server's error, a time-out or a garbled reply. Neither the message nor the
 * error holds the key.
 */
int endpoint_ask(const struct endpoint *endpoint, const json_t *chat, json_t **message,
                 struct error *err);
