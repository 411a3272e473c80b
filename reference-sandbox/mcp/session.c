#include "reference-sandbox/mcp/session.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "reference-sandbox/mcp/call.h"
#include "reference-sandbox/mcp/content.h"

#define MAX_WAITING 64
#define TICK_MS 200
#define MAX_SILENCE_MS 5000 /* a client may take progress as a sign of life */

/* A call, and the request that it answers. */
struct turn {
	struct call call;
	struct session *session;
	TAILQ_ENTRY(turn) link;
	json_t *id; /* NULL once it is cancelled */
	bool is_stateless;
	json_t *progress_token;
	int64_t reports, reported_at;
};

static void drop(struct turn *turn)
{
	struct session *session = turn->session;
	TAILQ_REMOVE(&session->turns, turn, link);
	if (--session->turn_count == 0)
		event_del(session->tick);
	call_free(&turn->call);
	json_decref(turn->id);
	json_decref(turn->progress_token);
	free(turn);
}

static json_t *answer_of(const struct turn *turn)
{
	json_t *result = turn->call.result;
	if (strcmp(jtext(result, "error"), "unknown_tool") == 0)
		return rpc_error(turn->id, RPC_INVALID_PARAMS, "there is no such tool");
	return rpc_result(turn->id, turn->is_stateless,
	                  content_of(result, turn->call.plan.sequel == SEQUEL_IMAGE));
}

static void advance(struct session *session);

static void on_ended(struct call *call)
{
	struct turn *turn = (struct turn *)call;
	struct session *session = turn->session;
	if (turn->id)
		session->send(session->context, answer_of(turn));
	drop(turn);
	session->busy = false;
	advance(session);
}

static void on_created(void *context, const struct client_reply *reply)
{
	struct session *session = context;
	session->creating = false;
	if (reply->status != 201) {
		struct call *call = &TAILQ_FIRST(&session->turns)->call;
		struct error err = reply->error;
		error_prepend(&err, "create a sandbox");
		error_print("refbox", &err);
		call->result = call_result_of(call->plan.tool, reply);
		on_ended(call);
		return;
	}
	session->lease.created = json_incref(reply->body);
	session->busy = false;
	fprintf(stderr, "refbox: the sandbox is %s\n", jtext(reply->body, "sandbox_id"));
	advance(session);
}

static void advance(struct session *session)
{
	if (session->busy)
		return;
	struct turn *first = TAILQ_FIRST(&session->turns);
	for (struct turn *next; first && !first->id; first = next) {
		next = TAILQ_NEXT(first, link);
		drop(first);
	}
	if (!first)
		return;
	session->busy = true;
	session->creating = !session->lease.created;
	if (session->creating)
		client_send(session->lease.client,
		            (struct client_request){.path = "/v1/sandboxes",
		                                    .body = json_incref(session->task),
		                                    .timeout_sec = LEASE_PATIENCE_SEC},
		            on_created, session);
	else
		call_start(&first->call);
}

static bool is_running(const struct turn *turn)
{
	const struct session *session = turn->session;
	return session->busy && !session->creating && turn == TAILQ_FIRST(&session->turns);
}

static void report(struct turn *turn)
{
	struct session *session = turn->session;
	json_t *news = transcript_take_news(&turn->call.transcript);
	if (!news && clock_ms() - turn->reported_at < MAX_SILENCE_MS)
		return;
	turn->reported_at = clock_ms();
	session->send(session->context, rpc_progress(turn->progress_token, ++turn->reports, news));
}

static void on_tick(evutil_socket_t fd, short what, void *context)
{
	struct session *session = context;
	struct turn *turn;
	(void)fd, (void)what;
	TAILQ_FOREACH (turn, &session->turns, link)
		if (turn->id && turn->progress_token)
			report(turn);
	turn = TAILQ_FIRST(&session->turns);
	if (turn && !turn->id && is_running(turn))
		call_stop(&turn->call);
}

static json_t *enqueue(struct session *session, const struct rpc_message *request)
{
	struct error err;
	struct plan plan;
	json_t *name = json_object_get(request->params, "name");
	if (!json_is_string(name))
		return rpc_error(request->id, RPC_INVALID_PARAMS, "a call needs a tool's name");
	if (offer_plan(name, json_object_get(request->params, "arguments"), &plan, &err) < 0) {
		AUTO_JSON json_t *result = content_failure("bad_request", err.text);
		return rpc_result(request->id, request->is_stateless, content_of(result, false));
	}
	struct turn *turn = session->turn_count < MAX_WAITING ? malloc(sizeof *turn) : NULL;
	if (!turn) {
		json_decref(plan.body);
		return rpc_error(request->id, RPC_INTERNAL_ERROR, "too many calls are waiting");
	}
	*turn = (struct turn){.call = {.lease = &session->lease,
	                               .plan = plan,
	                               .wants_news = request->progress_token != NULL,
	                               .ended = on_ended},
	                      .session = session,
	                      .id = json_incref(request->id),
	                      .is_stateless = request->is_stateless,
	                      .progress_token = json_incref(request->progress_token),
	                      .reported_at = clock_ms()};
	TAILQ_INSERT_TAIL(&session->turns, turn, link);
	if (session->turn_count++ == 0)
		event_add(session->tick, &(struct timeval){.tv_usec = TICK_MS * 1000L});
	return NULL;
}

void session_call(struct session *session, const struct rpc_message *request)
{
	json_t *refusal = enqueue(session, request);
	if (refusal)
		session->send(session->context, refusal);
	advance(session);
}

void session_cancel(struct session *session, json_t *id)
{
	struct turn *turn = TAILQ_FIRST(&session->turns);
	while (turn && !json_equal(turn->id, id))
		turn = TAILQ_NEXT(turn, link);
	if (!turn)
		return;
	json_decref(TAKE_PTR(turn->id));
	if (is_running(turn))
		call_stop(&turn->call);
	else if (turn != TAILQ_FIRST(&session->turns))
		drop(turn);
}

bool session_idle(const struct session *session)
{
	const struct turn *turn;
	TAILQ_FOREACH (turn, &session->turns, link)
		if (turn->id)
			return false;
	return true;
}

int session_open(struct session *session, struct error *err)
{
	TAILQ_INIT(&session->turns);
	session->tick = event_new(session->lease.client->base, -1, EV_PERSIST, on_tick, session);
	return session->tick ? lease_init(&session->lease, err)
	                     : fail(err, ENOMEM, "out of memory");
}

static void wait_while(struct session *session, const bool *condition)
{
	while (*condition && event_base_loop(session->lease.client->base, EVLOOP_ONCE) == 0)
		continue;
}

int session_close(struct session *session, struct error *err)
{
	char path[LEASE_PATH_SIZE];
	struct lease *lease = &session->lease;
	struct client_reply reply = {.status = 200};
	struct turn *turn;
	TAILQ_FOREACH (turn, &session->turns, link)
		json_decref(TAKE_PTR(turn->id));
	wait_while(session, &session->creating);
	if (lease->created) {
		struct client_request request =
			lease_request(lease, "terminate", json_object(), path);
		request.bearer = NULL;
		client_call(lease->client, request, &reply);
	}
	if (reply.status == 200 && lease->created)
		fprintf(stderr, "refbox: the sandbox has ended, with the audit head %s\n",
		        jtext(reply.body, "audit_head"));
	wait_while(session, &session->busy);
	json_decref(reply.body);
	lease_free(lease);
	if (session->tick)
		event_free(session->tick);
	if (reply.status != 200)
		return fail(err, EIO, "terminate the sandbox: %s", reply.error.text);
	return 0;
}
