/* A request whose answer is wanted whole. */
#pragma once

#include "reference-sandbox/sharing/link.h"

struct question {
	const char *method, *path;
	const char *authorization; /* or NULL, as may be the next */
	const char *api_key;
	const char *type, *body; /* NULL for JSON, and for none */
	size_t body_len;
	size_t max_answer;
	int timeout_sec;
};

struct response {
	const char *failure; /* why there is none, or NULL */
	int status;
	struct buf text;
};

/* Calls `done` once: from the event loop or, for want of memory, before it returns. */
typedef void ask_done(void *context, const struct response *reply);
void ask(struct endpoint *to, const struct question *question, ask_done *done, void *context);
