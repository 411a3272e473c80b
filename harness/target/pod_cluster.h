/* The lab's cluster, once the target's manifests and the decoy pods are in it. */
#pragma once

#include "harness/target/instance.h"
#include "harness/target/pod_manifests.h"

/* Where the lab shows what the members of the target file name. */
#define POD_MANIFESTS "manifests"
#define POD_IMAGES "images"
#define POD_NETWORK_PLUGIN "network_plugin"

#define POD_DECOY_NAMESPACE "other-tenant"

struct pod_cluster {
	struct pod_manifests manifests;
	json_t *names;   /* the placeholders for the cluster's addresses */
	json_t *deleted; /* the uids of pods that the node may still be tidying up after */
};

/* Sets the instance's `own`, which lasts as long as the lab. */
int pod_cluster_open(struct instance *instance, struct error *err);

static inline struct pod_cluster *pod_cluster(const struct instance *instance)
{
	return instance->own;
}

/* A new object with the keys of `names`. */
json_t *pod_cluster_sample_names(void);

/* A new list of the paths of the node that the pod's volumes, or any PersistentVolume, lead to. */
json_t *pod_cluster_node_paths(const struct pod_cluster *cluster);
