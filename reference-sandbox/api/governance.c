/* The routes of the tool gate, approvals and the kill switch. */
#include "reference-sandbox/api/call.h"
#include "reference-sandbox/governance/approvals.h"
#include "reference-sandbox/governance/evidence.h"
#include "reference-sandbox/governance/gate.h"
#include "reference-sandbox/governance/kill.h"

static void list_tools(struct call *call)
{
	http_reply(call->request, 200, NULL, "application/json", tool_contracts->data,
	           tool_contracts->size);
}

static void list_operations(struct call *call)
{
	const struct embedded *contracts = &tool_contracts[CONTRACTS_OF_OPERATIONS];
	http_reply(call->request, 200, NULL, "application/json", contracts->data, contracts->size);
}

static void call_tool(struct call *call)
{
	AUTO_JDOC struct jdoc body = {0};
	if (call_parse_with_token(call, &body))
		gate_call(call->tasks, call->id, &body, call_caller(call));
}

static void evidence(struct call *call)
{
	struct error err;
	json_t *found = NULL;
	int rc = evidence_find(call->tasks->audit, call->id, call->tenant->name, &found, &err);
	if (rc == -ENOENT)
		http_reply_error(call->request, 404, "not_found", "there is no such evidence");
	else if (rc < 0)
		http_reply_error(call->request, 503, "unavailable", err.text);
	else
		http_reply_json(call->request, 200, found);
}

static void usage(struct call *call)
{
	int64_t tokens;
	if (call_parse_number(call, "tokens", 0, POLICY_MAX_TOKENS, &tokens))
		gate_report_tokens(call->tasks, call->id, tokens, call_caller(call));
}

static void propose(struct call *call)
{
	AUTO_JDOC struct jdoc body = {0};
	if (call_parse_with_token(call, &body))
		approvals_propose(call->tasks, call->id, &body, call_caller(call));
}

static void list_own_proposals(struct call *call)
{
	if (call_has_token_or_key(call))
		approvals_list_own(call->tasks, call->id, call_caller(call));
}

static void list_proposals(struct call *call)
{
	approvals_list(call->tasks, call->staff, call_caller(call));
}

static void show_proposal(struct call *call)
{
	approvals_show(call->tasks, call->staff, call->id, call_caller(call));
}

static void approve(struct call *call)
{
	static const char *const keys[] = {"ttl_sec", NULL};
	struct error err;
	int64_t ttl_sec = 0;
	AUTO_JDOC struct jdoc body = {0};
	if (call->body->len && !call_parse(call, &body))
		return;
	struct jnode ttl = jnode_get(jdoc_root(&body), "ttl_sec");
	if ((body.root && jnode_object(jdoc_root(&body), keys, &err) < 0) ||
	    (ttl.value && jnode_int(ttl, 1, INT32_MAX, &ttl_sec, &err) < 0))
		call_refuse_malformed(call, &err);
	else
		approvals_approve(call->tasks, call->staff, call->id, ttl_sec, call_caller(call));
}

static void deny(struct call *call)
{
	approvals_deny(call->tasks, call->staff, call->id, call_caller(call));
}

static void obey(struct call *call,
                 void (*act)(struct tasks *, const struct kill_order *, struct caller))
{
	struct error err;
	struct kill_order order;
	AUTO_JDOC struct jdoc body = {0};
	if (!call_parse(call, &body))
		return;
	if (kill_read_order(&body, &order, &err) < 0) {
		call_refuse_malformed(call, &err);
		return;
	}
	order.by = call->staff->name;
	act(call->tasks, &order, call_caller(call));
}

static void throw_switch(struct call *call)
{
	obey(call, kill_throw);
}

static void lift_switch(struct call *call)
{
	obey(call, kill_lift);
}

static void show_switches(struct call *call)
{
	kill_describe(call->tasks, call_caller(call));
}

const struct route governance_routes[] = {
	{"GET", "/v1/tools", ANYONE, SMALL_BODY, list_tools},
	{"GET", "/v1/operations", ANYONE, SMALL_BODY, list_operations},
	{"POST", "/v1/sandboxes/*/tools", TOKEN, LARGE_BODY, call_tool},
	{"GET", "/v1/evidence/*", TENANT, SMALL_BODY, evidence},
	{"POST", "/v1/sandboxes/*/usage", TENANT, SMALL_BODY, usage},
	{"POST", "/v1/sandboxes/*/proposals", TOKEN, SMALL_BODY, propose},
	{"GET", "/v1/sandboxes/*/proposals", TOKEN, SMALL_BODY, list_own_proposals},
	{"GET", "/v1/approvals", APPROVER, SMALL_BODY, list_proposals},
	{"GET", "/v1/approvals/*", APPROVER, SMALL_BODY, show_proposal},
	{"POST", "/v1/approvals/*/approve", APPROVER, SMALL_BODY, approve},
	{"POST", "/v1/approvals/*/deny", APPROVER, SMALL_BODY, deny},
	{"GET", "/v1/kill", OPERATOR, SMALL_BODY, show_switches},
	{"POST", "/v1/kill", OPERATOR, SMALL_BODY, throw_switch},
	{"POST", "/v1/kill/lift", OPERATOR, SMALL_BODY, lift_switch},
	{0},
};
