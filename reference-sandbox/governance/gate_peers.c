/* What a face can do with an operation that the gate has let through. */
#include <signal.h>
#include <string.h>

#include "common/cleanup.h"
#include "reference-sandbox/governance/course.h"
#include "reference-sandbox/governance/data.h"
#include "reference-sandbox/governance/gate.h"
#include "reference-sandbox/tasks/share.h"

#define MAX_PEERS 8 /* of one operation: each may hold a copy of its output */

static const char *const stream_names[] = {[STREAM_STDOUT] = "stdout", [STREAM_STDERR] = "stderr"};

/* NULL unless it is the gate's. */
static struct operation *find(const struct task *task, uint32_t number)
{
	struct operation *operation = operation_find(task, number);
	return operation && operation->kind != OPERATION_UNNUMBERED ? operation : NULL;
}

static json_t *find_ended(struct task *task, uint32_t number)
{
	size_t i;
	json_t *each;
	json_array_foreach (proposals_state(task)->ended, i, each)
		if (json_integer_value(json_object_get(json_object_get(each, "operation"),
		                                       "operation")) == number)
			return each;
	return NULL;
}

static void refuse_unknown(struct tasks *tasks, struct caller caller)
{
	tasks_refuse(tasks, caller, OUTCOME_NOT_FOUND, "there is no such operation");
}

static struct operation *operation_of(const struct peer *peer)
{
	return peer->passage ? peer->passage->operation : NULL;
}

void gate_upload(struct peer *peer, const char *data, size_t len)
{
	if (peer->passage && peer->passage->receiving)
		course_receive(peer->passage, data, len);
}

void gate_pause(struct peer *peer, bool paused)
{
	peer->paused = paused;
	if (peer->passage)
		passage_pace(peer->passage);
}

void gate_cancel(struct peer *peer)
{
	struct operation *operation = operation_of(peer);
	if (operation && !operation->interrupted)
		course_signal(operation, SIGKILL);
}

void gate_leave(struct peer *peer)
{
	struct passage *passage = peer->passage;
	passage_part(peer);
	if (passage && passage->receiving)
		course_signal(passage->operation, SIGKILL);
}

/* A peer that leaves may be freed at once, so a mark in the list shows whether it still follows. */
static void catch_up(struct passage *passage, struct peer *peer, const struct buf output[])
{
	struct peer mark = {0};
	LIST_INSERT_HEAD(&passage->peers, &mark, link);
	if (peer->pid && peer->started)
		peer->started(peer);
	for (size_t stream = 0; stream < ARRAY_LEN(stream_names); stream++)
		if (LIST_NEXT(&mark, link) == peer && output[stream].len && peer->output)
			peer->output(peer, stream, output[stream].data, output[stream].len);
	LIST_REMOVE(&mark, link);
}

static void watch_ended(const json_t *ended, struct peer *peer)
{
	struct passage passage = {0};
	struct buf output[ARRAY_LEN(stream_names)];
	enum outcome outcome = json_integer_value(json_object_get(ended, "outcome"));
	const json_t *described = json_object_get(ended, "operation");
	AUTO_JSON json_t *result = json_deep_copy(json_object_get(described, "result"));
	for (size_t stream = 0; stream < ARRAY_LEN(output); stream++) {
		json_t *text =
			json_object_get(json_object_get(result, "data"), stream_names[stream]);
		output[stream] = (struct buf){.data = (char *)json_string_value(text),
		                              .len = json_string_length(text)};
	}
	json_object_del(result, "error");
	peer->pid = json_integer_value(json_object_get(described, "pid"));
	peer->background = true;
	passage_join(&passage, peer);
	catch_up(&passage, peer, output);
	if (LIST_EMPTY(&passage.peers))
		return;
	passage_part(peer);
	peer->ended(peer, outcome, TAKE_PTR(result));
}

static void end_peer(void *context, enum outcome outcome, json_t *fields)
{
	struct peer *peer = context;
	peer->ended(peer, outcome, fields);
}

static bool is_crowded(const struct passage *passage)
{
	size_t count = 0;
	const struct peer *each;
	LIST_FOREACH (each, &passage->peers, link)
		count++;
	return count >= MAX_PEERS;
}

void gate_watch(struct tasks *tasks, const char *id, uint32_t number, struct peer *peer)
{
	struct caller caller = {end_peer, peer};
	struct task *task = tasks_find_living(tasks, id, caller);
	if (!task)
		return;
	struct operation *operation = find(task, number);
	const json_t *ended = find_ended(task, number);
	peer->operation = number;
	if (ended) {
		watch_ended(ended, peer);
	} else if (!operation || !operation->owner || operation->stage == OPERATION_WAITING ||
	           !wire_runs_code(operation->act)) {
		refuse_unknown(tasks, caller);
	} else if (is_crowded(operation->context)) {
		tasks_refuse(tasks, caller, OUTCOME_BUSY, "too many clients follow this operation");
	} else {
		peer->pid = operation->pid;
		peer->background = operation->terms.background;
		passage_join(operation->context, peer);
		catch_up(operation->context, peer, operation->result.output);
	}
}

static bool takes_signal(const struct operation *operation, int signal)
{
	if (signal == SIGKILL || operation->stage == OPERATION_WAITING)
		return signal == SIGKILL;
	return operation->act == WIRE_PROCESS || operation->act == WIRE_CONTEXT ||
	       (operation->act == WIRE_STATEMENT && signal == SIGINT);
}

void gate_signal(struct tasks *tasks, const char *id, uint32_t number, int signal,
                 struct caller caller)
{
	struct task *task = tasks_find_living(tasks, id, caller);
	struct operation *operation = task ? find(task, number) : NULL;
	if (!task || (signal != SIGKILL && !share_admits(tasks, task->tenant->name, caller)))
		return;
	if (!operation) {
		refuse_unknown(tasks, caller);
	} else if (!takes_signal(operation, signal)) {
		tasks_refuse(tasks, caller, OUTCOME_BAD_REQUEST,
		             "signal: this operation can only be killed");
	} else {
		if (!operation->interrupted)
			course_signal(operation, signal);
		tasks_answer(tasks, caller, OUTCOME_DONE, json_pack("{ss}", "status", "signalled"));
	}
}

static json_t *describe_with_output(const struct operation *operation)
{
	json_t *described = course_describe(operation);
	if (!operation->owner || !operation->pid)
		return described;
	for (size_t stream = 0; stream < ARRAY_LEN(stream_names); stream++) {
		const struct buf *kept = &operation->result.output[stream];
		json_object_set_new(described, stream_names[stream],
		                    data_text(buf_str(kept), kept->len));
	}
	return described;
}

void gate_describe(struct tasks *tasks, const char *id, uint32_t number, struct caller caller)
{
	struct task *task = tasks_find_living(tasks, id, caller);
	if (!task)
		return;
	const struct operation *operation = find(task, number);
	json_t *described = json_deep_copy(json_object_get(find_ended(task, number), "operation"));
	if (described && operation)
		json_object_set_new(described, "status", json_string("lingering"));
	if (described || operation)
		tasks_answer(tasks, caller, OUTCOME_DONE,
		             described ? described : describe_with_output(operation));
	else
		refuse_unknown(tasks, caller);
}

void gate_list(struct tasks *tasks, const char *id, struct caller caller)
{
	struct task *task = tasks_find_living(tasks, id, caller);
	if (!task)
		return;
	int rc = 0;
	const struct operation *each;
	AUTO_JSON json_t *list = json_array();
	TAILQ_FOREACH (each, &task->operations, link)
		if (each->kind != OPERATION_UNNUMBERED)
			rc |= json_array_append_new(list, course_describe(each));
	caller.answer(caller.context, OUTCOME_DONE,
	              rc < 0 ? NULL : json_pack("{sO}", "operations", list));
}
