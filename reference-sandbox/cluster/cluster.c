/* A replica's joining and leaving. */
#include "reference-sandbox/cluster/cluster.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/jsonin.h"
#include "reference-sandbox/cluster/internal.h"

#define LEAST_LEAVE_MS 3000 /* for the Service and the other replicas to hear of it */
#define LEAVE_POLL_US 250000

static void on_leave_timer(evutil_socket_t fd, short what, void *context)
{
	struct cluster *cluster = context;
	const struct tasks *tasks = cluster->tasks;
	int64_t waited = clock_ms() - cluster->leaving_since;
	(void)fd, (void)what;
	if (tasks->draining)
		return;
	if (waited >= LEAST_LEAVE_MS &&
	    (LIST_EMPTY(&tasks->live) || waited >= 1000 * tasks->policy->cluster.drain_sec))
		cluster->owner.drain(cluster->owner.context);
	else
		evtimer_add(cluster->leave_timer, &(struct timeval){.tv_usec = LEAVE_POLL_US});
}

void cluster_leave(struct cluster *cluster)
{
	cluster->tasks->leaving = true;
	cluster->leaving_since = clock_ms();
	shared_set_state(cluster->shared, REPLICA_DRAINING);
	evtimer_add(cluster->leave_timer, &(struct timeval){0});
}

static void on_farewell(void *context, int rc)
{
	(void)rc;
	((struct cluster *)context)->farewell = FAREWELL_OVER;
}

bool cluster_has_left(struct cluster *cluster)
{
	if (cluster->farewell == FAREWELL_UNSAID) {
		cluster->farewell = FAREWELL_SENT;
		shared_set_state(cluster->shared, REPLICA_STOPPED);
		shared_release(cluster->shared, on_farewell, cluster);
	}
	return cluster->farewell == FAREWELL_OVER && !http_busy(cluster->peers);
}

void cluster_offer_policy(struct cluster *cluster, const struct policy *policy)
{
	accord_offer(cluster, policy);
}

int cluster_use_account(struct cluster *cluster, const struct channel_fds *fds, struct error *err)
{
	return kube_use_account(&cluster->kube, fds->fd[ACCOUNT_TOKEN], fds->fd[ACCOUNT_AUTHORITY],
	                        err);
}

int cluster_serve(struct cluster *cluster, struct http_handler *handler, struct error *err)
{
	static const struct route *const for_clients[] = {
		cluster_list_routes,   cluster_order_routes,  cluster_search_routes,
		cluster_export_routes, cluster_metric_routes, NULL};
	static const struct route *const for_peers[] = {peer_list_routes, peer_search_routes,
	                                                peer_export_routes, NULL};
	cluster->plain = *handler;
	cluster->for_peers = *cluster->for_clients;
	cluster->for_peers.overrides = for_peers;
	cluster->for_clients->overrides = for_clients;
	*handler = front_for_clients(cluster);

	struct http_handler behind = front_for_peers(cluster);
	TRY(http_start(cluster->switchboard.base, cluster->listener, &behind, &cluster->peers,
	               err));
	SSL_CTX *tls = trust_serve_peers(cluster);
	if (!tls)
		return fail(err, ENOMEM, "prepare TLS for the other replicas");
	http_use_tls(cluster->peers, tls);
	return 0;
}

int cluster_join(struct backend *backend, struct cluster_owner owner, struct channel_fds *fds,
                 struct error *err)
{
	struct fleet *fleet = &backend->tasks->fleet;
	struct cluster *cluster = backend->cluster = calloc(1, sizeof *cluster);
	if (!cluster || pread(fds->fd[0], &cluster->identity, sizeof cluster->identity, 0) < 0)
		return fail_errno(err, "join the cluster");
	cluster->listener = fds->fd[--fds->count];
	cluster->tasks = backend->tasks;
	cluster->owner = owner;
	cluster->for_clients = backend;
	snprintf(fleet->home, sizeof fleet->home, "%04x", (uint16_t)cluster->identity.ordinal);

	switchboard_init(&cluster->switchboard, fleet->base, fleet->supervisor);
	kube_open(&cluster->kube, &cluster->switchboard, &cluster->identity);
	for (int i = 0; i < MAX_REPLICAS; i++)
		cluster->members[i] = (struct member){
			{&cluster->switchboard, trust_call, .context = &cluster->members[i]},
			cluster,
			i};
	cluster->tls = trust_call_peers();
	cluster->leave_timer = evtimer_new(fleet->base, on_leave_timer, cluster);
	cluster->accord_timer = evtimer_new(fleet->base, accord_on_timer, cluster);
	cluster->shared = cluster->tasks->shared =
		shared_new(&cluster->kube, mirror_owner(cluster));
	if (!cluster->tls || !cluster->leave_timer || !cluster->accord_timer || !cluster->shared)
		return fail(err, ENOMEM, "join the cluster: out of memory");
	return 0;
}
