#include "reference-sandbox/server/api.h"

#include "common/cleanup.h"
#include "reference-sandbox/api/tls.h"
#include "reference-sandbox/cluster/cluster.h"
#include "reference-sandbox/exports/shelf.h"
#include "reference-sandbox/governance/gate.h"
#include "reference-sandbox/routing/routes.h"
#include "reference-sandbox/sharing/shared.h"
#include "reference-sandbox/tasks/pulse.h"

#define DRAIN_SEC 30   /* for running execs to finish */
#define FAREWELL_SEC 5 /* after that, for clients to take their answers */

struct api {
	struct tasks tasks;
	struct backend backend;
	int listener;
	struct http_server *http; /* NULL until the runtime has been seen to work */
	struct event *drain_timer, *pulse_timer;
	int drain_timeouts;
	int rc; /* the failure that ends the process */
	struct error *err;
};

static int renew_tls(struct api *api, struct error *err)
{
	const struct policy *policy = api->tasks.policy;
	SSL_CTX *context;
	if (!api->http || !policy->tls_key)
		return 0;
	TRY(tls_server_context(policy->tls_certificate, policy->tls_key, &context, err));
	http_use_tls(api->http, context);
	return 0;
}

static void enforce(void *context, const struct policy *policy)
{
	struct api *api = context;
	struct error err;
	tasks_set_policy(&api->tasks, policy);
	if (renew_tls(api, &err) < 0)
		error_print("refbox", &err); /* the old certificate stays */
}

static void drain(void *context)
{
	struct api *api = context;
	if (!api->tasks.draining)
		evtimer_add(api->drain_timer, &(struct timeval){.tv_sec = DRAIN_SEC});
	tasks_drain(&api->tasks, api->tasks.draining);
}

static int hear_supervisor(struct api *api, struct error *err)
{
	char notice;
	AUTO_FDS struct channel_fds fds = {0};
	ssize_t len = channel_receive(api->tasks.fleet.supervisor, &notice, 1, &fds, err);
	if (len < 0)
		return fail_context(err, len, "hear the supervisor");
	pulse_hear(&api->tasks, notice);
	if (notice == NOTICE_PULSE || notice == NOTICE_INSPECTOR_SILENT)
		return 0;
	if (notice == NOTICE_REPLICA)
		return cluster_join(&api->backend, (struct cluster_owner){enforce, drain, api},
		                    &fds, err);
	if (notice == NOTICE_ACCOUNT) {
		int rc = cluster_use_account(api->backend.cluster, &fds, err);
		if (rc < 0 && api->tasks.policy)
			error_print("refbox", err); /* the old token stays */
		return api->tasks.policy ? 0 : rc;
	}
	if (notice == NOTICE_DRAIN) {
		if (api->backend.cluster && api->http && !api->tasks.leaving)
			cluster_leave(api->backend.cluster);
		else
			drain(api);
		return 0;
	}

	AUTO_POLICY const struct policy *policy = NULL;
	TRY(policy_import(fds.count ? fds.fd[0] : -1, &policy, err));
	TRY(audit_learn_marks(api->tasks.audit, policy->marks, err));
	if (api->backend.cluster)
		cluster_offer_policy(api->backend.cluster, policy);
	else
		enforce(api, policy);
	return 0;
}

static void on_channel(evutil_socket_t fd, short what, void *context)
{
	struct api *api = context;
	(void)what;
	if (api->rc == 0)
		api->rc = fd == api->tasks.fleet.supervisor
		                  ? hear_supervisor(api, api->err)
		                  : fleet_hear_egress(&api->tasks.fleet, api->err);
}

static void on_drain_timer(evutil_socket_t fd, short what, void *context)
{
	struct api *api = context;
	(void)fd, (void)what;
	api->drain_timeouts++;
	tasks_drain(&api->tasks, true);
	evtimer_add(api->drain_timer, &(struct timeval){.tv_sec = FAREWELL_SEC});
}

static void on_pulse_timer(evutil_socket_t fd, short what, void *context)
{
	struct api *api = context;
	(void)fd, (void)what;
	if (api->rc == 0)
		api->rc = pulse_tick(&api->tasks, api->err);
	evtimer_add(api->pulse_timer, &(struct timeval){.tv_sec = 1});
}

static int watch(struct api *api, int channel, struct error *err)
{
	struct event *event =
		event_new(api->tasks.fleet.base, channel, EV_READ | EV_PERSIST, on_channel, api);
	return !event || event_add(event, NULL) < 0 ? fail(err, ENOMEM, "watch a channel") : 0;
}

static int turn(struct api *api)
{
	if (event_base_loop(api->tasks.fleet.base, EVLOOP_ONCE) < 0)
		return fail_errno(api->err, "wait for events");
	return api->rc;
}

static bool drained(const struct api *api)
{
	struct cluster *cluster = api->backend.cluster;
	if (!api->tasks.draining || !LIST_EMPTY(&api->tasks.fleet.boxes))
		return false;
	return !api->http || api->drain_timeouts > 1 ||
	       (!http_busy(api->http) && (!cluster || cluster_has_left(cluster)));
}

static int start(struct api *api, struct error *err)
{
	struct tasks *tasks = &api->tasks;
	tasks->fleet.base = event_base_new();
	if (!tasks->fleet.base ||
	    !(api->drain_timer = evtimer_new(tasks->fleet.base, on_drain_timer, api)) ||
	    !(api->pulse_timer = evtimer_new(tasks->fleet.base, on_pulse_timer, api)))
		return fail_errno(err, "create an event loop");
	TRY(tasks_start(tasks, err));
	api->backend.tasks = tasks;
	TRY(shelf_open(tasks->fleet.base, tasks->audit, "/" SHELF_FOLDER, &api->backend.shelf,
	               err));
	TRY(gate_start(err));
	while (!tasks->policy)
		TRY(hear_supervisor(api, err));
	TRY(watch(api, tasks->fleet.supervisor, err));
	TRY(watch(api, tasks->fleet.egress, err));
	evtimer_add(api->pulse_timer, &(struct timeval){0});
	while (!tasks->draining && (tasks->runtime == RUNTIME_UNTRIED ||
	                            (tasks->shared && !shared_was_tried(tasks->shared))))
		TRY(turn(api));
	if (tasks->runtime == RUNTIME_FAILS)
		return fail(err, EIO, "%s", tasks->runtime_failure.text);

	struct http_handler handler = routes_handler(&api->backend);
	if (api->backend.cluster)
		TRY(cluster_serve(api->backend.cluster, &handler, err));
	TRY(http_start(tasks->fleet.base, api->listener, &handler, &api->http, err));
	TRY(renew_tls(api, err));
	return channel_send(tasks->fleet.supervisor, &(struct request){.type = REQUEST_SERVING},
	                    sizeof(struct request), NULL, err);
}

int api_serve(int supervisor, int egress, int listener, struct error *err)
{
	struct api api = {.tasks.fleet = {.supervisor = supervisor, .egress = egress},
	                  .listener = listener,
	                  .err = err};
	TRY(audit_open("/", &api.tasks.audit, err));
	struct audit *audit = api.tasks.audit;
	audit_append(audit, audit_daemon_chain(audit), "start",
	             json_pack("{ss}", "version", PROJECT_VERSION));
	int rc = start(&api, err);
	while (rc == 0 && !drained(&api))
		rc = turn(&api);

	struct error late;
	audit_append(audit, audit_daemon_chain(audit), "stop",
	             json_pack("{sb}", "drained", rc == 0));
	int committed = audit_commit(audit, rc < 0 ? &late : err);
	audit_close(audit);
	return rc < 0 ? rc : committed;
}
