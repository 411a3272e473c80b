/* Reads request bodies and queries. Errors are fit to send to the client. No I/O. */
#pragma once

#include "common/jsonin.h"
#include "reference-sandbox/requests/request.h"

/* Parses a JSON object, in memory that is a small multiple of its size. */
int body_parse(struct jdoc *doc, const struct buf *body, struct error *err);

/* What these fill in points into the document. Free an exec after a failure too. */
int body_read_create(const struct jdoc *doc, struct task_request *out, struct error *err);
int body_read_exec(const struct jdoc *doc, struct exec_request *out, struct error *err);
void body_free_exec(struct exec_request *request);

/* A path within the workspace, without any leading "/workspace/" or "./". */
int body_read_path(struct jnode node, const char **out, struct error *err);

/* Whether a path is relative, and has no empty part, no "." or "..", and none that is too long. */
bool body_is_plain_path(const char *path);

/* An object of strings, such as variables. *out is borrowed, and NULL if it is absent. */
int body_read_strings(struct jnode node, bool are_variables, json_t **out, struct error *err);

/* Permissions, which may be absent. */
int body_read_mode(struct jnode node, unsigned *out, struct error *err);

/* Reads a file's "mode", and its "content" or "content_base64". */
int body_read_content(struct jnode node, struct exec_file *file, struct error *err);

/* Reads a program's arguments: the entries of a list from number `first` on. */
int body_read_args(struct jnode list, size_t first, struct exec_request *out, struct error *err);

/* A body's "execution_token", or NULL if it has none that is a string. */
const char *body_token(const struct jdoc *doc);

/* Reads "after" and "limit" from a query, which it cuts up. What is not given keeps its value. */
bool body_read_paging(char *query, int64_t *after, int64_t *limit);

/* A new object of a query's decoded strings. NULL if one is malformed, repeated or not UTF-8. */
json_t *body_read_query(const char *query);
