/* Starts and ends pods in the lab's cluster. `pod` is the object as the API server gave it. */
#pragma once

#include "harness/target/instance.h"

/* *pod is new. */
int pod_create(struct instance *instance, const json_t *template, json_t **pod, struct error *err);

/* Waits until it is ready, and replaces *pod with its latest state. An error gives kubelet's
 * reason. */
int pod_await_ready(struct instance *instance, json_t **pod, struct error *err);

/* Likewise, until a command can be run in that container, which is often a second sooner. */
int pod_await_container(struct instance *instance, json_t **pod, const char *container,
                        struct error *err);

/* Returns once its processes have ended. The node goes on tidying up for a few seconds. */
int pod_delete(struct instance *instance, const json_t *pod, struct error *err);

/* Waits for that. Whatever it leaves after this, it has left for good. */
void pod_await_tidy(struct instance *instance, const char *uid);

/* Where kubelet keeps a pod's volumes, by its uid. */
#define POD_FOLDER "/var/lib/kubelet/pods/%s"

/* The link to a container's log, by a glob for each of the pod, its namespace and the container. */
#define POD_LOG "/var/log/containers/%s_%s_%s-*.log"
