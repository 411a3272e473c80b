/* Shared by the files of cluster/. */
#pragma once

#include "reference-sandbox/cluster/owner.h"
#include "reference-sandbox/routing/routes.h"
#include "reference-sandbox/sharing/shared.h"

#define REPLICA_LABEL_SIZE (REPLICA_NAME_SIZE + 16)

struct member {
	struct endpoint endpoint;
	struct cluster *cluster;
	int ordinal;
};

struct cluster {
	struct replica_identity identity;
	struct cluster_owner owner;
	struct tasks *tasks;
	struct shared *shared;
	struct switchboard switchboard;
	struct kube kube;
	struct member members[MAX_REPLICAS];
	SSL_CTX *tls; /* for speaking to them */

	struct backend *for_clients, for_peers;
	struct http_handler plain; /* that of one machine */
	int listener;
	struct http_server *peers;
	size_t scrapes; /* of /metrics, under way */

	json_t *exporters; /* its keys are the tenants that may have exports here */
	uint64_t measured_policy;
	json_t *switches; /* when each kill switch was first seen */

	const struct policy *next_policy; /* while it waits for the other replicas */
	struct event *accord_timer;

	struct event *leave_timer;
	int64_t leaving_since;
	enum {
		FAREWELL_UNSAID,
		FAREWELL_SENT,
		FAREWELL_OVER
	} farewell;
};

/* Its pod's name. */
const char *cluster_name(const struct cluster *cluster, int ordinal, char out[REPLICA_LABEL_SIZE]);

/* Whether the StatefulSet counts it, or it has ever run. */
bool cluster_knows(const struct cluster *cluster, int ordinal);

/* Where it last said that it listens, or NULL. */
struct endpoint *cluster_endpoint(struct cluster *cluster, int ordinal);
#define NEVER_STARTED "it has not started"

/* The ordinal in an id, or -1. */
int cluster_home_of(const char *id);

/* Answers 503 in the form that the client reads. Releases `failure`, which has a "message". */
void cluster_refuse(struct http_request *request, json_t *failure);

/* trust.c: both sides of TLS between replicas. */
SSL_CTX *trust_serve_peers(struct cluster *cluster);
SSL_CTX *trust_call_peers(void);
SSL *trust_call(void *member);

/* mirror.c: the owner of sharing/shared.h. */
struct shared_owner mirror_owner(struct cluster *cluster);

/* front.c: the handlers of the two listeners. */
struct http_handler front_for_clients(struct cluster *cluster);
struct http_handler front_for_peers(struct cluster *cluster);

/* accord.c: puts a waiting policy in force if the board allows, and serves a request that may not
 * be served under the old one if it does. */
void accord_offer(struct cluster *cluster, const struct policy *policy);
void accord_review(struct cluster *cluster, const json_t *board);
void accord_on_timer(evutil_socket_t fd, short what, void *context);
void accord_serve(struct cluster *cluster, struct http_request *request);

/* The routes that take the place of one machine's for clients, and for other replicas. */
extern const struct route cluster_list_routes[], peer_list_routes[];
extern const struct route cluster_order_routes[];
extern const struct route cluster_search_routes[], peer_search_routes[];
extern const struct route cluster_export_routes[], peer_export_routes[];
extern const struct route cluster_metric_routes[];

#define PEER_WITHDRAW_PATH "/v1/replica/withdraw"
#define PEER_WITHDRAW_BYTES (64 << 20)
