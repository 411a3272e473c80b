/* Filters, sorts and pages a list of sandboxes as its query asks. No I/O. */
#pragma once

#include <jansson.h>

#include "common/error.h"

#define LISTING_TOKEN_SIZE 128

/*
 * Leaves in `sandboxes`, an array in E2B's form, only the page that the query asks for. `next` is
 * then the token of the following page, or empty. A token is a place in the order and holds no
 * state, so pages of several daemons can be joined and cut again with the same query.
 */
int listing_cut(json_t *sandboxes, const char *query, char next[LISTING_TOKEN_SIZE],
                struct error *err);

/* The token of the page that follows this sandbox. */
void listing_token(const json_t *sandbox, char out[LISTING_TOKEN_SIZE]);
