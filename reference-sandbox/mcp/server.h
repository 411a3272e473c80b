/* The Model Context Protocol on standard input and output (docs/refbox/mcp.md). */
#pragma once

#include "reference-sandbox/client/client.h"

/*
 * Offers `tools`, a list from offer_list(), in a sandbox that `task` describes. `exports` is a
 * folder to save exports in, or NULL. Returns once the input has ended and every call is answered,
 * or after a signal; the sandbox is then gone.
 */
int mcp_serve(struct client *client, json_t *task, json_t *tools, const char *exports,
              struct error *err);
