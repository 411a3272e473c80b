/* Finding the tasks that ran on a version, and what they exported, among committed events. */
#pragma once

#include "reference-sandbox/audit/audit.h"

/* The tasks whose create event has this value in this field. */
struct search {
	const char *field; /* "image", "image_digest", "runtime" or "runtime_digest" */
	const char *value;
};

struct search_page {
	int64_t after; /* 0 for the first page; becomes the place of the last entry */
	size_t limit;
	json_t *entries; /* an array, which gets the objects of docs/refbox/incidents.md, oldest
	                    first */
};

/* Each returns 1 if more follow, 0 if not, or a negative errno. */
int search_tasks(struct audit *audit, const struct search *search, struct search_page *page,
                 struct error *err);
int search_exports(struct audit *audit, const struct search *search, struct search_page *page,
                   struct error *err);

int search_count_tasks(struct audit *audit, const struct search *search, int64_t *out,
                       struct error *err);

/* Queues the withdrawal of those tasks' exports, and counts the ones that could still be fetched.
 */
int search_withdraw(struct audit *audit, const struct search *search, int64_t *out,
                    struct error *err);
