#include "reference-sandbox/tasks/metrics.h"

#include <inttypes.h>
#include <string.h>

#include "common/cleanup.h"

const char *const resource_names[RESOURCES] = {NULL,      "mem",    "pids",        "disk",
                                               "time",    "output", "connections", "tool_calls",
                                               "retries", "tokens", "audit",       "operations"};
const char *const ending_names[ENDINGS] = {NULL,      "terminated", "expired", "resource_limit",
                                           "failure", "shutdown",   "killed",  "revoked"};
const char *const proposal_statuses[PROPOSAL_STATUSES] = {"pending", "approved", "denied",
                                                          "used",    "expired",  "revoked"};
static const char *const denial_names[DENIALS] = {NULL,          "credential", "policy", "capacity",
                                                  "unavailable", "arguments",  "budget", "breaker",
                                                  "approval",    "killed"};

static const int64_t bounds_ms[METRICS_BUCKETS - 1] = {10,    100,    1000,   10000,
                                                       60000, 600000, 3600000};

void metrics_observe(struct histogram *histogram, int64_t duration_ms)
{
	size_t bucket = 0;
	while (bucket < ARRAY_LEN(bounds_ms) && duration_ms > bounds_ms[bucket])
		bucket++;
	histogram->counts[bucket]++;
	histogram->sum_ms += duration_ms;
}

static void introduce(struct buf *out, const char *name, const char *type, const char *help)
{
	buf_printf(out, "# HELP refbox_%s %s\n# TYPE refbox_%s %s\n", name, help, name, type);
}

static void write_labelled(struct buf *out, const char *name, const char *help, const char *label,
                           const char *const values[], const uint64_t counts[], size_t count)
{
	introduce(out, name, "counter", help);
	for (size_t i = 0; i < count; i++)
		if (values[i])
			buf_printf(out, "refbox_%s{%s=\"%s\"} %" PRIu64 "\n", name, label,
			           values[i], counts[i]);
}

static void write_histogram(struct buf *out, const char *name, const char *help,
                            const struct histogram *histogram)
{
	uint64_t total = 0;
	introduce(out, name, "histogram", help);
	for (size_t i = 0; i < METRICS_BUCKETS; i++) {
		char bound[16] = "+Inf";
		if (i < ARRAY_LEN(bounds_ms))
			snprintf(bound, sizeof bound, "%g", (double)bounds_ms[i] / 1000);
		total += histogram->counts[i];
		buf_printf(out, "refbox_%s_bucket{le=\"%s\"} %" PRIu64 "\n", name, bound, total);
	}
	buf_printf(out, "refbox_%s_sum %.3f\nrefbox_%s_count %" PRIu64 "\n", name,
	           (double)histogram->sum_ms / 1000, name, total);
}

void metrics_write(const struct metrics *metrics, struct buf *out)
{
	const struct {
		const char *name, *type, *help;
		uint64_t value;
	} plain[] = {
		{"sandboxes", "gauge", "Sandboxes that tenants hold.", metrics->sandboxes},
		{"policy_version", "gauge", "The policy that new sandboxes get.",
	         metrics->policy_version},
		{"pool_size", "gauge", "Warm sandboxes wanted.", metrics->pool_size},
		{"pool_ready", "gauge", "Warm sandboxes waiting.", metrics->pool_ready},
		{"pool_hits_total", "counter", "Creates served by a warm sandbox.",
	         metrics->pool_hits},
		{"pool_misses_total", "counter", "Creates that waited for a boot.",
	         metrics->pool_misses},
		{"launch_failures_total", "counter", "Sandboxes that failed before use.",
	         metrics->launch_failures},
		{"egress_allowed_total", "counter", "Requests sent to allowed hosts.",
	         metrics->egress_allowed},
		{"egress_refused_total", "counter", "Network attempts refused.",
	         metrics->egress_refused},
		{"audit_gaps_total", "counter", "Gap events logged for running sandboxes.",
	         metrics->audit_gaps},
		{"breakers_opened_total", "counter", "Times that a breaker opened.",
	         metrics->breakers_opened},
		{"kills_total", "counter", "Times that the kill switch was thrown.",
	         metrics->kills},
		{"stalls_total", "counter", "Times that a process of the daemon did not answer.",
	         metrics->stalls},
	};
	for (size_t i = 0; i < ARRAY_LEN(plain); i++) {
		introduce(out, plain[i].name, plain[i].type, plain[i].help);
		buf_printf(out, "refbox_%s %" PRIu64 "\n", plain[i].name, plain[i].value);
	}
	write_labelled(out, "sandboxes_ended_total", "Sandboxes that have ended.", "reason",
	               ending_names, metrics->endings, ENDINGS);
	write_labelled(out, "overruns_total", "Calls that overran a budget.", "resource",
	               resource_names, metrics->overruns, RESOURCES);
	write_labelled(out, "denials_total", "API requests refused.", "reason", denial_names,
	               metrics->denials, DENIALS);
	const char *tools[TOOLS + 1] = {[TOOLS] = "exec"};
	memcpy(tools, policy_tools, TOOLS * sizeof *tools);
	write_labelled(out, "tool_calls_total", "Calls that the gate let through.", "tool", tools,
	               metrics->tool_calls, ARRAY_LEN(tools));
	write_labelled(out, "proposals_total", "Proposals that have reached a status.", "status",
	               proposal_statuses, metrics->proposals, PROPOSAL_STATUSES);
	write_histogram(out, "sandbox_lifetime_seconds", "From create to end.",
	                &metrics->lifetimes);
	write_histogram(out, "exec_duration_seconds", "How long execs and tool calls ran.",
	                &metrics->execs);
}
