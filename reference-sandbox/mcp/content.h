/* Makes the result of "tools/call" from a result of the gate (docs/refbox/mcp.md). No I/O. */
#pragma once

#include "common/jsonin.h"

/* The official TypeScript clients close the connection at a line of 10 MiB. */
#define CONTENT_MAX_SIZE (9 << 20)

/* A result for what went wrong in this process. The message may hold any bytes. */
json_t *content_failure(const char *error, const char *message);

/*
 * Changes `result`: images move out of it into blocks of their own, and its "data" is cut until the
 * whole fits CONTENT_MAX_SIZE. With `is_image` it is that of a read_file, and the file must be one.
 */
json_t *content_of(json_t *result, bool is_image);
