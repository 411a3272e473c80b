/* Passes a client's request to another replica, and the answer back, each as fast as it is taken.
 */
#pragma once

#include "reference-sandbox/cluster/internal.h"

/* `body` is NULL for a request that is HTTP_STREAMED. */
void forward(struct cluster *cluster, struct http_request *request, int ordinal,
             const struct buf *body);
