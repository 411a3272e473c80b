/* The routes of a sandbox's life, and those that describe the daemon. */
#include <string.h>

#include "common/embed.h"
#include "common/text.h"
#include "reference-sandbox/api/call.h"
#include "reference-sandbox/governance/gate.h"
#include "reference-sandbox/requests/bodies.h"

extern const struct embedded openapi[];

static void create(struct call *call)
{
	struct error err;
	struct task_request request;
	AUTO_JDOC struct jdoc body = {0};
	if (!call_parse(call, &body))
		return;
	if (body_read_create(&body, &request, &err) < 0)
		call_refuse_malformed(call, &err);
	else
		tasks_create(call->tasks, call->tenant, &request, call_caller(call));
}

static void list(struct call *call)
{
	tasks_list(call->tasks, call->tenant->name, call_caller(call));
}

static void status(struct call *call)
{
	tasks_status(call->tasks, call->id, call_caller(call));
}

static void exec(struct call *call)
{
	AUTO_JDOC struct jdoc body = {0};
	if (call_parse_with_token(call, &body))
		gate_exec(call->tasks, call->id, &body, call_caller(call));
}

static void terminate(struct call *call)
{
	tasks_terminate(call->tasks, call->id, call_caller(call));
}

static void set_lifetime(struct call *call)
{
	int64_t seconds;
	if (call_parse_number(call, "seconds", 1, INT32_MAX, &seconds))
		tasks_set_lifetime(call->tasks, call->id, seconds, call_caller(call));
}

static void answer_probe(const struct call *call, const char *obstacle)
{
	if (obstacle)
		http_reply_error(call->request, 503, "unavailable", obstacle);
	else
		http_reply_json(call->request, 200, json_pack("{ss}", "status", "ok"));
}

static void health(struct call *call)
{
	answer_probe(call, tasks_ailment(call->tasks));
}

static void ready(struct call *call)
{
	answer_probe(call, tasks_absence(call->tasks));
}

static void live(struct call *call)
{
	answer_probe(call, NULL);
}

static void metrics(struct call *call)
{
	AUTO_BUF struct buf text = BUF_INIT(SMALL_BODY);
	tasks_measure(call->tasks);
	metrics_write(&call->tasks->metrics, &text);
	http_reply(call->request, 200, NULL, "text/plain; version=0.0.4", buf_str(&text), text.len);
}

static void describe(struct call *call)
{
	http_reply(call->request, 200, NULL, "application/json", openapi->data, openapi->size);
}

const struct route sandbox_routes[] = {
	{"POST", "/v1/sandboxes", TENANT, SMALL_BODY, create},
	{"GET", "/v1/sandboxes", TENANT, SMALL_BODY, list},
	{"GET", "/v1/sandboxes/*", TENANT, SMALL_BODY, status},
	{"POST", "/v1/sandboxes/*/exec", TOKEN, LARGE_BODY, exec},
	{"POST", "/v1/sandboxes/*/terminate", TENANT, SMALL_BODY, terminate},
	{"POST", "/v1/sandboxes/*/lifetime", TENANT, SMALL_BODY, set_lifetime},
	{"GET", "/v1/openapi.json", ANYONE, SMALL_BODY, describe},
	{"GET", "/healthz", ANYONE, SMALL_BODY, health},
	{"GET", "/readyz", ANYONE, SMALL_BODY, ready},
	{"GET", "/livez", ANYONE, SMALL_BODY, live},
	{"GET", "/metrics", ANYONE, SMALL_BODY, metrics},
	{"GET", "/metrics/replica", ANYONE, SMALL_BODY, metrics},
	{0},
};
