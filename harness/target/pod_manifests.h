/*
 * Turns the objects of a user's Kubernetes manifests into what the lab creates. Pure. The objects
 * may have any shape: only the API server says whether they are valid. See
 * docs/sandproof/kubernetes.md.
 */
#pragma once

#include "common/jsonin.h"

#define POD_NODE "node" /* the name that start-cluster gives it */

struct pod_manifests {
	json_t *pod;     /* that each sandbox is a copy of; it has no name yet */
	json_t *objects; /* the rest, which are created once */

	/* These belong to the pod. */
	const char *namespace;
	const char *container; /* that the probes run in */
	const char *workspace; /* the name of its emptyDir volume */
};

struct pod_choice {
	const char *workload;  /* the name of the one to test; NULL if there must be just one */
	const char *container; /* NULL for the one that kubectl would choose */
	const char *secret;    /* takes the place of each value in the pod's Secrets */
};

/* `objects` is a list, which is changed and kept. */
int pod_manifests_read(struct pod_manifests *manifests, json_t *objects,
                       const struct pod_choice *choice, struct error *err);

/* A mount that the lab has added to the pod, which is no part of what is tested. */
bool pod_is_labs_volume(const char *name);
