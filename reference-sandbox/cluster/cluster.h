/*
 * refbox as one replica of several (docs/refbox/cluster.md). A request about one sandbox is passed
 * to the replica that its id names. One about many is put to every replica, and their answers are
 * merged. Each replica has a second listener for both, which only other replicas can use.
 */
#pragma once

#include "common/channel.h"
#include "reference-sandbox/cluster/owner.h"
#include "reference-sandbox/routing/routes.h"

/* For NOTICE_REPLICA. Sets backend->cluster, which lasts as long as the process, and tasks->shared.
 */
int cluster_join(struct backend *backend, struct cluster_owner owner, struct channel_fds *fds,
                 struct error *err);

/* For NOTICE_POLICY. Calls `enforce` once the other replicas have that policy too. */
void cluster_offer_policy(struct cluster *cluster, const struct policy *policy);

/* For NOTICE_ACCOUNT. */
int cluster_use_account(struct cluster *cluster, const struct channel_fds *fds, struct error *err);

/* Starts to serve the other replicas, and turns the handler for clients into that of a replica. */
int cluster_serve(struct cluster *cluster, struct http_handler *handler, struct error *err);

/* Takes no more tasks. Calls `drain` once those that it has have ended, or have had their time. */
void cluster_leave(struct cluster *cluster);

/* For a replica with no task left: has that published, and returns whether it may now exit. */
bool cluster_has_left(struct cluster *cluster);
