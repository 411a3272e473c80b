/* Counters since the daemon started. None has a label that a caller or a guest chose. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/buf.h"
#include "reference-sandbox/policy/policy.h"

enum resource {
	RESOURCE_NONE,
	RESOURCE_MEM,
	RESOURCE_PIDS,
	RESOURCE_DISK,
	RESOURCE_TIME,
	RESOURCE_OUTPUT,
	RESOURCE_CONNECTIONS,
	RESOURCE_TOOL_CALLS,
	RESOURCE_RETRIES,
	RESOURCE_TOKENS,
	RESOURCE_AUDIT,
	RESOURCE_OPERATIONS,
	RESOURCES,
};

/* Why a sandbox ended. */
enum ending {
	ENDING_NONE,
	ENDING_TERMINATED,
	ENDING_EXPIRED,
	ENDING_RESOURCE_LIMIT,
	ENDING_FAILURE,
	ENDING_SHUTDOWN,
	ENDING_KILLED,
	ENDING_REVOKED,
	ENDINGS,
};

/* Why a request was refused. */
enum denial {
	DENIAL_NONE,
	DENIAL_CREDENTIAL,
	DENIAL_POLICY,
	DENIAL_CAPACITY,
	DENIAL_UNAVAILABLE,
	DENIAL_ARGUMENTS,
	DENIAL_BUDGET,
	DENIAL_BREAKER,
	DENIAL_APPROVAL,
	DENIAL_KILLED,
	DENIALS,
};

enum proposal_status {
	PROPOSAL_PENDING,
	PROPOSAL_APPROVED,
	PROPOSAL_DENIED,
	PROPOSAL_USED,
	PROPOSAL_EXPIRED,
	PROPOSAL_REVOKED,
	PROPOSAL_STATUSES,
};

extern const char *const resource_names[RESOURCES];
extern const char *const ending_names[ENDINGS];
extern const char *const proposal_statuses[PROPOSAL_STATUSES];

#define METRICS_BUCKETS 8

struct histogram {
	uint64_t counts[METRICS_BUCKETS]; /* not cumulative; the last has no bound */
	int64_t sum_ms;
};

struct metrics {
	uint64_t endings[ENDINGS];
	uint64_t overruns[RESOURCES];
	uint64_t denials[DENIALS];
	uint64_t egress_allowed, egress_refused;
	uint64_t pool_hits, pool_misses, launch_failures;
	uint64_t audit_gaps;
	uint64_t tool_calls[TOOLS + 1];        /* that were let through; the last are execs */
	uint64_t proposals[PROPOSAL_STATUSES]; /* that have reached each status */
	uint64_t breakers_opened, kills, stalls;
	struct histogram lifetimes, execs;

	/* Set just before writing. */
	uint64_t sandboxes, pool_ready, pool_size, policy_version;
};

void metrics_observe(struct histogram *histogram, int64_t duration_ms);

/* Appends Prometheus's text format. */
void metrics_write(const struct metrics *metrics, struct buf *out);
