/*
 * Turns E2B's requests into refbox's own, which are then checked as any others are. No I/O.
 *
 * Errors are fit to send to the client. What refbox does not offer is -ENOTSUP: a setting is never
 * ignored, since it might have been a restriction.
 */
#pragma once

#include "reference-sandbox/requests/request.h"

#define E2B_FRAME_HEAD 5 /* of a Connect stream: a byte of flags, and a length of four */
#define E2B_HOME "/home/user"
#define E2B_PATH_SIZE (EXEC_MAX_PATH + sizeof E2B_HOME "/")

/* Parses a JSON object, which may be in a frame of Connect's. No body is {}, and null is absent. */
int e2b_read_body(struct jdoc *doc, const struct buf *body, bool is_framed, struct error *err);

/* Whether a request names no user, or the one that code runs as. `authorization` may be NULL. */
bool e2b_asks_for_usual_user(const char *authorization, const char *query);

/*
 * Resolves "~", "." and ".." by the text alone. A path in the workspace comes out relative to it,
 * as "." or "a/b", and any other absolute.
 */
int e2b_resolve_path(const char *given, char out[E2B_PATH_SIZE], struct error *err);

/* The same for a member, whose absence means the workspace. */
int e2b_read_path(struct jnode node, char out[E2B_PATH_SIZE], struct error *err);

/* A new string of what a resolved path is called in E2B's terms. */
json_t *e2b_show_path(const char *resolved);

/* Each sets *out to a new object: the body of a create, or the arguments of that operation. */
int e2b_read_create(struct jnode root, const struct policy_tenant *tenant, json_t **out,
                    struct error *err);
int e2b_read_process(struct jnode root, json_t **out, struct error *err);
int e2b_read_context(struct jnode root, json_t **out, struct error *err);

/* *context is borrowed, and NULL if the statement names none. */
int e2b_read_statement(struct jnode root, json_t **out, const char **context, struct error *err);
