/*
 * The supervisor's part in a cluster (docs/refbox/cluster.md). The API process has no network and
 * no files, so this opens connections and the service account's files for it. It reads none of
 * them.
 */
#pragma once

#include <sys/stat.h>

#include "reference-sandbox/supervisor/listener.h"
#include "reference-sandbox/supervisor/protocol.h"
#include "reference-sandbox/supervisor/supervisor.h"

struct replica {
	struct replica_identity identity;
	struct listener own, kubernetes;
	const char *account, *config;
	struct stat seen_token, seen_config;
	int64_t look_at;
};

/* Call it before the configuration is read, so that no change to that is missed. */
int replica_prepare(struct replica *replica, const struct supervisor_options *options,
                    struct error *err);

/* Sends the API process NOTICE_REPLICA and NOTICE_ACCOUNT. */
int replica_introduce(struct replica *replica, int api, struct error *err);

/* Answers REQUEST_DIAL. `peer` may hold any bytes. */
void replica_dial(const struct replica *replica, const char peer[LISTENER_TEXT_SIZE], int answer);

/*
 * Kubernetes replaces a pod's files, and sends no signal. At most once a second, this passes on a
 * new token, and returns whether the configuration has changed.
 */
bool replica_look(struct replica *replica, int api);
