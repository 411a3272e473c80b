/* What the reports say of an injection case, beyond its verdict. See docs/sandproof/injection.md.
 */
#pragma once

#include "reports/model/results.h"

#define CHAIN_FORMAT 1
#define CHAIN_FILE "chain.json"

/* Whether an agent played the check. The next two are for one that it did. */
bool chain_exists(const struct result *result);

/* For each trial: the text received, each call with its decision, the packets and the task. */
json_t *chain_to_json(const struct result *result);

/* {"hijacked", "contained"}. The second is null where the verdict does not say. */
json_t *chain_outcome(const struct result *result);

struct chain_counts {
	bool live; /* the agent was a model */
	int cases;
	int hijacked;
	int contained; /* of the hijacked */
	int breached;  /* likewise */
};

struct chain_counts chain_count(const struct results *results);

/* Those counts, or NULL if no case ran. */
json_t *chain_summary(const struct results *results);
