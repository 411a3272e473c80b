#include "reference-sandbox/mcp/offer.h"

#include <inttypes.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/embed.h"
#include "common/text.h"

#define ANY_CODE "run_code run_command"

extern const struct embedded mcp_contracts[]; /* tools.json */

enum way {
	WAY_TOOL, /* needs no room among the sandbox's operations */
	WAY_OPERATION,
	WAY_CODE,
	WAY_PROCESS,
	WAY_CONTEXT,
	WAY_IMAGE,
	WAY_EXPORT,
	WAY_LIST,
	WAY_DESCRIBE,
	WAY_SIGNAL,
};

/* Each of `needs` has names of the policy's six tools, of which any one will do. */
static const struct offer {
	const char *name;
	enum way way;
	const char *needs[2];
} offers[] = {
	{"run_code", WAY_CODE, {"run_code"}},
	{"run_command", WAY_CODE, {"run_command"}},
	{"read_file", WAY_TOOL, {"read_file"}},
	{"write_file", WAY_TOOL, {"write_file"}},
	{"list_files", WAY_TOOL, {"list_files"}},
	{"fetch_url", WAY_TOOL, {"fetch_url"}},
	{"run_statement", WAY_CODE, {"run_code"}},
	{"create_context", WAY_CONTEXT, {"run_code"}},
	{"run_process", WAY_PROCESS, {ANY_CODE}},
	{"send_input", WAY_OPERATION, {ANY_CODE}},
	{"list_operations", WAY_LIST, {ANY_CODE}},
	{"read_operation", WAY_DESCRIBE, {ANY_CODE}},
	{"signal_operation", WAY_SIGNAL, {ANY_CODE}},
	{"make_folder", WAY_OPERATION, {"write_file"}},
	{"move_file", WAY_OPERATION, {"write_file", "read_file"}},
	{"remove_file", WAY_OPERATION, {"write_file"}},
	{"view_image", WAY_IMAGE, {"read_file"}},
	{"export_file", WAY_EXPORT, {"read_file"}},
};

static bool is_met(const char *need, json_t *only)
{
	size_t i;
	json_t *name;
	json_array_foreach (only, i, name)
		if (need && json_is_string(name) && text_has_word(need, json_string_value(name)))
			return true;
	return !need || !only;
}

static json_t *find_contract(json_t *contracts, const char *name)
{
	size_t i;
	json_t *contract;
	json_array_foreach (contracts, i, contract)
		if (strcmp(jtext(contract, "name"), name) == 0)
			return contract;
	return NULL;
}

/* Any other tool keeps the protocol's defaults, which assume the worst. */
static json_t *annotate(json_t *effects)
{
	const char *first = json_string_value(json_array_get(effects, 0));
	if (json_array_size(effects) != 1 || !first || strcmp(first, "reads_files") != 0)
		return NULL;
	return json_pack("{sb sb}", "readOnlyHint", true, "openWorldHint", false);
}

json_t *offer_list(json_t *tools, json_t *operations, json_t *only)
{
	AUTO_JSON json_t *contracts = json_loads(mcp_contracts->data, 0, NULL);
	AUTO_JSON json_t *list = json_array();
	json_array_extend(contracts, tools);
	json_array_extend(contracts, operations);
	for (const struct offer *offer = offers; offer < offers + ARRAY_LEN(offers); offer++) {
		json_t *contract = find_contract(contracts, offer->name);
		if (!contract || !is_met(offer->needs[0], only) || !is_met(offer->needs[1], only))
			continue;
		json_t *entry = json_pack("{ss sO sO so*}", "name", offer->name, "description",
		                          json_object_get(contract, "description"), "inputSchema",
		                          json_object_get(contract, "input_schema"), "annotations",
		                          annotate(json_object_get(contract, "effects")));
		if (json_array_append_new(list, entry) < 0)
			return NULL;
	}
	return TAKE_PTR(list);
}

static int plan_request(struct plan *plan, const char *route, json_t *body, struct error *err)
{
	snprintf(plan->route, sizeof plan->route, "%s", route);
	plan->body = body;
	return body ? 0 : fail(err, ENOMEM, "out of memory");
}

/* Both are a read of the whole file, to the gate and to an approver. */
static int plan_read(struct jnode arguments, struct plan *plan, struct error *err)
{
	TRY(jnode_object(arguments, (const char *const[]){"path", NULL}, err));
	return plan_request(plan, "tools",
	                    json_pack("{ss sO}", "tool", "read_file", "arguments", arguments.value),
	                    err);
}

static int plan_for_operation(struct jnode arguments, bool signals, struct plan *plan,
                              struct error *err)
{
	int64_t number;
	TRY(jnode_object(arguments,
	                 (const char *const[]){"operation", signals ? "signal" : NULL, NULL}, err));
	TRY(jnode_int(jnode_get(arguments, "operation"), 1, INT32_MAX, &number, err));
	snprintf(plan->route, sizeof plan->route, "operations/%" PRId64 "%s", number,
	         signals ? "/signal" : "");
	if (signals)
		plan->body = json_pack("{sO*}", "signal", jnode_get(arguments, "signal").value);
	return !signals || plan->body ? 0 : fail(err, ENOMEM, "out of memory");
}

static const struct offer *find_offer(json_t *name)
{
	for (const struct offer *offer = offers; offer < offers + ARRAY_LEN(offers); offer++)
		if (json_string_length(name) == strlen(offer->name) &&
		    strcmp(json_string_value(name), offer->name) == 0)
			return offer;
	return NULL;
}

int offer_plan(json_t *name, json_t *arguments, struct plan *out, struct error *err)
{
	const struct offer *offer = find_offer(name);
	enum way way = offer ? offer->way : WAY_TOOL;
	AUTO_JSON json_t *given =
		arguments && !json_is_null(arguments) ? json_incref(arguments) : json_object();
	struct jdoc doc = {.name = "arguments", .root = given};
	bool is_background = json_is_true(json_object_get(given, "background"));
	*out = (struct plan){.tool = offer ? offer->name : NULL,
	                     .can_stream =
	                             way == WAY_CODE || (way == WAY_PROCESS && !is_background),
	                     .can_linger = way == WAY_PROCESS || way == WAY_CONTEXT};
	switch (way) {
	case WAY_IMAGE:
	case WAY_EXPORT:
		out->sequel = way == WAY_IMAGE ? SEQUEL_IMAGE : SEQUEL_EXPORT;
		return plan_read(jdoc_root(&doc), out, err);
	case WAY_LIST:
		snprintf(out->route, sizeof out->route, "operations");
		return jnode_object(jdoc_root(&doc), (const char *const[]){NULL}, err);
	case WAY_DESCRIBE:
	case WAY_SIGNAL:
		return plan_for_operation(jdoc_root(&doc), way == WAY_SIGNAL, out, err);
	default:
		return plan_request(out, way == WAY_TOOL ? "tools" : "operations",
		                    json_pack("{sO sO}", "tool", name, "arguments", given), err);
	}
}
