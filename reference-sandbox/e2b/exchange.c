#include "reference-sandbox/e2b/exchange.h"

#include <signal.h>
#include <string.h>

#include "common/cleanup.h"
#include "reference-sandbox/governance/digest.h"

#define HEARTBEAT_SEC 25
#define MAX_AWAITED 128 /* approvals, which is as many as a task keeps */

void exchange_free(struct exchange *exchange)
{
	gate_leave(&exchange->peer);
	if (exchange->steps->release)
		exchange->steps->release(exchange);
	if (exchange->heartbeat)
		event_free(exchange->heartbeat);
	free(exchange);
}

static void on_drained(void *context)
{
	gate_pause(context, false);
}

static void on_cancelled(struct peer *peer, enum outcome outcome, json_t *fields)
{
	(void)peer, (void)outcome;
	json_decref(fields);
}

static void on_gone(void *context)
{
	struct exchange *exchange = context;
	struct http_request *request = exchange->request;
	exchange->peer.ended = on_cancelled;
	if (exchange->steps->dies_with_client)
		gate_cancel(&exchange->peer);
	exchange_free(exchange);
	if (request)
		http_end_stream(request, false);
}

void exchange_listen(struct exchange *exchange, void (*body)(void *, const char *, size_t))
{
	http_follow(exchange->request, (struct http_flow){.body = body,
	                                                  .drained = on_drained,
	                                                  .gone = on_gone,
	                                                  .context = exchange});
}

void *exchange_new(const struct call *call, size_t size, const struct exchange_steps *steps)
{
	struct exchange *exchange = calloc(1, size);
	if (!exchange) {
		e2b_refuse_unread(call->request, -ENOMEM, NULL);
		return NULL;
	}
	*exchange =
		(struct exchange){.request = call->request, .tasks = call->tasks, .steps = steps};
	memcpy(exchange->id, call->id, sizeof exchange->id);
	exchange_listen(exchange, NULL);
	return exchange;
}

/* The ids of proposals, by the digest of their call. */
static json_t *awaited(const struct exchange *exchange)
{
	json_t *notes = tasks_notes(exchange->tasks, exchange->id);
	json_t *known = json_object_get(notes, "approvals");
	if (!known || json_object_size(known) > MAX_AWAITED)
		json_object_set_new(notes, "approvals", json_object());
	return json_object_get(notes, "approvals");
}

static void on_ended(struct peer *peer, enum outcome outcome, json_t *fields)
{
	struct exchange *exchange = (struct exchange *)peer;
	if (outcome == OUTCOME_APPROVAL_REQUIRED)
		json_object_set(awaited(exchange), exchange->digest,
		                json_object_get(fields, "proposal_id"));
	exchange->steps->ended(exchange, fields ? outcome : OUTCOME_UNAVAILABLE, fields);
}

static struct peer *fresh_peer(struct exchange *exchange)
{
	const struct exchange_steps *steps = exchange->steps;
	exchange->peer = (struct peer){.ended = on_ended,
	                               .started = steps->started,
	                               .output = steps->output,
	                               .wants_upload = steps->wants_upload,
	                               .download = steps->download};
	return &exchange->peer;
}

void exchange_operate(struct exchange *exchange, const char *tool, json_t *arguments)
{
	AUTO_JSON json_t *call = json_pack("{ss so}", "tool", tool, "arguments", arguments);
	if (digest_json(call, exchange->digest) < 0) {
		exchange->steps->ended(exchange, OUTCOME_UNAVAILABLE, NULL);
		return;
	}
	json_t *approvals = awaited(exchange);
	json_object_set(call, "approval_id", json_object_get(approvals, exchange->digest));
	json_object_del(approvals, exchange->digest);

	char id[CALL_ID_SIZE]; /* the exchange may be freed meanwhile */
	memcpy(id, exchange->id, sizeof id);
	gate_operate(exchange->tasks, id, call, fresh_peer(exchange));
}

void exchange_watch(struct exchange *exchange, uint32_t number)
{
	gate_watch(exchange->tasks, exchange->id, number, fresh_peer(exchange));
}

/* However it ended, and also if there was nothing left to watch. */
static void on_killed(struct peer *peer, enum outcome outcome, json_t *fields)
{
	struct exchange *exchange = (struct exchange *)peer;
	(void)outcome;
	exchange->steps->ended(exchange, OUTCOME_DONE, fields);
}

void exchange_signal(struct exchange *exchange, uint32_t number, int signal)
{
	struct answer answer;
	gate_signal(exchange->tasks, exchange->id, number, signal, answer_into(&answer));
	if (answer.outcome != OUTCOME_DONE || signal != SIGKILL) {
		exchange->steps->ended(exchange, answer.outcome, answer.fields);
		return;
	}
	json_decref(answer.fields);
	exchange->peer = (struct peer){.ended = on_killed};
	gate_watch(exchange->tasks, exchange->id, number, &exchange->peer);
}

void exchange_reply(struct exchange *exchange, json_t *body)
{
	http_reply_json(exchange->request, 200, body);
	exchange_free(exchange);
}

void exchange_refuse(struct exchange *exchange, enum outcome outcome, json_t *fields)
{
	e2b_refuse_outcome(exchange->request, outcome, fields);
	exchange_free(exchange);
}

void exchange_acknowledge(struct exchange *exchange, enum outcome outcome, json_t *fields)
{
	if (outcome != OUTCOME_DONE) {
		exchange_refuse(exchange, outcome, fields);
		return;
	}
	json_decref(fields);
	exchange_reply(exchange, json_object());
}

static void on_heartbeat(evutil_socket_t fd, short what, void *context)
{
	struct exchange *exchange = context;
	(void)fd, (void)what;
	if (exchange->request)
		http_write(exchange->request, exchange->beat, exchange->beat_len);
}

void exchange_begin_stream(struct exchange *exchange, const char *type, const char *beat,
                           size_t beat_len)
{
	exchange->is_streaming = true;
	exchange->beat = beat;
	exchange->beat_len = beat_len;
	exchange->heartbeat =
		event_new(exchange->tasks->fleet.base, -1, EV_PERSIST, on_heartbeat, exchange);
	if (exchange->heartbeat)
		evtimer_add(exchange->heartbeat, &(struct timeval){.tv_sec = HEARTBEAT_SEC});
	http_begin_stream(exchange->request, 200, NULL, type, HTTP_NO_LENGTH);
}

/* A stream with a piece missing must not pass for whole. The exchange stays until its `ended`. */
void exchange_write(struct exchange *exchange, const struct buf *piece)
{
	if (!exchange->request)
		return;
	if (piece->overflowed) {
		http_end_stream(TAKE_PTR(exchange->request), false);
		gate_pause(&exchange->peer, false);
	} else if (!http_write(exchange->request, piece->data, piece->len)) {
		gate_pause(&exchange->peer, true);
	}
}

void exchange_end_stream(struct exchange *exchange)
{
	if (exchange->request)
		http_end_stream(exchange->request, true);
	exchange_free(exchange);
}

static void keep_answer(void *context, enum outcome outcome, json_t *fields)
{
	*(struct answer *)context = (struct answer){fields ? outcome : OUTCOME_UNAVAILABLE, fields};
}

struct caller answer_into(struct answer *answer)
{
	*answer = (struct answer){OUTCOME_UNAVAILABLE, NULL};
	return (struct caller){keep_answer, answer};
}

json_t *exchange_list(const struct call *call, const char *tool)
{
	struct answer answer;
	gate_list(call->tasks, call->id, answer_into(&answer));
	if (answer.outcome != OUTCOME_DONE) {
		e2b_refuse_outcome(call->request, answer.outcome, answer.fields);
		return NULL;
	}
	AUTO_JSON json_t *fields = answer.fields;
	json_t *all = json_object_get(fields, "operations");
	for (size_t i = json_array_size(all); i-- > 0;) {
		const json_t *each = json_array_get(all, i);
		if (strcmp(jtext(each, "tool"), tool) != 0 || !json_object_get(each, "pid"))
			json_array_remove(all, i);
	}
	return json_incref(all);
}
