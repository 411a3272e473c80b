/* A context's id is its operation's tag, and so stays the same when it is restarted. */
#pragma once

#include "reference-sandbox/api/call.h"

/*
 * Sets *out to a new description of a context's operation, as in gate_list(). It is NULL for the
 * default context if that is not running. Answers the request itself if it returns false.
 */
bool e2b_find_context(const struct call *call, const char *id, json_t **out);
