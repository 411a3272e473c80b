/* Blocking a version of an image or of the runtime, and revoking its tasks
 * (docs/refbox/incidents.md). */
#pragma once

#include "reference-sandbox/audit/search.h"
#include "reference-sandbox/tasks/tasks.h"

#define INCIDENT_MAX_BLOCKS 1024

struct incident {
	const char *subject; /* "image" or "runtime" */
	const char *value;   /* a name or a digest */
	const char *operator_name;
	const char *note; /* or NULL */
};

/* The tasks that an incident is about. */
struct search incidents_search(const struct incident *incident);

/* The fields of its event in the daemon's chain. */
json_t *incidents_event(const struct incident *incident);

/* The answer that lists blocks, which are given as by audit_holds(). */
json_t *incidents_describe_blocks(json_t *holds);

void incidents_block(struct tasks *tasks, const struct incident *incident, struct caller caller);
void incidents_unblock(struct tasks *tasks, const struct incident *incident, struct caller caller);
void incidents_revoke(struct tasks *tasks, const struct incident *incident, struct caller caller);
void incidents_list_blocks(struct tasks *tasks, struct caller caller);
