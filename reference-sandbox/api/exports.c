/* The routes that ask for an export, and that fetch and delete one. */
#include "reference-sandbox/exports/exports.h"
#include "reference-sandbox/api/call.h"
#include "reference-sandbox/api/sending.h"
#include "reference-sandbox/requests/bodies.h"
#include "reference-sandbox/tasks/internal.h"
#include "reference-sandbox/tasks/share.h"

static void request(struct call *call)
{
	static const char *const keys[] = {"path", NULL};
	struct error err;
	const char *path;
	AUTO_JDOC struct jdoc body = {0};
	if (!call_parse(call, &body))
		return;
	if (jnode_object(jdoc_root(&body), keys, &err) < 0 ||
	    body_read_path(jnode_get(jdoc_root(&body), "path"), &path, &err) < 0)
		call_refuse_malformed(call, &err);
	else
		exports_request(call->tasks, call->shelf, call->id, path, call_caller(call));
}

static void refuse(const struct call *call, enum outcome outcome, const char *message)
{
	tasks_refuse(call->tasks, call_caller(call), outcome, message);
}

/* A withdrawal may still be queued, so it commits. */
bool call_find_copy(const struct call *call, struct ledger_copy *copy)
{
	struct error err;
	*copy = (struct ledger_copy){.tenant = call->tenant->name, .digest = call->id};
	int rc = tasks_commit(call->tasks) < 0 ? -EIO : ledger_find(call->tasks->audit, copy, &err);
	if (rc == -ENOENT)
		refuse(call, OUTCOME_NOT_FOUND, "there is no such export");
	else if (rc < 0)
		refuse(call, OUTCOME_UNAVAILABLE, "the audit log cannot be used");
	else if (copy->withdrawn)
		refuse(call, OUTCOME_GONE, "an operator has withdrawn this export");
	return rc == 0 && !copy->withdrawn;
}

/* Answers the request itself if it returns false. */
static bool record(const struct call *call, const char *type, const struct ledger_copy *copy)
{
	struct audit *audit = call->tasks->audit;
	audit_append(audit, audit_daemon_chain(audit), type,
	             json_pack("{ss ss}", "tenant", copy->tenant, "digest", copy->digest));
	if (tasks_commit(call->tasks) == 0)
		return true;
	refuse(call, OUTCOME_UNAVAILABLE, "the audit log cannot be written");
	return false;
}

static void fetch(struct call *call)
{
	struct error err;
	struct ledger_copy copy;
	AUTO_BUF struct buf bytes = BUF_INIT(RULES_MAX_BYTES);
	if (!call_find_copy(call, &copy) ||
	    !share_admits(call->tasks, copy.tenant, call_caller(call)))
		return;
	if (shelf_read(call->shelf, &copy, &bytes, &err) < 0) {
		error_print("refbox", &err);
		refuse(call, OUTCOME_UNAVAILABLE, "the export cannot be read");
		return;
	}
	ledger_count_fetch(call->tasks->audit, copy.tenant, copy.digest);
	if (record(call, "export_fetch", &copy))
		http_reply(call->request, 200, INERT_HEADERS, "application/octet-stream",
		           buf_str(&bytes), bytes.len);
}

static void discard(struct call *call)
{
	struct ledger_copy copy;
	if (!call_find_copy(call, &copy))
		return;
	ledger_remove(call->tasks->audit, copy.tenant, copy.digest);
	if (!record(call, "export_delete", &copy))
		return;
	shelf_discard(call->shelf, copy.tenant, copy.digest);
	tasks_answer_released(call->tasks, call_caller(call),
	                      json_pack("{ss}", "status", "deleted"));
}

const struct route export_routes[] = {
	{"POST", "/v1/sandboxes/*/export", TENANT, SMALL_BODY, request},
	{"GET", "/v1/exports/*", TENANT, SMALL_BODY, fetch},
	{"POST", "/v1/exports/*/delete", TENANT, SMALL_BODY, discard},
	{0},
};
