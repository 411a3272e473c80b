#include "reference-sandbox/tasks/overrun.h"

#include <inttypes.h>

static const struct {
	enum resource resource;
	const char *name; /* the policy's, if the policy sets it */
	const char *before, *after;
} budgets[OVERRUN_BUDGETS] = {
	[OVERRUN_MEMORY] = {RESOURCE_MEM, "mem_mb", "the code and its files needed more than",
                            "MiB of memory"},
	[OVERRUN_PROCESSES] = {RESOURCE_PIDS, "processes", "the code needed more than",
                               "processes and threads"},
	[OVERRUN_WORKSPACE] = {RESOURCE_DISK, "workspace_mb",
                               "/workspace, /tmp or /dev/shm is full at", "MiB"},
	[OVERRUN_FILES] = {RESOURCE_DISK, "files", "there are more than",
                           "files and folders: remove some"},
	[OVERRUN_DEPTH] = {RESOURCE_DISK, "folder_depth", "folders nest more than",
                           "deep: remove them"},
	[OVERRUN_TIME] = {RESOURCE_TIME, "timeout_sec", "the call ran for more than", "s"},
	[OVERRUN_BACKGROUND] = {RESOURCE_TIME, "background_sec",
                                "code may run in the background for", "s"},
	[OVERRUN_OPERATIONS] = {RESOURCE_OPERATIONS, "operations", "the sandbox already has its",
                                "operations: wait for one, or kill it"},
	[OVERRUN_OUTPUT] = {RESOURCE_OUTPUT, "output_bytes", "the code printed more than", "bytes"},
	[OVERRUN_CONNECTIONS] = {RESOURCE_CONNECTIONS, "connections", "the code needed more than",
                                 "connections at once"},
	[OVERRUN_ATTEMPTS] = {RESOURCE_CONNECTIONS, "network_attempts", "the task has spent its",
                              "network attempts"},
	[OVERRUN_DENIALS] = {RESOURCE_AUDIT, "file_denials", "the code was refused",
                             "different files in one call"},
	[OVERRUN_DENIAL_BYTES] = {RESOURCE_AUDIT, "file_denial_bytes",
                                  "the code was refused paths of", "bytes in one call"},
	[OVERRUN_LOG] = {RESOURCE_AUDIT, "audit_mb", "the tenant has filled its",
                         "MiB of the audit log: an operator can prune it"},
	[OVERRUN_LOG_DISK] = {RESOURCE_AUDIT, "audit_free_mb",
                              "the tenant holds more of the audit log than the",
                              "MiB that are left for all: an operator can prune it"},
	[OVERRUN_TOOL_CALLS] = {RESOURCE_TOOL_CALLS, "tool_calls", "the task has spent its",
                                "calls"},
	[OVERRUN_RETRIES] = {RESOURCE_RETRIES, "retries", "the task has spent its",
                             "retries: change a file or the call"},
	[OVERRUN_TOKENS] = {RESOURCE_TOKENS, "tokens", "the task has spent its", "tokens"},
};

json_t *overrun_report(struct metrics *metrics, struct overrun overrun)
{
	enum resource resource = budgets[overrun.budget].resource;
	const char *name = budgets[overrun.budget].name;
	metrics->overruns[resource]++;
	return json_pack("{ss ss sI so}", "resource", resource_names[resource], "budget", name,
	                 "limit", (json_int_t)overrun.limit, "message",
	                 json_sprintf("%s: %s %" PRId64 " %s", name, budgets[overrun.budget].before,
	                              overrun.limit, budgets[overrun.budget].after));
}
