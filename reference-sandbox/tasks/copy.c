#include "reference-sandbox/tasks/copy.h"

#include "common/cleanup.h"
#include "reference-sandbox/tasks/operation.h"

#define COPY_TIMEOUT_SEC 60

struct copying {
	char path[EXEC_MAX_PATH + 1];
	size_t max_bytes;
	copy_sink *sink;
	struct caller caller;
};

static void on_copied(struct operation *operation)
{
	AUTO_FREE struct copying *copying = operation->context;
	struct task *task = operation->task;
	struct operation_result *result = &operation->result;
	AUTO_JSON json_t *fields = TAKE_PTR(result->fields);
	if (task->box->stopping) {
		operation_close(operation);
		tasks_refuse(task->tasks, copying->caller, OUTCOME_GONE, "the sandbox has ended");
		return;
	}
	size_t len = result->output[0].len;
	struct file_copy copy = {
		.path = copying->path,
		.too_large = result->cut || result->report.file_size > copying->max_bytes,
		.links = result->report.file_links,
		.bytes = result->output[0],
	};
	result->output[0] = BUF_INIT(0);
	if (result->outcome == OUTCOME_FILE_ERROR)
		copy.problem = json_string_value(json_object_get(fields, "reason"));
	if (!copy.problem && (result->outcome != OUTCOME_DONE ||
	                      (!copy.too_large && len != result->report.file_size)))
		copy.problem = "io";
	operation_close(operation);
	copying->sink(task, &copy, copying->caller);
	buf_free(&copy.bytes);
}

void tasks_copy_out(struct tasks *tasks, const char *id, const char *path, size_t max_bytes,
                    copy_sink *sink, struct caller caller)
{
	static const struct operation_owner owner = {.ended = on_copied, .abandoned = on_copied};
	AUTO_FREE struct copying *copying = malloc(sizeof *copying);
	if (!copying) {
		tasks_refuse(tasks, caller, OUTCOME_UNAVAILABLE, "out of memory");
		return;
	}
	*copying = (struct copying){.max_bytes = max_bytes, .sink = sink, .caller = caller};
	snprintf(copying->path, sizeof copying->path, "%s", path);
	struct operation *operation =
		operation_open(tasks, id, OPERATION_UNNUMBERED, &owner, NULL, caller);
	if (!operation)
		return;
	operation->context = TAKE_PTR(copying);
	struct exec_request request = {
		.act = WIRE_READ, .code = "", .path = path, .range.len = max_bytes};

	/* A task that gives its code a second must still be able to hand over a large file. */
	operation_start(
		operation, &request,
		(struct operation_terms){.timeout_sec = COPY_TIMEOUT_SEC, .room = max_bytes});
}
