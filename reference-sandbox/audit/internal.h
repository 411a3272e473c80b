/* Shared by the files that implement audit.h. */
#pragma once

#include "reference-sandbox/audit/audit.h"
#include "reference-sandbox/audit/store.h"
#include "reference-sandbox/policy/marks.h"

struct audit {
	struct store store;
	struct audit_chain daemon;
	struct marks marks;
	json_t *queue; /* of [query, arguments] */
	int folder;
	bool has_reserve;
	bool stuck;  /* the last commit failed */
	bool broken; /* an event was lost for want of memory: nothing may be acknowledged again */
};

/* Queues a statement for the next commit, and releases `args`. */
void audit_enqueue(struct audit *audit, enum store_query query, json_t *args);

/* Fills in the committed head of the chain `id`. */
int audit_load_chain(struct audit *audit, const char *id, struct audit_chain *out,
                     struct error *err);
