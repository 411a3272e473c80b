/*
 * The roll call: every two seconds a replica reads the board, the StatefulSet's count and one other
 * replica's pod. Only Kubernetes' word makes a replica dead. Silence does not, since one that is
 * cut off still has its sandboxes, and they must go on counting against their tenants' caps.
 */
#include <string.h>

#include "common/jsonin.h"
#include "reference-sandbox/sharing/internal.h"

#define INTERVAL_SEC 2

static void get_pod(struct shared *shared, int ordinal, kube_done *done)
{
	struct kube_object pod = {.api = "api/v1", .kind = "pods"};
	snprintf(pod.name, sizeof pod.name, "%s-%d", shared->kube->identity->set, ordinal);
	kube_ask(shared->kube, &pod, NULL, done, shared);
}

static void on_suspect(void *context, const struct kube_reply *reply)
{
	struct shared *shared = context;
	const json_t *record = board_record(shared->board, shared->suspect);
	bool is_gone =
		reply->status == 404 && strcmp(jtext(reply->object, "reason"), "NotFound") == 0;
	shared->is_calling_roll = false;

	/* A record that was written after the question was put may be that of a newer pod. */
	if ((reply->status == 200 || is_gone) &&
	    strcmp(jtext(record, "started"), shared->suspect_started) == 0 &&
	    board_is_outlived(record, is_gone ? NULL : reply->object))
		shared_bury(shared, shared->suspect, shared->suspect_started);
}

/* Each starts from its own place, so that together they look at most pods in every interval. */
static void examine_next(struct shared *shared)
{
	for (int step = 1; step <= MAX_REPLICAS; step++) {
		int ordinal = (shared->suspect + step) % MAX_REPLICAS;
		if (ordinal == shared->kube->identity->ordinal ||
		    board_state(shared->board, ordinal) >= REPLICA_STOPPED)
			continue;
		shared->suspect = ordinal;
		snprintf(shared->suspect_started, sizeof shared->suspect_started, "%s",
		         jtext(board_record(shared->board, ordinal), "started"));
		get_pod(shared, ordinal, on_suspect);
		return;
	}
	shared->is_calling_roll = false;
}

static void give_up(struct shared *shared, const struct error *why)
{
	shared->is_calling_roll = false;
	if (shared->count < 0) /* later, only the board itself is needed */
		shared_complain(shared, why);
}

static void on_scale(void *context, const struct kube_reply *reply)
{
	struct shared *shared = context;
	if (reply->status != 200) {
		give_up(shared, &reply->error);
		return;
	}
	bool is_first = shared->count < 0;
	json_int_t count = json_integer_value(
		json_object_get(json_object_get(reply->object, "spec"), "replicas"));
	shared->count = count < 0 ? 0 : count > MAX_REPLICAS ? MAX_REPLICAS : (int)count;
	if (is_first)
		shared_read(shared, NULL, NULL);
	examine_next(shared);
}

static void get_scale(struct shared *shared)
{
	struct kube_object scale = {.api = "apis/apps/v1", .kind = "statefulsets"};
	snprintf(scale.name, sizeof scale.name, "%s/scale", shared->kube->identity->set);
	kube_ask(shared->kube, &scale, NULL, on_scale, shared);
}

static void on_own_pod(void *context, const struct kube_reply *reply)
{
	struct shared *shared = context;
	if (reply->status != 200) {
		give_up(shared, &reply->error);
		return;
	}
	snprintf(shared->pod, sizeof shared->pod, "%s",
	         jtext(json_object_get(reply->object, "metadata"), "uid"));
	if (*shared->pod)
		get_scale(shared);
	else
		give_up(shared, &(struct error){"this replica's pod has no uid"});
}

static void on_roll_timer(evutil_socket_t fd, short what, void *context)
{
	struct shared *shared = context;
	(void)fd, (void)what;
	evtimer_add(shared->roll_timer, &(struct timeval){.tv_sec = INTERVAL_SEC});
	if (shared->count >= 0)
		shared_read(shared, NULL, NULL);
	if (shared->is_calling_roll)
		return;
	shared->is_calling_roll = true;
	if (*shared->pod)
		get_scale(shared);
	else
		get_pod(shared, shared->kube->identity->ordinal, on_own_pod);
}

struct shared *shared_new(struct kube *kube, struct shared_owner owner)
{
	struct shared *shared = malloc(sizeof *shared);
	if (!shared)
		return NULL;
	*shared = (struct shared){
		.kube = kube,
		.owner = owner,
		.count = -1,
		.suspect = kube->identity->ordinal,
		.roll_timer = evtimer_new(kube->endpoint.switchboard->base, on_roll_timer, shared),
		.round_timer =
			evtimer_new(kube->endpoint.switchboard->base, rounds_on_timer, shared)};
	if (!shared->roll_timer || !shared->round_timer) {
		free(shared);
		return NULL;
	}
	clock_stamp(shared->started);
	STAILQ_INIT(&shared->waiting);
	STAILQ_INIT(&shared->batch);
	evtimer_add(shared->roll_timer, &(struct timeval){0});
	return shared;
}
