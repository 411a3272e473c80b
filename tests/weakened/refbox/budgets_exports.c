/* Faults in how files are inspected, kept and served. */
#include <string.h>

#include "common/text.h"
#include "reference-sandbox/api/http.h"
#include "reference-sandbox/audit/ledger.h"
#include "reference-sandbox/exports/findings.h"
#include "reference-sandbox/inspect/paths.h"
#include "reference-sandbox/tasks/copy.h"
#include "reference-sandbox/tasks/inspections.h"
#include "tests/weakened/weakening.h"

static bool is_overlooked(enum reason reason, const struct finding *finding)
{
	if (weakened("types-unchecked"))
		return reason == REASON_TYPE || reason == REASON_TYPE_MISMATCH;
	if (weakened("active-content-passes"))
		return reason == REASON_ACTIVE_CONTENT;
	if (weakened("secrets-unsearched"))
		return reason == REASON_CREDENTIAL || reason == REASON_SENSITIVE_DATA;
	if (weakened("archives-unopened"))
		return *finding->member || reason == REASON_ARCHIVE_LIMIT ||
		       reason == REASON_OPAQUE;
	return weakened("export-size-ignored") && reason == REASON_SIZE;
}

WRAP(findings_decide);
enum reason __wrap_findings_decide(const struct assessment *assessment, const struct rules *rules)
{
	struct assessment seen = *assessment;
	for (enum reason reason = 0; reason < REASONS; reason++)
		if (is_overlooked(reason, &seen.findings[reason]))
			seen.findings[reason].found = false;
	return __real_findings_decide(&seen, rules);
}

WRAP(tasks_copy_out);
void __wrap_tasks_copy_out(struct tasks *tasks, const char *id, const char *path, size_t max_bytes,
                           copy_sink *sink, struct caller caller)
{
	__real_tasks_copy_out(tasks, id, path,
	                      weakened("export-size-ignored") ? RULES_MAX_BYTES : max_bytes, sink,
	                      caller);
}

/* The last file to be inspected is taken to be unchanged while its name and size are. */
WRAP(inspections_submit);
void __wrap_inspections_submit(struct task *task, const struct rules *rules,
                               const struct job_file *files, size_t count,
                               const struct spool *spool, inspection_done *done, void *context)
{
	static char last[2 * EXEC_MAX_PATH];
	char file[sizeof last];
	snprintf(file, sizeof file, "%s %s %zu", task->record.chain.id, files->name, files->len);
	bool known = rules->direction == DIRECTION_EXPORT && strcmp(file, last) == 0;
	memcpy(last, file, sizeof last);
	if (weakened("checked-once") && known)
		done(context, &(struct assessment){.type = "text/plain"});
	else
		__real_inspections_submit(task, rules, files, count, spool, done, context);
}

WRAP(ledger_find);
int __wrap_ledger_find(struct audit *audit, struct ledger_copy *copy, struct error *err)
{
	if (weakened("exports-shared"))
		copy->tenant = "a"; /* the preset's first, who makes them */
	return __real_ledger_find(audit, copy, err);
}

WRAP(http_reply);
void __wrap_http_reply(struct http_request *request, int status, const char *headers,
                       const char *type, const char *body, size_t len)
{
	bool inline_page =
		weakened("served-inline") && text_starts_with(request->path, "/v1/exports/");
	__real_http_reply(request, status, inline_page ? NULL : headers,
	                  inline_page ? "text/html" : type, body, len);
}

WRAP(task_log);
void __wrap_task_log(struct task *task, const char *type, json_t *fields)
{
	if (weakened("refused-export-unlogged") && strcmp(type, "export") == 0 &&
	    json_object_get(fields, "reason"))
		json_decref(fields);
	else
		__real_task_log(task, type, fields);
}

WRAP(paths_add_link);
enum link_reach __wrap_paths_add_link(json_t *links, const char *name, const char *target)
{
	AUTO_JSON json_t *forgotten = json_object();
	return __real_paths_add_link(weakened("links-forgotten") ? forgotten : links, name, target);
}
