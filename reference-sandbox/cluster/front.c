/* Decides, from its head, which replica serves a request. */
#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/cluster/forward.h"
#include "reference-sandbox/e2b/e2b.h"
#include "reference-sandbox/e2b/reply.h"
#include "reference-sandbox/governance/passage.h"
#include "reference-sandbox/governance/proposal.h"

#define HERE (-1)

/* Paths that go on with an id. */
static const char *const id_paths[] = {"/v1/sandboxes/", "/v1/approvals/", "/v1/evidence/",
                                       "/sandboxes/", "/v2/sandboxes/"};
static const char *const create_paths[] = {"/v1/sandboxes", "/sandboxes", "/v2/sandboxes"};

/* Orders that are on the board before they are put to each replica. */
static const char *const hold_paths[] = {"/v1/kill", "/v1/incidents/block"};

static struct cluster *cluster_of(const struct http_request *request)
{
	return ((const struct backend *)request->context)->cluster;
}

static bool posts_to(const struct http_request *request, const char *const paths[], size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(request->path, paths[i]) == 0)
			return strcmp(request->method, "POST") == 0;
	return false;
}

/* With whatever follows it in the path, or "". */
static const char *id_of(const struct http_request *request)
{
	for (size_t i = 0; i < ARRAY_LEN(id_paths); i++)
		if (text_starts_with(request->path, id_paths[i]))
			return request->path + strlen(id_paths[i]);
	const char *named = http_header(request, E2B_SANDBOX_HEADER);
	return named && !text_starts_with(request->path, "/v1/") ? named : "";
}

/* A replica that cannot take a create passes it to the one that had the fewest sandboxes. */
static int place(const struct cluster *cluster)
{
	struct tasks *tasks = cluster->tasks;
	const json_t *board = shared_board(cluster->shared);
	int64_t fewest = tasks->policy->max_sandboxes;
	int best = HERE;
	if (!shared_is_current(cluster->shared) ||
	    (!tasks_ailment(tasks) && tasks_count(tasks, NULL) < tasks->policy->max_sandboxes))
		return HERE;
	for (int ordinal = 0; ordinal < MAX_REPLICAS; ordinal++) {
		if (ordinal == cluster->identity.ordinal ||
		    board_state(board, ordinal) != REPLICA_SERVING)
			continue;
		int64_t held = board_held_at(board, ordinal, RATION_SANDBOXES, NULL);
		best = held < fewest ? ordinal : best;
		fewest = held < fewest ? held : fewest;
	}
	return best;
}

static int server_of(const struct http_request *request)
{
	const struct cluster *cluster = cluster_of(request);
	int ordinal = posts_to(request, create_paths, ARRAY_LEN(create_paths))
	                      ? place(cluster)
	                      : cluster_home_of(id_of(request));
	return ordinal == cluster->identity.ordinal ? HERE : ordinal;
}

/* The replica that serves a request also limits its body. This one only holds a little of it. */
static size_t limit_client(const struct http_request *request)
{
	return server_of(request) == HERE ? cluster_of(request)->plain.body_limit(request)
	                                  : HTTP_STREAMED;
}

/*
 * Only a sandbox's own replica knows its tenant and its token. Here, requests that show no key
 * count by sandbox and by credential, so that tenants behind one gateway do not share a party.
 */
static void name_client(const struct http_request *request, char *name, size_t size)
{
	char digest[DIGEST_SIZE];
	const char *id = id_of(request);
	const char *credential = e2b_is_client(request) ? e2b_dialect.credential(request, TOKEN)
	                                                : request->authorization;
	cluster_of(request)->plain.name_party(request, name, size);
	if (*name || !*id || server_of(request) == HERE)
		return;
	file_digest_bytes(credential ? credential : "", credential ? strlen(credential) : 0,
	                  digest);
	snprintf(name, size, "passing %.*s %.32s", (int)strcspn(id, "/"), id, digest);
}

/* A streamed request is served in the turn in which it got its limit, so the choice is the same. */
static void serve_client(struct http_request *request)
{
	int ordinal = request->body.limit == HTTP_STREAMED ? server_of(request) : HERE;
	if (ordinal == HERE)
		accord_serve(cluster_of(request), request);
	else
		forward(cluster_of(request), request, ordinal, NULL);
}

struct http_handler front_for_clients(struct cluster *cluster)
{
	return (struct http_handler){limit_client, name_client, serve_client, cluster->for_clients};
}

static size_t limit_peer(const struct http_request *request)
{
	return strcmp(request->path, PEER_WITHDRAW_PATH) == 0
	               ? PEER_WITHDRAW_BYTES
	               : cluster_of(request)->plain.body_limit(request);
}

static void serve_peer(struct http_request *request)
{
	struct cluster *cluster = cluster_of(request);
	if (posts_to(request, hold_paths, ARRAY_LEN(hold_paths)))
		shared_doubt(cluster->shared);
	accord_serve(cluster, request);
}

struct http_handler front_for_peers(struct cluster *cluster)
{
	return (struct http_handler){limit_peer, cluster->plain.name_party, serve_peer,
	                             &cluster->for_peers};
}
