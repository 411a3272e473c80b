/*
 * Kill switches and blocks. One is written to the board first, so that every later create meets it,
 * and then put to each replica, which deals with what had started before.
 */
#include <string.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "reference-sandbox/cluster/forward.h"
#include "reference-sandbox/cluster/gather.h"
#include "reference-sandbox/governance/kill.h"
#include "reference-sandbox/incidents/incidents.h"
#include "reference-sandbox/tasks/internal.h"

/* A request that the board alone can answer. */
struct errand {
	struct tasks *tasks;
	struct caller caller;
	json_t *event; /* for a lift: what is logged if there was something to lift */
};

static struct errand *errand_new(const struct call *call, json_t *event)
{
	struct errand *errand = malloc(sizeof *errand);
	if (errand) {
		*errand = (struct errand){call->tasks, call_caller(call), event};
	} else {
		json_decref(event);
		http_reply_json(call->request, 503, NULL);
	}
	return errand;
}

/* Answers the caller if it returns false. */
static bool errand_arrives(struct errand *errand, const char *type, int rc)
{
	struct audit *audit = errand->tasks->audit;
	if (rc == 0 && errand->event)
		audit_append(audit, audit_daemon_chain(audit), type, errand->event);
	else
		json_decref(errand->event);
	if (rc == -EIO)
		tasks_refuse(errand->tasks, errand->caller, OUTCOME_UNAVAILABLE, SHARED_UNREADABLE);
	return rc != -EIO;
}

static void read_board(const struct call *call, shared_done *done)
{
	struct errand *errand = errand_new(call, NULL);
	if (errand)
		shared_read(call->tasks->shared, done, errand);
}

static void lift(const struct call *call, const char *kind, const char *name, json_t *event,
                 shared_done *done)
{
	struct errand *errand = errand_new(call, event);
	if (errand)
		shared_hold(call->tasks->shared, kind, name, NULL, done, errand);
}

static void on_imposed(void *context, int rc)
{
	struct gathering *gathering = context;
	if (rc != -ENOSPC) {
		gather_send(gathering, rc);
		return;
	}
	http_reply_error(gathering->request, 400, "bad_request",
	                 "there are too many blocks: lift one");
	gather_free(gathering);
}

/* Whoever may read the ConfigMap sees the note, so it is cleaned as for the log. */
static void impose(const struct call *call, const struct gather_plan *plan, const char *kind,
                   const char *name, const char *note)
{
	char now[CLOCK_STAMP_SIZE];
	char shown[AUDIT_MAX_STRING] = "";
	clock_stamp(now);
	if (note)
		audit_clean(call->tasks->audit, note, strlen(note), shown);
	json_t *hold =
		json_pack("{ss ss ss}", "operator", call->staff->name, "note", shown, "since", now);
	struct gathering *gathering = hold ? gather_new(call, plan, NULL) : NULL;
	if (gathering)
		shared_hold(call->tasks->shared, kind, name, hold, on_imposed, gathering);
	else if (hold)
		json_decref(hold);
	else
		http_reply_json(call->request, 503, NULL);
}

/* Answers the request itself if it returns false. */
static bool parse_order(const struct call *call, struct jdoc *body, struct kill_order *order)
{
	struct error err;
	if (!call_parse(call, body))
		return false;
	int rc = kill_read_order(body, order, &err);
	if (rc < 0)
		call_refuse_malformed(call, &err);
	order->by = call->staff->name;
	return rc == 0;
}

/* One that the policy no longer has may still have tasks on another replica. */
static bool is_switchable(const struct call *call, const struct kill_order *order)
{
	return order->scope != KILL_TASK &&
	       (kill_knows_subject(call->tasks, order) ||
	        board_held(shared_board(call->tasks->shared), RATION_SANDBOXES, order->subject));
}

static void throw_switch(struct call *call)
{
	static const struct gather_plan plan = {REACH_RUNNING, .is_urgent = true, .may_lack = true,
	                                        .finish = gather_answer};
	struct kill_order order;
	AUTO_JDOC struct jdoc body = {0};
	if (!parse_order(call, &body, &order))
		return;
	int home = order.scope == KILL_TASK ? cluster_home_of(order.subject) : -1;
	if (home >= 0 && home != call->cluster->identity.ordinal)
		forward(call->cluster, call->request, home, call->body);
	else if (is_switchable(call, &order))
		impose(call, &plan, BOARD_KILLS, kill_switch_of(&order), order.reason);
	else /* a task of this replica's, or nothing that exists */
		kill_throw(call->tasks, &order, call_caller(call));
}

static void describe_switches(void *context, int rc)
{
	AUTO_FREE struct errand *errand = context;
	if (errand_arrives(errand, "kill_lift", rc))
		kill_describe(errand->tasks, errand->caller);
}

static void lift_switch(struct call *call)
{
	struct kill_order order;
	AUTO_JDOC struct jdoc body = {0};
	if (!parse_order(call, &body, &order))
		return;
	if (is_switchable(call, &order))
		lift(call, BOARD_KILLS, kill_switch_of(&order), kill_event(&order),
		     describe_switches);
	else /* which refuses it */
		kill_lift(call->tasks, &order, call_caller(call));
}

static void show_switches(struct call *call)
{
	read_board(call, describe_switches);
}

static void block(struct call *call)
{
	static const struct gather_plan plan = {REACH_LOGS, .is_urgent = true,
	                                        .finish = gather_answer};
	char key[BARS_KEY_SIZE];
	struct incident incident;
	AUTO_JDOC struct jdoc body = {0};
	if (call_parse_incident(call, &body, &incident))
		impose(call, &plan, BOARD_BLOCKS, bars_key(incident.subject, incident.value, key),
		       incident.note);
}

static void on_unblocked(void *context, int rc)
{
	AUTO_FREE struct errand *errand = context;
	if (!errand_arrives(errand, "unblock", rc))
		return;
	if (rc < 0)
		tasks_refuse(errand->tasks, errand->caller, OUTCOME_NOT_FOUND,
		             "there is no such block");
	else
		tasks_answer(errand->tasks, errand->caller, OUTCOME_DONE,
		             json_pack("{ss}", "status", "unblocked"));
}

static void unblock(struct call *call)
{
	char key[BARS_KEY_SIZE];
	struct incident incident;
	AUTO_JDOC struct jdoc body = {0};
	if (call_parse_incident(call, &body, &incident))
		lift(call, BOARD_BLOCKS, bars_key(incident.subject, incident.value, key),
		     incidents_event(&incident), on_unblocked);
}

static void describe_blocks(void *context, int rc)
{
	AUTO_FREE struct errand *errand = context;
	json_t *blocks = json_object_get(shared_board(errand->tasks->shared), BOARD_BLOCKS);
	if (errand_arrives(errand, NULL, rc))
		tasks_answer(errand->tasks, errand->caller, OUTCOME_DONE,
		             incidents_describe_blocks(blocks));
}

static void list_blocks(struct call *call)
{
	read_board(call, describe_blocks);
}

const struct route cluster_order_routes[] = {
	{"GET", "/v1/kill", OPERATOR, SMALL_BODY, show_switches},
	{"POST", "/v1/kill", OPERATOR, SMALL_BODY, throw_switch},
	{"POST", "/v1/kill/lift", OPERATOR, SMALL_BODY, lift_switch},
	{"POST", "/v1/incidents/block", OPERATOR, SMALL_BODY, block},
	{"POST", "/v1/incidents/unblock", OPERATOR, SMALL_BODY, unblock},
	{"GET", "/v1/incidents/blocks", OPERATOR, SMALL_BODY, list_blocks},
	{0},
};
