/* Reads one request to the API, within limits. No I/O. */
#pragma once

#include "reference-sandbox/api/http.h"
#include "reference-sandbox/http/message.h"

#define INTAKE_MAX_HEAD 16384

enum intake_progress {
	INTAKE_NEEDS_MORE,
	INTAKE_HEAD_READ, /* set request.body.limit, then carry on */
	INTAKE_COMPLETE,
	INTAKE_MALFORMED,
	INTAKE_TOO_LARGE,
};

struct intake {
	struct http_request request;
	bool expects_continue;
	bool keep_alive; /* false until the request is complete */

	/* Private to the server. */
	struct http_message message;
	struct evbuffer *body; /* on its way to the request's */
};

/* Prepares a zeroed or used struct for the next request. */
void intake_reset(struct intake *intake);
void intake_free(struct intake *intake);

/* Consumes input until there is something to report. Reset it after any of the last three. */
enum intake_progress intake_read(struct intake *intake, struct evbuffer *in);

/* In place of that, after the head: leaves what has come of the body in `body`, with no limit. */
enum intake_progress intake_read_piece(struct intake *intake, struct evbuffer *in);
