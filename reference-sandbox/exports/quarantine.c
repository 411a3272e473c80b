#include "reference-sandbox/exports/quarantine.h"

#include "common/cleanup.h"
#include "reference-sandbox/exports/findings.h"
#include "reference-sandbox/tasks/inspections.h"

/* With the last two, the file could not be searched to its end. */
#define NEVER_LEAVES                                                          \
	(1U << REASON_CREDENTIAL | 1U << REASON_PATTERN | 1U << REASON_SIZE | \
	 1U << REASON_ARCHIVE_LIMIT | 1U << REASON_INSPECTION_FAILED)

struct quarantine {
	struct tasks *tasks;
	char id[AUDIT_ID_SIZE];
	uint32_t operation;
	struct rules rules; /* which point into the task's policy */
	bool has_fault;     /* that refuses whatever the rules allow within archives */
	json_t *names;
	quarantine_done *done;
};

static void on_assessment(void *context, struct assessment *assessment)
{
	AUTO_FREE struct quarantine *quarantine = context;
	AUTO_JSON json_t *names = quarantine->names;
	struct task *task = tasks_find(quarantine->tasks, quarantine->id);
	struct operation *operation = task ? operation_find(task, quarantine->operation) : NULL;
	const struct rules *rules = quarantine->has_fault ? NULL : &quarantine->rules;
	if (!operation)
		return;
	bool refuses = findings_decide(assessment, rules) < REASONS;
	bool enters = quarantine->rules.direction == DIRECTION_INPUT;
	if (refuses || (enters && findings_decide(assessment, NULL) < REASONS)) {
		json_t *event = findings_event(assessment, rules, names);
		json_object_set_new(event, "exec", json_integer(operation->number));
		task_log(task, enters ? "input" : "output", event);
	}

	/* No refusal means "go on", so a task whose refusal cannot be put into words is ended. */
	json_t *refusal = refuses ? findings_refusal(assessment, rules, names) : NULL;
	if (refuses && !refusal)
		task_end(task, ENDING_FAILURE);
	else if (refuses || !task->box->stopping)
		quarantine->done(operation, refusal);
}

/* Takes over `names`. For want of memory it ends the task, and returns NULL. */
static struct quarantine *begin(struct operation *operation, const struct rules *rules,
                                json_t *names, quarantine_done *done)
{
	struct task *task = operation->task;
	struct quarantine *quarantine = names ? malloc(sizeof *quarantine) : NULL;
	if (!quarantine) {
		json_decref(names);
		task_end(task, ENDING_FAILURE);
		return NULL;
	}
	*quarantine = (struct quarantine){.tasks = task->tasks,
	                                  .operation = operation->number,
	                                  .rules = *rules,
	                                  .names = names,
	                                  .done = done};
	snprintf(quarantine->id, sizeof quarantine->id, "%s", task->record.chain.id);
	return quarantine;
}

void quarantine_inputs(struct operation *operation, const struct exec_request *request,
                       quarantine_done *done)
{
	struct job_file files[EXEC_MAX_FILES];
	const struct rules *rules = &operation->task->tenant->inputs;
	json_t *names = json_array();
	for (size_t i = 0; i < request->file_count; i++) {
		const struct exec_file *file = &request->files[i];
		files[i] =
			(struct job_file){file->path, buf_str(&file->content), file->content.len};
		if (json_array_append_new(names, json_string(file->path)) < 0)
			json_decref(TAKE_PTR(names));
	}
	struct quarantine *quarantine = begin(operation, rules, names, done);
	if (quarantine)
		inspections_submit(operation->task, rules, files, request->file_count, NULL,
		                   on_assessment, quarantine);
}

static void inspect_spool(struct operation *operation, const struct rules *rules, const char *name,
                          const struct spool *spool, enum reason fault, quarantine_done *done)
{
	struct assessment assessment = {0};
	struct quarantine *quarantine = begin(operation, rules, json_pack("[s]", name), done);
	if (quarantine && fault == REASONS) {
		struct job_file file = {.name = name, .len = spool->len};
		inspections_submit(operation->task, rules, &file, 1, spool, on_assessment,
		                   quarantine);
	} else if (quarantine) {
		quarantine->has_fault = true;
		assessment_add(&assessment, fault, 0, NULL, NULL);
		on_assessment(quarantine, &assessment);
	}
}

/* The default of max_bytes is that of a JSON body. One that the tenant has set holds for all. */
uint64_t quarantine_upload_limit(const struct task *task)
{
	const struct rules *rules = &task->tenant->inputs;
	return json_object_get(rules->source, "max_bytes") ? (uint64_t)rules->max_bytes
	                                                   : UINT64_MAX;
}

void quarantine_upload(struct operation *operation, const char *name, const struct spool *spool,
                       quarantine_done *done)
{
	bool is_too_large = spool->len > quarantine_upload_limit(operation->task);
	inspect_spool(operation, &operation->task->tenant->inputs, name, spool,
	              is_too_large ? REASON_SIZE : REASONS, done);
}

void quarantine_output(struct operation *operation, const char *name, const struct spool *spool,
                       enum reason fault, quarantine_done *done)
{
	struct rules rules = operation->task->tenant->export;
	if (!rules.every_file)
		rules.noted = ~NEVER_LEAVES;
	inspect_spool(operation, &rules, name, spool, fault, done);
}
