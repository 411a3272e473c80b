/* Reads an operation's stream (docs/refbox/sessions.md) as it comes, and makes one result of it. No
 * I/O.
 */
#pragma once

#include "common/jsonin.h"

#define TRANSCRIPT_MAX_NEWS 4096

struct transcript {
	struct buf line;      /* that has not all come */
	struct buf output[2]; /* stdout and stderr */
	struct buf news;
	json_t *result; /* of the "ended" line */
};

void transcript_init(struct transcript *transcript);
void transcript_free(struct transcript *transcript);

/* Takes any piece of the stream. Fails if a line is not a JSON object, or there is too much. */
int transcript_add(struct transcript *transcript, const char *data, size_t len);

/*
 * What was printed since this was last called, or at most its last TRANSCRIPT_MAX_NEWS bytes, as
 * lines that are safe on a terminal. NULL if there is nothing.
 */
json_t *transcript_take_news(struct transcript *transcript);

/* The result that the call would have had without a stream, or NULL if that has not ended. */
json_t *transcript_take_result(struct transcript *transcript);
