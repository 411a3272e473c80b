/* What a pod refers to, and the user's cluster has but the manifests may not. Pure. */
#pragma once

#include "common/jsonin.h"

#define POD_PAUSE_MAP "sandproof-pause" /* the ConfigMap with the program that holds a pod open */

/*
 * Adds the pod's account, runtime class and claims to `objects`, where they are missing. Each
 * Secret that it names is replaced by one with `secret` for every value, so that a witness knows
 * when one is read, and no real one can get into the evidence.
 */
void pod_stand_ins_add(json_t *objects, json_t *pod, const char *secret);

/* Whether a path of the node is that of a volume which stands in for the user's storage. */
bool pod_stand_ins_has_path(const char *path);
