/* Speaks to the cluster that start-cluster runs in the lab, as its administrator. */
#pragma once

#include "harness/target/instance.h"

#define POD_STATE "/run/kubernetes"
#define POD_KUBECTL POD_STATE "/kubectl"
#define POD_INPUT "--filename=" POD_STATE "/input.json"

/*
 * Runs a command of the decoy host, which must succeed. `words` is released. If there is an
 * `input`, kubectl finds it by POD_INPUT. What it prints is added to `printed`, unless that is
 * NULL.
 */
int pod_run(struct instance *instance, json_t *words, const json_t *input, struct buf *printed,
            struct error *err);

/* Each takes a path of the API. *answer is new, and `answer` may be NULL. */
PRINTF_LIKE(4)
int pod_get(struct instance *instance, json_t **answer, struct error *err, const char *path, ...);
PRINTF_LIKE(5)
int pod_post(struct instance *instance, const json_t *object, json_t **answer, struct error *err,
             const char *path, ...);

/* Lets the lab's servers and witnesses work for that long. */
void pod_pause(struct instance *instance, int64_t ms);
