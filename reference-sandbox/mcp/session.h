/*
 * One agent's use of one sandbox, which is created for its first call. Calls wait their turn. A
 * sandbox that has ended is not replaced: a new one would undo a kill, and refill every budget.
 */
#pragma once

#include <sys/queue.h>

#include "reference-sandbox/mcp/lease.h"
#include "reference-sandbox/mcp/rpc.h"

struct session {
	struct lease lease;
	json_t *task;                                 /* the body of the create */
	void (*send)(void *context, json_t *message); /* releases it */
	void *context;

	TAILQ_HEAD(, turn) turns;
	size_t turn_count;
	struct event *tick;
	bool busy; /* with the first turn */
	bool creating;
};

/* The caller has set the first four members, as lease_init() says, and zeroed the rest. */
int session_open(struct session *session, struct error *err);

/* Answers a "tools/call", at once or later, and reports its progress if it asks for that. */
void session_call(struct session *session, const struct rpc_message *request);

/* The call gets no answer, and its work is killed. */
void session_cancel(struct session *session, json_t *id);

bool session_idle(const struct session *session);

/* Drops the calls that wait, terminates the sandbox and frees the session's parts. */
int session_close(struct session *session, struct error *err);
