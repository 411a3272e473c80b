/*
 * One gVisor instance as the API process sees it: the channels to its keeper, to its agent and from
 * its trace points, and its link in the egress process. A box knows nothing of tenants or the log;
 * it tells its owner what happens, always from the event loop and never from within a call below.
 */
#pragma once

#include <event2/event.h>
#include <sys/queue.h>

#include "reference-sandbox/audit/audit.h"
#include "reference-sandbox/audit/trace.h"
#include "reference-sandbox/egress/egress.h"
#include "reference-sandbox/supervisor/protocol.h"
#include "reference-sandbox/tasks/frames.h"

#define BOX_ID_PREFIX "sbx_"
#define BOX_ID_DIGITS 32
#define BOX_HOME_DIGITS 4 /* the first of those, which in a cluster are the replica's ordinal */

/* All boxes, and the channels that they share. */
struct fleet {
	struct event_base *base;
	int supervisor;
	int egress;
	char home[BOX_HOME_DIGITS + 1]; /* empty on one machine */
	LIST_HEAD(, box) boxes;
	int egress_silence;      /* seconds: see pulse.h */
	unsigned without_python; /* boxes in a row whose first code was not Python */
};

/* Only `gone` is required. */
struct box_owner {
	void (*ready)(void *context);   /* booted, and traced */
	void (*claimed)(void *context); /* box_claim()'s limits are in force */
	bool (*frame)(void *context, const struct frame *frame); /* false if it makes no sense */
	trace_sink *event;
	void (*traced)(void *context);  /* box->trace may have changed */
	void (*starved)(void *context); /* the budget of memory is passed, and all code is killed */
	void (*network)(void *context, const struct egress_event *event);
	void (*settled)(void *context, uint64_t round); /* see box_settle() */
	void (*gone)(void *context); /* all has been reported; the box is freed on return */
};

enum box_state {
	BOX_BOOTING,
	BOX_READY,
	BOX_CLAIMING,
	BOX_CLAIMED,
};

struct box {
	char id[AUDIT_ID_SIZE];
	struct shape shape;
	const struct box_owner *owner; /* may be changed at any time, with its context */
	void *context;

	/* For the owner to read. */
	enum box_state state;
	bool stopping;
	struct provenance provenance;
	struct usage usage;   /* as of `settled` or `gone` */
	struct error failure; /* empty unless it ended by itself; may quote host paths */
	struct trace trace;
	size_t live; /* operations of which the agent may be running something */

	struct fleet *fleet;
	LIST_ENTRY(box) link;
	struct event *keeper, *tracer, *tracer_rest, *patience;
	struct bufferevent *agent;
	enum {
		TRACER_LISTENING,
		TRACER_GREETING,
		TRACER_SILENT,
		TRACER_LIVE
	} tracer_state;
	bool linked;
	bool has_run_code;
	struct order limits; /* mem_mb is 0 until a claim */
	struct egress_grant grant;
	uint64_t round;    /* of settling: the last that has begun */
	unsigned awaited;  /* answers that it still needs */
	bool round_wanted; /* after that one */
};

int box_launch(struct fleet *fleet, const struct shape *shape, const struct box_owner *owner,
               void *context, struct box **out, struct error *err);

/* Applies a task's limits and network rights, as soon as the box has booted. */
void box_claim(struct box *box, int64_t mem_mb, int64_t cpu_mc, const struct egress_grant *grant);

/* Adds to a claimed box's network rights, or takes that back. */
void box_except(struct box *box, const struct egress_exception *exception);

/* Hands a claimed box's agent an operation, and then more frames of it. */
void box_run(struct box *box, const struct exec_request *request);
void box_tell(struct box *box, enum wire_type type, uint32_t operation, const void *payload,
              size_t len);

/*
 * `settled` follows with at least the round that this returns, once every trace and network event
 * so far has been reported and the usage is fresh. A box with nothing live then dozes.
 */
uint64_t box_settle(struct box *box);

/* Ends the box. `gone` follows, after the output and events that were still on their way. */
void box_stop(struct box *box);

/* Passes on one event from the egress process. */
int fleet_hear_egress(struct fleet *fleet, struct error *err);
