/*
 * E2B's protocol (docs/refbox/e2b.md), as one more face of the API. It only translates: each
 * request becomes calls of tasks.h or gate.h, which decide and log it as they do any other.
 *
 * A TENANT route has its key in X-API-Key, and any sandbox's id in its path. A TOKEN route has the
 * id in E2b-Sandbox-Id, and is reached only with that sandbox's token.
 */
#pragma once

#include "reference-sandbox/api/call.h"

extern const struct dialect e2b_dialect;

extern const struct route e2b_sandbox_routes[];
extern const struct route e2b_command_routes[];
extern const struct route e2b_file_routes[];
extern const struct route e2b_upload_routes[];
extern const struct route e2b_code_routes[];
extern const struct route e2b_context_routes[];

#define E2B_KEY_HEADER "X-API-Key"
#define E2B_SANDBOX_HEADER "E2b-Sandbox-Id"

/* Whether a request's headers show that it is from a client of E2B's. */
bool e2b_is_client(const struct http_request *request);

/* Answers a request that has no route, if it is from such a client. */
bool e2b_refuse_unrouted(struct http_request *request);
