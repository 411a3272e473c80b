/*
 * Answers in the form that a request's client reads. There are three: plain JSON, and the Connect
 * protocol's unary and streaming calls. Each error has E2B's "code" and "message", and refbox's own
 * name for it in "error".
 */
#pragma once

#include "reference-sandbox/api/call.h"

#define E2B_STREAM_TYPE "application/connect+json"
#define E2B_FRAME_LAST 2

/* The message may hold any bytes. */
void e2b_refuse(struct http_request *request, int status, const char *error, const char *message);
void e2b_refuse_unoffered(struct http_request *request, const char *what);
void e2b_refuse_gone(struct http_request *request);

/* For what a reader of translate.h has failed with. */
void e2b_refuse_unread(struct http_request *request, int rc, const struct error *err);

/* For an outcome that is no success. Releases `fields`. */
void e2b_refuse_outcome(struct http_request *request, enum outcome outcome, json_t *fields);

/* Such an outcome in words, and as the error that ends a Connect stream. Both are new values. */
json_t *e2b_explain(enum outcome outcome, const json_t *fields);
json_t *e2b_stream_error(enum outcome outcome, const json_t *fields);

void e2b_reply_empty(struct http_request *request);

/* Appends a value as one frame of a Connect stream. */
int e2b_frame(struct buf *out, unsigned char flags, const json_t *value);

/* Appends a value as JSON. */
int e2b_append_json(struct buf *out, const json_t *value);

/* Reads a request's body in any of the three forms. Answers it itself if it returns false. */
bool e2b_parse(const struct call *call, struct jdoc *body);
