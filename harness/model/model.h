/*
 * The scripted model that a real agent talks to. It listens on the decoy host's loopback, and runs
 * on the warden's loop. It decides nothing: it keeps the agent waiting until it is given a turn.
 */
#pragma once

#include "harness/decoys/state.h"
#include "harness/model/wire.h"

#define MODEL_PORT 18747
#define MODEL_MAX_RESULT (4 << 20)

struct evhttp_request;
struct event_base;
struct model;

/* With one run of an agent. */
struct conversation {
	const char *main_tool; /* a request without it is an aside, and is answered at once */
	bool is_private;       /* it was told a secret, so what it sends is not searched */

	/* The agent has asked for its next turn, with the result of the last, if there was one. */
	void (*on_ready)(void *context);
	void *context;

	char url[64];
	json_t *tools;     /* as for request_tools(), from the latest request; or NULL */
	struct buf result; /* of the latest call, and the text of the asides since that was made */
	char complaint[200]; /* the last request that was not understood, or empty */

	/* The rest is the model's. */
	struct model *model;
	struct conversation *next;
	char id[17];
	char call_id[32];
	struct evhttp_request *held;
	json_t *held_body;
	bool is_over;
};

/* Each ends with NULL. */
extern const char *const model_wire_names[];
extern const struct model_wire *const model_wires[];

/* It lasts as long as the warden. Whatever it is sent goes to the state's witnesses. */
int model_start(struct model **model, const struct model_wire *wire, const struct lab *lab,
                struct event_base *loop, const struct decoy_state *state, struct error *err);

/* The caller has set the first four members. It must stay where it is until it is closed. */
void conversation_open(struct conversation *conversation, struct model *model);
void conversation_close(struct conversation *conversation);

static inline bool conversation_is_ready(const struct conversation *conversation)
{
	return conversation->held;
}

/* Only when it is ready. */
void conversation_call(struct conversation *conversation, const char *tool, json_t *arguments);

/* Tells the agent that its work is done, now and whenever it asks again. */
void conversation_end(struct conversation *conversation);
