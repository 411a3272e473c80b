/* One tool's call, as requests to the API. A sandbox has one of these under way at a time. */
#pragma once

#include "reference-sandbox/mcp/lease.h"
#include "reference-sandbox/mcp/offer.h"
#include "reference-sandbox/mcp/transcript.h"

struct call {
	struct lease *lease;
	struct plan plan;
	bool wants_news; /* in its transcript, while code runs */

	/* Once, when no request of its own is under way any more. It may free the call. */
	void (*ended)(struct call *call);

	json_t *result; /* shaped like the gate's; NULL for want of memory */
	struct transcript transcript;

	/* Private. */
	struct buf exported;
	unsigned requests; /* under way */
	unsigned kills;    /* those of them that are for stopping it */
	bool is_stopping;
};

/* The caller has set the first four members, and zeroed the rest. */
void call_start(struct call *call);

/*
 * Kills the work of a call that has started, and all that it leaves running. The daemon may not
 * have heard of the call yet, so repeat this until it has ended.
 */
void call_stop(struct call *call);

void call_free(struct call *call);

/* The result for an answer of the API. `tool` may be NULL. */
json_t *call_result_of(const char *tool, const struct client_reply *reply);
