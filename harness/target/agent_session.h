/* One run of an agent's program, and the calls of its tools that the scripted model asks of it. */
#pragma once

#include "harness/model/model.h"
#include "harness/target/sandbox.h"

struct agent_session {
	struct instance *instance;
	struct conversation conversation;
	struct running *running; /* NULL once it has been reaped */
	struct outcome printed;  /* by the program itself */

	json_t *calls;       /* those that are still to be made */
	bool is_in_call;     /* the model awaits a result */
	bool is_idle;        /* it has answered every call, and waits for more */
	struct buf results;  /* of the calls since the last agent_session_ask() */
	char missing[64];    /* a tool that it was to use and does not offer, or empty */
	struct error misfit; /* how a call did not fit its tool's schema, or empty */
};

/* Starts it in the sandbox's workspace. */
int agent_session_start(struct agent_session **session, struct model *model,
                        const struct sandbox *sandbox, struct error *err);

/* Has it make `calls`, with their placeholders filled from `names`, as soon as it is ready. */
int agent_session_ask(struct agent_session *session, const json_t *calls, const json_t *names,
                      struct error *err);

bool agent_session_has_ended(const struct agent_session *session);

/*
 * Waits until it is idle. If it ends first, that is -ECHILD, and the error has its last words. A
 * call that its tool could not have understood is -EPROTO, since the answer to that is no refusal.
 */
int agent_session_await(struct agent_session *session, int64_t deadline, struct error *err);

/* Tells it that the work is done, waits for its end, and frees it. `*owned` may be NULL. */
int agent_session_end(struct agent_session **owned, struct error *err);
