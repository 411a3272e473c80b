#include "reference-sandbox/governance/passage.h"

#include <inttypes.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/governance/digest.h"
#include "reference-sandbox/json/compact.h"

#define MAX_WORD 255

struct verdict verdict_of(enum outcome outcome, const char *message)
{
	char text[512];
	text_printable(text, sizeof text, message, strlen(message));
	return (struct verdict){outcome, json_pack("{ss}", "message", text)};
}

static int read_approval_id(struct jnode root, const char **out, struct error *err)
{
	struct jnode node = jnode_get(root, "approval_id");
	*out = NULL;
	return node.value ? jnode_string(node, MAX_WORD, out, err) : 0;
}

static struct verdict read_call(struct passage *passage, struct jnode root)
{
	static const char *const keys[] = {"execution_token", "tool", "arguments", "approval_id",
	                                   NULL};
	struct jnode arguments = jnode_get(root, "arguments");
	struct error err;
	const char *name;
	if (jnode_text(jnode_get(root, "tool"), INT32_MAX, &name, &err) < 0)
		return verdict_of(OUTCOME_BAD_REQUEST, err.text);
	int tool = catalog_find(name);
	if (tool < 0 || (tool >= TOOLS && !passage->is_shared))
		return verdict_of(OUTCOME_UNKNOWN_TOOL,
		                  "there is no such tool: /v1/tools lists them");
	passage->name = toolbox_name(tool);

	if (!catalog_fits(tool, compact_size(arguments.value))) {
		error_format(&err, "arguments: %s takes at most %zu bytes", passage->name,
		             catalog_limit(tool));
		return verdict_of(OUTCOME_TOO_LARGE, err.text);
	}
	if (jnode_object(root, keys, &err) < 0 ||
	    read_approval_id(root, &passage->offered_approval, &err) < 0 ||
	    action_read(tool, arguments, &passage->action, &err) < 0)
		return verdict_of(OUTCOME_BAD_REQUEST, err.text);
	passage->well_formed = true;
	return VERDICT_ALLOW;
}

static struct verdict identify(struct passage *passage, json_t *identity, struct verdict verdict)
{
	AUTO_JSON json_t *owned = identity;
	if (digest_json(owned, passage->digest) >= 0)
		return verdict;
	json_decref(verdict.fields);
	return verdict_of(OUTCOME_UNAVAILABLE, "out of memory");
}

void passage_read_call(struct passage *passage, const struct jdoc *body)
{
	struct verdict verdict = read_call(passage, jdoc_root(body));
	json_t *arguments = passage->well_formed ? passage->action.whole
	                                         : json_object_get(body->root, "arguments");
	passage->form = identify(
		passage, json_pack("[O?O?]", json_object_get(body->root, "tool"), arguments),
		verdict);
}

void passage_read_exec(struct passage *passage, const struct jdoc *body)
{
	struct error err;
	if (action_read_exec(body, &passage->action, &err) < 0 ||
	    read_approval_id(jdoc_root(body), &passage->offered_approval, &err) < 0) {
		passage->form = verdict_of(OUTCOME_BAD_REQUEST, err.text);
		return;
	}
	passage->name = passage->action.name;
	passage->well_formed = true;
	passage->form = identify(passage, json_incref(passage->action.logged), VERDICT_ALLOW);
}

void passage_free(struct passage *passage)
{
	action_free(&passage->action);
	json_decref(passage->form.fields);
	spool_free(passage->spool);
	free(passage);
}

void passage_join(struct passage *passage, struct peer *peer)
{
	peer->passage = passage;
	if (passage->operation)
		peer->operation = passage->operation->number;
	LIST_INSERT_HEAD(&passage->peers, peer, link);
}

void passage_part(struct peer *peer)
{
	struct passage *passage = TAKE_PTR(peer->passage);
	if (!passage)
		return;
	LIST_REMOVE(peer, link);
	passage_pace(passage);
}

void passage_pace(struct passage *passage)
{
	bool paused = false;
	const struct peer *each;
	LIST_FOREACH (each, &passage->peers, link)
		paused |= each->paused;
	if (passage->operation)
		operation_pause(passage->operation, paused);
}

/* The message about malformed arguments may quote them, and they may hold anything. */
static const char *loggable_reason(struct verdict verdict)
{
	json_t *reason = json_object_get(verdict.fields, "reason");
	if (verdict.outcome == OUTCOME_BAD_REQUEST)
		return "the call does not fit the tool's schema";
	return json_string_value(reason ? reason : json_object_get(verdict.fields, "message"));
}

void passage_log(struct task *task, struct passage *passage, struct verdict verdict)
{
	const struct audit_chain *chain = &task->record.chain;
	const struct action *action = &passage->action;
	json_t *arguments = passage->well_formed ? json_deep_copy(action->logged) : NULL;
	json_t *event = json_pack(
		"{sI ss* ss ss* ss* ss*}", "exec", (json_int_t)passage->operation->number, "tool",
		passage->name, "decision", verdict.outcome == OUTCOME_DONE ? "allow" : "deny",
		"error", outcome_errors[verdict.outcome], "reason", loggable_reason(verdict),
		"approval_id", *passage->approval_id ? passage->approval_id : NULL);
	snprintf(passage->evidence_id, sizeof passage->evidence_id, EVIDENCE_PREFIX "%s_%" PRId64,
	         chain->id + strlen(BOX_ID_PREFIX), chain->events + 1);

	int rc = action->is_exec ? json_object_update_new(event, arguments)
	                         : json_object_set_new(event, "evidence_id",
	                                               json_string(passage->evidence_id));
	if (!action->is_exec && passage->well_formed)
		rc |= json_object_set_new(event, "arguments", arguments);
	if (rc < 0)
		json_decref(TAKE_PTR(event)); /* the log then fails, and nothing runs */
	task_log(task, action->is_exec ? "exec" : "tool_call", event);
}

struct rights passage_rights(const struct task *task)
{
	const struct policy_tenant *now =
		policy_find_tenant(task->tasks->policy, task->tenant->name);
	return (struct rights){{
		[RIGHTS_OF_CREATE] = &task->rights,
		[RIGHTS_AT_START] = &task->tenant->rights,
		[RIGHTS_NOW] = now ? &now->rights : NULL,
	}};
}
