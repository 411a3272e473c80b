/* Ways round a Kubernetes object. Each takes NULL, or a value of the wrong type, for an empty one.
 */
#pragma once

#include "common/jsonin.h"

/* The member at a path such as "spec.template", or NULL. */
json_t *pod_json_at(const json_t *object, const char *path);

/* Likewise a string, or "". */
const char *pod_json_text(const json_t *object, const char *path);

bool pod_json_is(const json_t *object, const char *path, const char *text);

/* The first entry of a list that has `text` at `path`, or NULL. */
json_t *pod_json_find(const json_t *list, const char *path, const char *text);

/* The object of that kind and name in a list, or NULL. */
json_t *pod_json_find_object(const json_t *objects, const char *kind, const char *name);

/* Appends a new value to the list `key`, which it makes if need be. */
void pod_json_add(json_t *object, const char *key, json_t *value);

/* A new object. `namespace` may be NULL. */
json_t *pod_json_new(const char *version, const char *kind, const char *namespace,
                     const char *name);
