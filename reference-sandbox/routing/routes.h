/* The API's routes (openapi.json): finds a request's, and checks its credential. */
#pragma once

#include "reference-sandbox/api/call.h"

/* What the routes serve. It is each request's `context`. */
struct backend {
	struct tasks *tasks;
	struct shelf *shelf;
	struct cluster *cluster;              /* NULL on one machine, as is the next */
	const struct route *const *overrides; /* tables whose routes come first, then NULL */
};

struct http_handler routes_handler(struct backend *backend);
