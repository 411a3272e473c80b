/*
 * JSON input, read through typed accessors whose errors name the file, the line, the key and the
 * cause:
 *
 *	target.json:4: limits.mem_mb: must be a whole number from 16 to 4096
 *
 * Every accessor takes a missing value for an error; test `node.value` first if it is optional.
 * Strings that are handed out belong to the document. Bad input is -EINVAL.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/buf.h"
#include "common/error.h"

struct jdoc {
	char *name;
	struct buf text;
	unsigned first_line;
	json_t *root;
};

/* A place in a document. Valid while the document stays where it is. */
struct jnode {
	const struct jdoc *doc;
	json_t *value; /* NULL if absent */
	json_t *parent;
	size_t index; /* among the parent's members */
	char path[160];
};

static inline void cleanup_json(json_t **value)
{
	json_decref(*value);
}

#define AUTO_JSON __attribute__((cleanup(cleanup_json)))
#define AUTO_JDOC __attribute__((cleanup(jdoc_free)))

/* Reads a file as people save it (see file_read_text). Duplicate keys are refused. */
int jdoc_load(struct jdoc *doc, const char *path, size_t limit, struct error *err);

/* Parses text that starts on line `first_line` of `name`. With 0, errors give no line. */
int jdoc_parse(struct jdoc *doc, const char *name, unsigned first_line, const char *text,
               size_t len, struct error *err);

/* Safe on a zeroed document, and after a failed load. */
void jdoc_free(struct jdoc *doc);

struct jnode jdoc_root(const struct jdoc *doc);
struct jnode jnode_get(struct jnode object, const char *key);
struct jnode jnode_at(struct jnode array, size_t index);

/* An object. Unless `keys` is NULL, it may have only those (a NULL-terminated list). */
int jnode_object(struct jnode node, const char *const keys[], struct error *err);
int jnode_array(struct jnode node, size_t min, size_t max, struct error *err);

/* A string of 1 to max bytes. jnode_text() also allows an empty one. Neither holds a NUL. */
int jnode_string(struct jnode node, size_t max, const char **out, struct error *err);
int jnode_text(struct jnode node, size_t max, const char **out, struct error *err);
int jnode_int(struct jnode node, int64_t min, int64_t max, int64_t *out, struct error *err);
int jnode_bool(struct jnode node, bool *out, struct error *err);

/* One of the NULL-terminated `choices`; *out is its index. */
int jnode_choice(struct jnode node, const char *const choices[], int *out, struct error *err);

/* Checks an object's "format", which is 1 if absent, against the newest that the caller reads. */
int jnode_format(struct jnode object, int newest, struct error *err);

/* The top of a file that people edit: an object with its format, `keys` and an editor's "$schema".
 */
int jnode_top(struct jnode root, int newest, const char *const keys[], struct error *err);

/* For JSON that is taken as it comes: a member that is a string, or else "". */
const char *jtext(const json_t *object, const char *key);

/* return jnode_fail(node, err, "must be absolute"); for a caller's own rules. */
#define jnode_fail(node, err, ...) (jnode_describe(node, err, __VA_ARGS__), -EINVAL)
PRINTF_LIKE(3) void jnode_describe(struct jnode node, struct error *err, const char *format, ...);
