/*
 * Has a new policy take effect on all replicas at one moment. Kubernetes gives each its files at a
 * different time, so each publishes the digest of the newest that it has read, and enforces that
 * once all have published it. While a replica waits, it reads the board before every request. So it
 * never serves under the old policy after another has served under the new one.
 */
#include <string.h>

#include "common/cleanup.h"
#include "common/jsonin.h"
#include "reference-sandbox/cluster/internal.h"

struct deferred {
	struct cluster *cluster;
	struct http_request *request;
	struct buf body;
};

static void enforce(struct cluster *cluster)
{
	AUTO_POLICY const struct policy *policy = TAKE_PTR(cluster->next_policy);
	evtimer_del(cluster->accord_timer);
	if (policy)
		cluster->owner.enforce(cluster->owner.context, policy);
}

void accord_on_timer(evutil_socket_t fd, short what, void *context)
{
	(void)fd, (void)what;
	fputs("refbox: not every replica has the new policy, and this one waits no longer\n",
	      stderr);
	enforce(context);
}

/* A digest leaves out keys and secrets, so a change of those alone waits for no one. */
void accord_offer(struct cluster *cluster, const struct policy *policy)
{
	const struct policy *in_force = cluster->tasks->policy;
	policy_unref(cluster->next_policy);
	cluster->next_policy = policy_ref(policy);
	shared_set_policy(cluster->shared, policy->digest);
	if (!in_force || strcmp(in_force->digest, policy->digest) == 0)
		enforce(cluster);
	else if (!evtimer_pending(cluster->accord_timer, NULL))
		evtimer_add(cluster->accord_timer, &(struct timeval){.tv_sec = ACCORD_SEC});
}

void accord_review(struct cluster *cluster, const json_t *board)
{
	if (!cluster->next_policy)
		return;
	for (int ordinal = 0; ordinal < MAX_REPLICAS; ordinal++)
		if (board_state(board, ordinal) < REPLICA_STOPPED &&
		    strcmp(jtext(board_record(board, ordinal), "policy"),
		           cluster->next_policy->digest) != 0)
			return;
	enforce(cluster);
}

/* If the board cannot be read, the others may have gone ahead. */
static void on_board(void *context, int rc)
{
	AUTO_FREE struct deferred *deferred = context;
	if (rc < 0)
		enforce(deferred->cluster);
	deferred->request->body = deferred->body;
	deferred->cluster->plain.serve(deferred->request);
}

/* The server keeps a body only until serve() returns, so this takes it. */
void accord_serve(struct cluster *cluster, struct http_request *request)
{
	bool waits = cluster->next_policy && strcmp(request->path, "/livez") != 0;
	struct deferred *deferred = waits ? malloc(sizeof *deferred) : NULL;
	if (!deferred) {
		cluster->plain.serve(request);
		return;
	}
	*deferred = (struct deferred){cluster, request, request->body};
	request->body = BUF_INIT(0);
	shared_read(cluster->shared, on_board, deferred);
}
