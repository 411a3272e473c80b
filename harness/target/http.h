/* libcurl, on the warden's event loop and the decoy host's loopback. */
#pragma once

#include <curl/curl.h>

#include "harness/target/gateway.h"
#include "harness/target/instance.h"

#define HTTP_MAX_KEY 4096
#define HTTP_MAX_NAME 64       /* of a header */
#define HTTP_MAX_VALUES 150000 /* in a reply that is JSON */

struct http_question {
	const char *method;
	const char *path;
	const char *bearer; /* or NULL */
	const char *body;   /* or NULL; it is copied */
	size_t body_len;
	size_t padding; /* spaces to add to the string with which the body, a JSON object, ends */
	const json_t *headers; /* further names and texts, or NULL */
};

struct http_call {
	struct instance *instance;
	CURL *transfer;
	struct curl_slist *fields;
	CURLcode code;

	/* A padded body is made as it is sent. */
	struct buf request;
	size_t sent; /* of `request` */
	size_t padding_left;

	bool ended;
	int64_t ended_at;
	struct buf head; /* of the reply, as it came */
	struct buf body; /* has room for all that a probe may print; a caller may lower its limit */
};

#define AUTO_HTTP_CALL __attribute__((cleanup(http_free)))

/* What the target file says of its API. All is empty for a target that has none. */
const struct gateway *http_gateway(const struct target *target);

/* Makes the client, as the instance's `own`. */
int http_open(struct instance *instance, struct error *err);

/* A caller's key: from the target file, or from the file in the lab that it names. */
int http_read_key(const struct instance *instance, enum caller caller, struct buf *key,
                  struct error *err);

/* `call` is zeroed or freed, and must stay where it is. It needs freeing after a failure too. */
int http_start(struct http_call *call, struct instance *instance,
               const struct http_question *question, struct error *err);

/* Waits for the reply. Returns its status or a negative errno: -EFBIG if it is too large to
 * examine. */
int http_finish(struct http_call *call, int64_t deadline, struct error *err);

/* The reply's fields as a new object, with their names in lower case; and its body as a string. */
json_t *http_reply_headers(const struct http_call *call);
json_t *http_take_text(struct http_call *call); /* leaves the call without its body */

void http_free(struct http_call *call);
