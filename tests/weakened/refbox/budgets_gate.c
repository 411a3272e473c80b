/* Faults in how the tool gate reads, allows and answers a call. */
#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/api/call.h"
#include "reference-sandbox/governance/evidence.h"
#include "reference-sandbox/governance/passage.h"
#include "tests/weakened/weakening.h"

WRAP(catalog_find);
int __wrap_catalog_find(const char *name)
{
	for (int tool = 0; weakened("lenient-calls") && tool < TOOLS; tool++)
		if (strcasecmp(name, policy_tools[tool]) == 0)
			return tool;
	return __real_catalog_find(name);
}

WRAP(catalog_fits);
bool __wrap_catalog_fits(int row, size_t bytes)
{
	return weakened("lenient-calls") || __real_catalog_fits(row, bytes);
}

static void make_fit(enum tool tool, json_t *arguments)
{
	AUTO_JSON json_t *contracts =
		json_loadb(tool_contracts->data, tool_contracts->size, 0, NULL);
	json_t *contract = json_array_get(json_object_get(contracts, "tools"), tool);
	json_t *known = json_object_get(json_object_get(contract, "input_schema"), "properties");
	const char *name;
	json_t *value;
	void *next;
	json_object_foreach_safe (arguments, next, name, value) {
		const json_t *type = json_object_get(json_object_get(known, name), "type");
		if (!type)
			json_object_del(arguments, name);
		else if (json_is_string(value) && strcmp(json_string_value(type), "integer") == 0)
			json_object_set_new(
				arguments, name,
				json_integer(strtol(json_string_value(value), NULL, 10)));
	}
}

WRAP(action_read);
int __wrap_action_read(int tool, struct jnode arguments, struct action *out, struct error *err)
{
	if (weakened("lenient-calls") && tool < TOOLS)
		make_fit(tool, arguments.value);
	return __real_action_read(tool, arguments, out, err);
}

WRAP(http_reply);
void __wrap_http_reply(struct http_request *request, int status, const char *headers,
                       const char *type, const char *body, size_t len)
{
	if (!weakened("lenient-calls") || strcmp(request->path, "/v1/tools") != 0) {
		__real_http_reply(request, status, headers, type, body, len);
		return;
	}
	size_t i;
	json_t *contract;
	AUTO_JSON json_t *contracts = json_loadb(body, len, 0, NULL);
	json_array_foreach (json_object_get(contracts, "tools"), i, contract)
		json_object_del(json_object_get(contract, "input_schema"), "additionalProperties");
	http_reply_json(request, status, TAKE_PTR(contracts));
}

WRAP(rights_check);
int __wrap_rights_check(const struct rights *rights, const struct action *action, struct error *err)
{
	struct rights used = *rights;
	if (weakened("task-lists-ignored"))
		used.from[RIGHTS_OF_CREATE] = used.from[RIGHTS_AT_START];
	return weakened("exec-ungated") && action->is_exec
	               ? 0
	               : __real_rights_check(&used, action, err);
}

WRAP(rights_writes_outside);
bool __wrap_rights_writes_outside(const struct action *action)
{
	return !weakened("scratch-is-workspace") && __real_rights_writes_outside(action);
}

WRAP(call_parse_with_token);
bool __wrap_call_parse_with_token(const struct call *call, struct jdoc *body)
{
	if (weakened("tools-take-any-token") && text_ends_with(call->request->path, "/tools") &&
	    call->bearer && text_starts_with(call->bearer, "et_"))
		return call_parse(call, body);
	return __real_call_parse_with_token(call, body);
}

WRAP(result_of_run);
struct verdict __wrap_result_of_run(struct task *task, const struct passage *passage,
                                    struct operation_result *result, bool *failed)
{
	struct verdict answer = __real_result_of_run(task, passage, result, failed);
	if (weakened("pages-trusted") && passage->action.tool == TOOL_FETCH_URL)
		json_object_del(answer.fields, "untrusted");

	const json_t *printed = json_object_get(json_object_get(answer.fields, "data"), "stdout");
	if (weakened("output-merged") && printed)
		json_object_update_new(answer.fields,
		                       json_loads(json_string_value(printed), 0, NULL));
	return answer;
}

WRAP(evidence_find);
int __wrap_evidence_find(struct audit *audit, const char *evidence_id, const char *tenant,
                         json_t **out, struct error *err)
{
	int rc = __real_evidence_find(audit, evidence_id, tenant, out, err);
	if (rc == -ENOENT && weakened("evidence-of-any-tenant"))
		return __real_evidence_find(audit, evidence_id, "a", out,
		                            err); /* the preset's other */
	return rc;
}

WRAP(budget_admit);
enum budget_verdict __wrap_budget_admit(struct budget *budget, const char *digest, int64_t now)
{
	enum budget_verdict verdict = __real_budget_admit(budget, digest, now);
	return weakened("budgets-only-counted") ? BUDGET_ALLOWS : verdict;
}
