#include "reference-sandbox/incidents/incidents.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/audit/holds.h"
#include "reference-sandbox/tasks/internal.h"
#include "reference-sandbox/tasks/pool.h"

struct search incidents_search(const struct incident *incident)
{
	if (!text_starts_with(incident->value, "sha256:"))
		return (struct search){incident->subject, incident->value};
	bool of_image = strcmp(incident->subject, "image") == 0;
	return (struct search){of_image ? "image_digest" : "runtime_digest", incident->value};
}

json_t *incidents_event(const struct incident *incident)
{
	return json_pack("{ss ss ss*}", incident->subject, incident->value, "operator",
	                 incident->operator_name, "note", incident->note);
}

static void record(struct tasks *tasks, const char *type, const struct incident *incident)
{
	audit_append(tasks->audit, audit_daemon_chain(tasks->audit), type,
	             incidents_event(incident));
}

/* The block is in force from here on, even if the log cannot be written just now. */
void incidents_block(struct tasks *tasks, const struct incident *incident, struct caller caller)
{
	struct error err;
	char key[BARS_KEY_SIZE];
	int64_t count;
	struct search search = incidents_search(incident);
	bars_key(incident->subject, incident->value, key);
	if (!json_object_get(tasks->bars.blocks, key) &&
	    json_object_size(tasks->bars.blocks) >= INCIDENT_MAX_BLOCKS) {
		tasks_refuse(tasks, caller, OUTCOME_BAD_REQUEST,
		             "there are too many blocks: lift one");
		return;
	}
	if (json_object_set_new(tasks->bars.blocks, key, json_true()) < 0) {
		tasks_refuse(tasks, caller, OUTCOME_UNAVAILABLE, "out of memory");
		return;
	}
	audit_hold(tasks->audit, BARS_BLOCK, key, incident->note);
	record(tasks, "block", incident);
	if (!tasks->draining)
		pool_reset(tasks->pool, tasks->policy);
	if (tasks_commit(tasks) < 0 || search_count_tasks(tasks->audit, &search, &count, &err) < 0)
		tasks_refuse(tasks, caller, OUTCOME_UNAVAILABLE, "the audit log cannot be used");
	else
		tasks_answer(tasks, caller, OUTCOME_DONE,
		             json_pack("{ss sI}", "status", "blocked", "tasks", (json_int_t)count));
}

void incidents_unblock(struct tasks *tasks, const struct incident *incident, struct caller caller)
{
	char key[BARS_KEY_SIZE];
	if (json_object_del(tasks->bars.blocks, bars_key(incident->subject, incident->value, key)) <
	    0) {
		tasks_refuse(tasks, caller, OUTCOME_NOT_FOUND, "there is no such block");
		return;
	}
	audit_release(tasks->audit, BARS_BLOCK, key);
	record(tasks, "unblock", incident);
	tasks_answer(tasks, caller, OUTCOME_DONE, json_pack("{ss}", "status", "unblocked"));
}

static bool ran_on(struct task *task, void *context)
{
	const struct search *search = context;
	const struct provenance *from = &task->box->provenance;
	const char *const fields[][2] = {
		{"image", task_requested(task, "image")},
		{"image_digest", from->image_digest},
		{"runtime", from->runtime},
		{"runtime_digest", from->runtime_digest},
	};
	for (size_t i = 0; task->open && i < ARRAY_LEN(fields); i++)
		if (strcmp(fields[i][0], search->field) == 0)
			return strcmp(fields[i][1], search->value) == 0;
	return false;
}

/* Whatever fails in the log, the tasks end: a failed commit ends every one. */
void incidents_revoke(struct tasks *tasks, const struct incident *incident, struct caller caller)
{
	struct error err;
	int64_t withdrawn;
	struct search search = incidents_search(incident);
	record(tasks, "revoke", incident);
	int rc = search_withdraw(tasks->audit, &search, &withdrawn, &err);
	if (rc < 0)
		error_print("refbox", &err);
	tasks_end_where(tasks, ran_on, &search, ENDING_REVOKED, "revoked",
	                rc < 0 ? NULL : json_pack("{sI}", "withdrawn", (json_int_t)withdrawn),
	                caller);
	tasks_commit(tasks);
}

json_t *incidents_describe_blocks(json_t *holds)
{
	const char *key;
	json_t *hold;
	AUTO_JSON json_t *blocks = json_array();
	json_object_foreach (holds, key, hold) {
		const char *value = strchrnul(key, '=');
		json_t *block = json_pack("{s%s sO sO}", key, (size_t)(value - key),
		                          value + !!*value, "note", json_object_get(hold, "note"),
		                          "blocked_at", json_object_get(hold, "since"));
		if (json_array_append_new(blocks, block) < 0)
			return NULL;
	}
	return json_pack("{sO}", "blocks", blocks);
}

void incidents_list_blocks(struct tasks *tasks, struct caller caller)
{
	struct error err;
	AUTO_JSON json_t *holds = json_object();
	if (tasks_commit(tasks) < 0 || audit_holds(tasks->audit, BARS_BLOCK, holds, &err) < 0)
		tasks_refuse(tasks, caller, OUTCOME_UNAVAILABLE, "the audit log cannot be used");
	else
		tasks_answer(tasks, caller, OUTCOME_DONE, incidents_describe_blocks(holds));
}
