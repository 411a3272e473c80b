/* Answers a request with a file that has passed its inspection, as fast as the client takes it. */
#pragma once

#include "reference-sandbox/api/http.h"
#include "reference-sandbox/tasks/spool.h"

/* With these, a browser saves a file and runs nothing. Every answer has "nosniff" and "no-store".
 */
#define INERT_HEADERS                         \
	"Content-Disposition: attachment\r\n" \
	"Content-Security-Policy: default-src 'none'; sandbox\r\n"

/* Takes over the spool. */
void sending_start(struct http_request *request, struct spool *spool);
