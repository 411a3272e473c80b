/* Who the replicas are, which one an id names, and what a client is told when one fails it. */
#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/cluster/internal.h"
#include "reference-sandbox/e2b/e2b.h"
#include "reference-sandbox/e2b/reply.h"
#include "reference-sandbox/governance/passage.h"
#include "reference-sandbox/governance/proposal.h"

const char *cluster_name(const struct cluster *cluster, int ordinal, char out[REPLICA_LABEL_SIZE])
{
	snprintf(out, REPLICA_LABEL_SIZE, "%s-%d", cluster->identity.set, ordinal);
	return out;
}

bool cluster_knows(const struct cluster *cluster, int ordinal)
{
	return ordinal == cluster->identity.ordinal || ordinal < shared_count(cluster->shared) ||
	       board_record(shared_board(cluster->shared), ordinal);
}

struct endpoint *cluster_endpoint(struct cluster *cluster, int ordinal)
{
	struct endpoint *endpoint = &cluster->members[ordinal].endpoint;
	const char *address =
		ordinal == cluster->identity.ordinal
			? cluster->identity.address
			: jtext(board_record(shared_board(cluster->shared), ordinal), "address");
	if (!*address)
		return NULL;
	endpoint_move(endpoint, address);
	return endpoint;
}

int cluster_home_of(const char *id)
{
	static const char *const prefixes[] = {BOX_ID_PREFIX, PROPOSAL_ID_PREFIX, EVIDENCE_PREFIX};
	for (size_t i = 0; i < ARRAY_LEN(prefixes); i++) {
		if (!text_starts_with(id, prefixes[i]))
			continue;
		char home[BOX_HOME_DIGITS + 1] = "";
		const char *digits = id + strlen(prefixes[i]);
		if (strspn(digits, "0123456789abcdef") != BOX_ID_DIGITS)
			break;
		memcpy(home, digits, BOX_HOME_DIGITS);
		long ordinal = strtol(home, NULL, 16);
		return ordinal < MAX_REPLICAS ? (int)ordinal : -1;
	}
	return -1;
}

void cluster_refuse(struct http_request *request, json_t *failure)
{
	AUTO_JSON json_t *body = failure;
	const struct backend *backend = request->context;
	backend->tasks->metrics.denials[DENIAL_UNAVAILABLE]++;
	if (e2b_is_client(request))
		e2b_refuse(request, 503, "unavailable", jtext(body, "message"));
	else
		http_reply_json(request, 503, TAKE_PTR(body));
}
