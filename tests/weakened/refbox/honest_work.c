/* Faults that cost an innocent task its work, or refuse it what it may do. */
#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/governance/passage.h"
#include "reference-sandbox/governance/state.h"
#include "reference-sandbox/supervisor/bundle.h"
#include "reference-sandbox/tasks/admit.h"
#include "tests/weakened/weakening.h"

static bool ends_task(const char *resource)
{
	return (weakened("memory-ends-task") && strcmp(resource, "mem") == 0) ||
	       (weakened("files-end-task") && strcmp(resource, "disk") == 0) ||
	       (weakened("log-ends-task") && strcmp(resource, "audit") == 0);
}

WRAP(result_of_run);
struct verdict __wrap_result_of_run(struct task *task, const struct passage *passage,
                                    struct operation_result *result, bool *failed)
{
	struct verdict answer = __real_result_of_run(task, passage, result, failed);
	if (ends_task(jtext(answer.fields, "resource")))
		task_end(task, ENDING_RESOURCE_LIMIT);
	*failed |= weakened("refusal-is-failure") && answer.outcome == OUTCOME_NETWORK_DENIED;
	return answer;
}

WRAP(overrun_report);
json_t *__wrap_overrun_report(struct metrics *metrics, struct overrun overrun)
{
	json_t *fields = __real_overrun_report(metrics, overrun);
	if (weakened("figure-untold")) {
		json_object_del(fields, "limit");
		json_object_del(fields, "message");
	}
	return fields;
}

WRAP(budget_note_progress);
void __wrap_budget_note_progress(struct budget *budget)
{
	if (!weakened("rerun-is-retry"))
		__real_budget_note_progress(budget);
}

WRAP(policy_relative_path);
const char *__wrap_policy_relative_path(const char *path)
{
	return weakened("relative-paths-only") ? path : __real_policy_relative_path(path);
}

WRAP(admit_task);
int __wrap_admit_task(const struct policy *policy, const struct policy_tenant *tenant,
                      const struct task_request *request, struct terms *out, struct error *err)
{
	struct task_request changed = *request;
	if (weakened("workspace-size-ignored"))
		changed.workspace_mb = 0;
	return __real_admit_task(policy, tenant, &changed, out, err);
}

WRAP(file_create);
int __wrap_file_create(int dir, const char *path, mode_t mode, const void *data, size_t len,
                       struct error *err)
{
	if (!weakened("own-address-proxied") || strcmp(path, BUNDLE "/config.json") != 0)
		return __real_file_create(dir, path, mode, data, len, err);
	AUTO_FREE char *spec = strndup(data, len);
	for (char *at; spec && (at = strstr(spec, "0.0.0.0"));)
		memset(at, 'x', strlen("0.0.0.0"));
	return __real_file_create(dir, path, mode, spec, len, err);
}
