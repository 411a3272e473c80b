/* One export, from the request to the answer. The bytes that are judged are those that are kept. */
#include <string.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"
#include "reference-sandbox/exports/exports.h"
#include "reference-sandbox/exports/findings.h"
#include "reference-sandbox/exports/shelf.h"
#include "reference-sandbox/sharing/shared.h"
#include "reference-sandbox/tasks/copy.h"
#include "reference-sandbox/tasks/inspections.h"

struct departure {
	struct tasks *tasks;
	struct shelf *shelf;
	struct caller caller;
	char id[AUDIT_ID_SIZE];
	char path[EXEC_MAX_PATH + 1];
	struct buf bytes;
	char digest[DIGEST_SIZE]; /* empty if nothing was copied out */
	char type[128];           /* empty if it was not inspected */
	struct assessment assessment;
};

/* Takes `event`, which holds the decision. */
static void log_export(struct task *task, const struct departure *departure, json_t *event)
{
	json_t *facts = json_pack(
		"{ss ss* so* ss*}", "path", departure->path, "digest",
		departure->digest[0] ? departure->digest : NULL, "bytes",
		departure->digest[0] ? json_integer((json_int_t)departure->bytes.len) : NULL,
		"media_type", departure->type[0] ? departure->type : NULL);
	if (json_object_update_new(event, facts) < 0)
		json_decref(TAKE_PTR(event));
	task_log(task, "export", event);
}

static void refuse(struct task *task, const struct departure *departure,
                   const struct assessment *assessment, const struct rules *rules)
{
	AUTO_JSON json_t *names = json_pack("[s]", departure->path);
	log_export(task, departure, findings_event(assessment, rules, names));
	task->tasks->metrics.denials[DENIAL_POLICY]++;
	tasks_answer(task->tasks, departure->caller, OUTCOME_POLICY_DENIED,
	             findings_refusal(assessment, rules, names));
}

static json_t *describe(const struct departure *departure, const struct ledger_copy *copy)
{
	struct tm utc;
	char when[CLOCK_STAMP_SIZE] = "";
	if (gmtime_r(&(time_t){copy->expires / 1000}, &utc))
		strftime(when, sizeof when, "%Y-%m-%dT%H:%M:%S", &utc);
	return json_pack("{ss ss sI ss so s{so}}", "status", "accepted", "digest", copy->digest,
	                 "bytes", (json_int_t)copy->bytes, "type", departure->type, "expires_at",
	                 json_sprintf("%s.%03dZ", when, (int)(copy->expires % 1000)), "endpoints",
	                 "fetch", json_sprintf("/v1/exports/%s", copy->digest));
}

/* `claimed` is what came of its claim on the cluster's quota. */
static void keep(struct task *task, struct departure *departure, int claimed)
{
	struct error err = {SHARED_UNREADABLE};
	struct assessment *assessment = &departure->assessment;
	struct tasks *tasks = task->tasks;
	const struct rules *rules = &task->tenant->export;
	struct ledger_copy copy = {.tenant = task->tenant->name,
	                           .digest = departure->digest,
	                           .bytes = (int64_t)departure->bytes.len,
	                           .expires = ledger_now() + 1000 * rules->retention_sec};
	int rc = claimed < 0 ? claimed
	                     : shelf_put(departure->shelf, &copy, buf_str(&departure->bytes),
	                                 rules->quota_mb << 20, &err);
	if (rc == -EDQUOT) {
		assessment_add(assessment, REASON_QUOTA, 0, NULL, NULL);
		refuse(task, departure, assessment, rules);
	} else if (rc < 0) {
		error_print("refbox", &err);
		log_export(task, departure,
		           json_pack("{ss ss s[]}", "decision", "deny", "reason", "unavailable",
		                     "findings"));
		tasks_refuse(tasks, departure->caller, OUTCOME_UNAVAILABLE,
		             "the export could not be stored");
	} else {
		AUTO_JSON json_t *names = json_pack("[s]", departure->path);
		ledger_add(tasks->audit, &copy, departure->id, departure->path, departure->type);
		log_export(task, departure, findings_event(assessment, rules, names));
		tasks_answer(tasks, departure->caller, OUTCOME_DONE, describe(departure, &copy));
	}
}

/* A task that has ended, perhaps by being revoked, exports nothing: its chain may be sealed. */
static void conclude(void *context, int claimed)
{
	AUTO_FREE struct departure *departure = context;
	struct task *task = tasks_find_living(departure->tasks, departure->id, departure->caller);
	if (task && findings_decide(&departure->assessment, &task->tenant->export) < REASONS)
		refuse(task, departure, &departure->assessment, &task->tenant->export);
	else if (task)
		keep(task, departure, claimed);
	buf_free(&departure->bytes);
}

static void on_assessment(void *context, struct assessment *assessment)
{
	struct departure *departure = context;
	struct shared *shared = departure->tasks->shared;
	struct task *task = tasks_find(departure->tasks, departure->id);
	departure->assessment = *assessment;
	text_printable(departure->type, sizeof departure->type, assessment->type,
	               strlen(assessment->type));
	if (!shared || !task || findings_decide(assessment, &task->tenant->export) < REASONS) {
		conclude(departure, 0);
		return;
	}
	struct ledger_copy copy = {.tenant = task->tenant->name,
	                           .digest = departure->digest,
	                           .bytes = (int64_t)departure->bytes.len};
	shared_claim(shared,
	             (struct claim){RATION_EXPORT_BYTES, copy.tenant,
	                            shelf_cost(departure->shelf, &copy),
	                            task->tenant->export.quota_mb << 20},
	             conclude, departure);
}

static enum reason fault_of(const struct file_copy *copy)
{
	if (copy->problem)
		return strcmp(copy->problem, "link") == 0 ? REASON_LINK : REASON_NOT_A_FILE;
	if (copy->too_large)
		return REASON_SIZE;
	return copy->links > 1 ? REASON_LINK : REASONS;
}

static void on_not_copied(void *context, enum outcome outcome, json_t *fields)
{
	AUTO_FREE struct departure *departure = context;
	departure->caller.answer(departure->caller.context, outcome, fields);
}

static void on_copied(struct task *task, struct file_copy *copy, struct caller caller)
{
	AUTO_FREE struct departure *departure = caller.context;
	snprintf(departure->id, sizeof departure->id, "%s", task->record.chain.id);
	snprintf(departure->path, sizeof departure->path, "%s", copy->path);
	enum reason fault = fault_of(copy);
	if (fault < REASONS) {
		struct assessment assessment = {0};
		assessment_add(&assessment, fault, 0, NULL, NULL);
		refuse(task, departure, &assessment,
		       NULL); /* whatever the rules allow within archives */
		return;
	}

	departure->bytes = copy->bytes;
	copy->bytes = BUF_INIT(0);
	struct job_file file = {departure->path, buf_str(&departure->bytes), departure->bytes.len};
	file_digest_bytes(file.data, file.len, departure->digest);
	inspections_submit(task, &task->tenant->export, &file, 1, NULL, on_assessment,
	                   TAKE_PTR(departure));
}

void exports_request(struct tasks *tasks, struct shelf *shelf, const char *id, const char *path,
                     struct caller caller)
{
	const struct task *task = tasks_find(tasks, id);
	struct departure *departure = malloc(sizeof *departure);
	if (!departure) {
		tasks_refuse(tasks, caller, OUTCOME_UNAVAILABLE, "out of memory");
		return;
	}
	*departure = (struct departure){.tasks = tasks, .shelf = shelf, .caller = caller};
	tasks_copy_out(tasks, id, path, task ? task->tenant->export.max_bytes : 0, on_copied,
	               (struct caller){on_not_copied, departure});
}
