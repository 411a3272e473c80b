/* What the user adds to each request to a model, such as reasoning_effort=low. */
#pragma once

#include <jansson.h>

#include "common/error.h"

#define LIVE_MAX_OPTIONS 64
#define LIVE_MAX_OPTION_LEN 16384

/*
 * Adds NAME=VALUE to the object `options`. A dot in the name leads into an object, and a value that
 * is not JSON is a string. A mistake is -EINVAL, and its error quotes no value.
 */
int live_option_add(json_t *options, const char *text, struct error *err);

/* Lays the options over a request's body. One that is null takes that member away. */
void live_options_apply(const json_t *options, json_t *body);
