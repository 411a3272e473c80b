/* What a call's caller and the audit log are told of its end. */
#include <string.h>

#include "common/cleanup.h"
#include "reference-sandbox/governance/data.h"
#include "reference-sandbox/governance/fetch.h"
#include "reference-sandbox/governance/passage.h"

#define HTTP_FIRST_FAILURE 400

static const char *const messages[OUTCOMES] = {
	[OUTCOME_NETWORK_DENIED] = "the policy does not allow what was asked of the network",
	[OUTCOME_GONE] = "the sandbox ended during this call",
	[OUTCOME_FILE_ERROR] = "the path cannot be used",
	[OUTCOME_CANCELLED] = "the call was cancelled",
	[OUTCOME_NOT_FOUND] = "the context has ended",
	[OUTCOME_FETCH_FAILED] = "the host could not be reached, or its reply not understood",
};

size_t result_room(const struct task *task, const struct action *action)
{
	enum wire_act act = action->request.act;
	size_t room = task->tenant->budgets.output_bytes;
	return act == WIRE_LIST    ? DATA_MAX_LISTING
	       : act == WIRE_FETCH ? room + FETCH_OVERHEAD
	                           : room;
}

/* Takes over `fields`, `origin` and `data`. Only `data` may be NULL. */
static json_t *envelop(const struct passage *passage, const char *status, json_t *fields,
                       json_t *origin, json_t *data)
{
	AUTO_JSON json_t *result = json_pack("{ss ss* ss sb so so*}", "status", status, "tool",
	                                     passage->name, "evidence_id", passage->evidence_id,
	                                     "untrusted", true, "origin", origin, "data", data);
	return json_object_update_new(result, fields) < 0 ? NULL : TAKE_PTR(result);
}

struct verdict result_of_refusal(const struct passage *passage, struct verdict verdict)
{
	if (!passage->action.is_exec)
		verdict.fields = envelop(passage, "denied", verdict.fields,
		                         json_pack("{ss}", "source", "gate"), NULL);
	return verdict;
}

static bool has_exit_code(const struct action *action, const struct operation_result *result)
{
	return wire_runs_code(action->request.act) && result->done && !result->report.error;
}

static json_t *describe_output(const struct action *action, const struct operation_result *result)
{
	const struct buf *output = result->output;
	const struct exec_request *request = &action->request;
	size_t dropped = result->bytes[0] - output[0].len + result->bytes[1] - output[1].len;
	bool shows_denial = request->act != WIRE_EXEC && *result->denied_host;
	AUTO_JSON json_t *data = json_pack(
		"{so so sI so* so* ss*}", "stdout", data_text(buf_str(&output[0]), output[0].len),
		"stderr", data_text(buf_str(&output[1]), output[1].len), "duration_ms",
		(json_int_t)result->duration_ms, "exit_code",
		has_exit_code(action, result) ? json_integer(result->report.exit_code) : NULL,
		"dropped_bytes",
		action->background && dropped ? json_integer((json_int_t)dropped) : NULL,
		"denied_host", shows_denial ? result->denied_host : NULL);
	if (request->act != WIRE_STATEMENT)
		return TAKE_PTR(data);
	json_t *context = json_pack("{sI sb}", "context", (json_int_t)request->context,
	                            "context_ended", result->report.lost_context != 0);
	return (json_object_update_new(data, context) |
	        data_add_results(data, &output[STREAM_RESULTS])) < 0
	               ? NULL
	               : TAKE_PTR(data);
}

static json_t *describe_spool(const struct spool *spool)
{
	char digest[DIGEST_SIZE];
	return json_pack("{sI ss}", "size", (json_int_t)spool->len, "digest",
	                 spool_digest(spool, digest));
}

/* For an act that the agent carried out to its end. */
static json_t *describe_findings(const struct task *task, const struct passage *passage,
                                 const struct operation_result *result)
{
	const struct action *action = &passage->action;
	const struct exec_request *request = &action->request;
	const struct buf *bytes = &result->output[0];
	size_t room = task->tenant->budgets.output_bytes;
	struct rights rights = passage_rights(task);
	if (action->transfer)
		return describe_spool(passage->spool);
	if (action->is_input)
		return json_pack("{sI}", "size", (json_int_t)action->text.len);
	switch (request->act) {
	case WIRE_READ:
		return data_file(bytes, action->wanted.offset, result->report.file_size);
	case WIRE_LIST:
		return (action->in_detail ? data_listing_in_detail : data_listing)(
			bytes, result->cut, request->path, &rights, room);
	case WIRE_STAT:
		return data_entry(bytes);
	case WIRE_FETCH:
		return *result->net_error ? NULL
		                          : fetch_read_reply(action, bytes, result->cut, room);
	case WIRE_STAGE:
		return json_pack("{sI}", "size", (json_int_t)request->files[0].content.len);
	default:
		return json_object();
	}
}

static void fail_tool(const struct action *action, struct operation_result *result)
{
	bool is_fetch = action->request.act == WIRE_FETCH;
	const char *reason = !is_fetch ? "io" : *result->net_error ? result->net_error : "reply";
	result->outcome = is_fetch ? OUTCOME_FETCH_FAILED : OUTCOME_FILE_ERROR;
	json_object_set_new(result->fields, "reason", json_string(reason));
}

static void fail_to_start(const struct passage *passage, struct operation_result *result)
{
	const struct wire_done *report = &result->report;
	const char *cause = strerror((int)report->error);
	result->outcome = passage->has_files       ? OUTCOME_BAD_REQUEST
	                  : report->error == ESRCH ? OUTCOME_NOT_FOUND
	                                           : OUTCOME_UNAVAILABLE;
	json_object_del(result->fields, "reason");
	json_object_set_new(result->fields, "message",
	                    passage->has_files
	                            ? json_sprintf("files[%u]: cannot be written: %s",
	                                           report->stage_index, cause)
	                            : json_sprintf("the code cannot be started: %s", cause));
}

static void log_end(struct task *task, const struct passage *passage,
                    const struct operation_result *result)
{
	const struct action *action = &passage->action;
	const char *error = outcome_errors[result->outcome];
	json_t *event = json_pack(
		"{sI ss sI sI sI sI sI so*}", "exec", (json_int_t)passage->operation->number,
		"outcome", error ? error : "ok", "stdout_bytes", (json_int_t)result->bytes[0],
		"stderr_bytes", (json_int_t)result->bytes[1], "duration_ms",
		(json_int_t)result->duration_ms, "cpu_ms", (json_int_t)result->cpu_ms, "peak_bytes",
		(json_int_t)task->box->usage.peak_bytes, "exit_code",
		has_exit_code(action, result) ? json_integer(result->report.exit_code) : NULL);
	json_object_update_new(event, json_deep_copy(result->fields));
	if (!error && action->transfer == TRANSFER_OUT)
		json_object_update_new(event, describe_spool(passage->spool));
	if (result->outcome == OUTCOME_RESOURCE_LIMIT || result->outcome == OUTCOME_POLICY_DENIED)
		json_object_del(event, "message");
	json_object_del(event, "findings"); /* they have an event of their own */
	task_log(task, "exec_end", event);
}

/* Code that exits 0 has dealt with whatever it was refused. To ask whether a file is there is
 * sound. */
static bool has_failed(const struct action *action, const struct operation_result *result,
                       const json_t *data)
{
	if (has_exit_code(action, result))
		return result->report.exit_code != 0;
	if ((action->request.act == WIRE_STAT && result->report.error == ENOENT) ||
	    (action->request.act == WIRE_MAKE_FOLDER && result->report.error == EEXIST))
		return false;
	return result->outcome != OUTCOME_DONE ||
	       json_integer_value(json_object_get(data, "status")) >= HTTP_FIRST_FAILURE;
}

struct verdict result_of_run(struct task *task, const struct passage *passage,
                             struct operation_result *result, bool *failed)
{
	const struct action *action = &passage->action;
	bool runs_code = wire_runs_code(action->request.act) && !action->is_input;
	AUTO_JSON json_t *data = runs_code ? describe_output(action, result) : NULL;
	if (runs_code && result->outcome == OUTCOME_FILE_ERROR)
		fail_to_start(passage, result);
	if (!runs_code && result->outcome == OUTCOME_DONE &&
	    !(data = describe_findings(task, passage, result)))
		fail_tool(action, result);
	log_end(task, passage, result);

	enum outcome outcome = result->outcome;
	*failed = has_failed(action, result, data);
	if (runs_code && !data)
		return (struct verdict){outcome, NULL}; /* never an answer with a part missing */
	if (action->is_exec)
		return (struct verdict){outcome, json_object_update(data, result->fields) < 0
		                                         ? NULL
		                                         : TAKE_PTR(data)};

	if (messages[outcome])
		json_object_set_new(result->fields, "message", json_string(messages[outcome]));
	bool is_denied = outcome == OUTCOME_NETWORK_DENIED || outcome == OUTCOME_POLICY_DENIED;
	const char *status = outcome == OUTCOME_DONE ? "ok" : is_denied ? "denied" : "error";
	return (struct verdict){outcome, envelop(passage, status, json_incref(result->fields),
	                                         json_incref(action->origin), TAKE_PTR(data))};
}
