/* The operator's routes for incidents. */
#include <string.h>

#include "common/text.h"
#include "reference-sandbox/api/call.h"
#include "reference-sandbox/incidents/incidents.h"
#include "reference-sandbox/tasks/internal.h"

#define MAX_PAGE 1000
#define MAX_NOTE 1024

/* A mistyped digest must not pass for one that nothing has run on. */
static int check_value(struct jnode node, const char *value, struct error *err)
{
	static const char prefix[] = "sha256:";
	if (text_starts_with(value, prefix) &&
	    (strlen(value) != DIGEST_SIZE - 1 ||
	     value[strlen(prefix) + strspn(value + strlen(prefix), "0123456789abcdef")]))
		return jnode_fail(node, err, "a digest has 64 lower-case hexadecimal digits");
	if (strstr(value, "@sha256:"))
		return jnode_fail(node, err, "must be a name or a digest, not both");
	return 0;
}

static int read_incident(const struct call *call, struct jnode body, const char *const keys[],
                         struct incident *out, struct error *err)
{
	TRY(jnode_object(body, keys, err));
	struct jnode image = jnode_get(body, "image");
	struct jnode runtime = jnode_get(body, "runtime");
	struct jnode note = jnode_get(body, "note");
	if (!image.value == !runtime.value)
		return jnode_fail(body, err, "must have either \"image\" or \"runtime\"");
	*out = (struct incident){.subject = image.value ? "image" : "runtime",
	                         .operator_name = call->staff->name};
	TRY(jnode_string(image.value ? image : runtime, BARS_MAX_VALUE, &out->value, err));
	TRY(check_value(image.value ? image : runtime, out->value, err));
	return note.value ? jnode_text(note, MAX_NOTE, &out->note, err) : 0;
}

static int read_page(struct jnode body, struct search_page *page, struct error *err)
{
	struct jnode after = jnode_get(body, "after");
	struct jnode limit = jnode_get(body, "limit");
	int64_t most = MAX_PAGE;
	if (after.value)
		TRY(jnode_int(after, 0, INT64_MAX, &page->after, err));
	if (limit.value)
		TRY(jnode_int(limit, 1, MAX_PAGE, &most, err));
	page->limit = most;
	return 0;
}

bool call_parse_search(const struct call *call, struct jdoc *body, struct incident *out,
                       struct search_page *page)
{
	static const char *const keys[] = {"image", "runtime", "after", "limit", NULL};
	struct error err;
	if (!call_parse(call, body))
		return false;
	if (read_incident(call, jdoc_root(body), keys, out, &err) == 0 &&
	    read_page(jdoc_root(body), page, &err) == 0)
		return true;
	call_refuse_malformed(call, &err);
	return false;
}

static void list(struct call *call, const char *name, __typeof__(search_tasks) *find)
{
	struct error err;
	struct incident incident;
	AUTO_JDOC struct jdoc body = {0};
	AUTO_JSON json_t *entries = json_array();
	struct search_page page = {.entries = entries};
	if (!call_parse_search(call, &body, &incident, &page))
		return;

	tasks_commit(call->tasks); /* if it fails, what is already there can still be read */
	struct search search = incidents_search(&incident);
	int more = find(call->tasks->audit, &search, &page, &err);
	if (more < 0)
		http_reply_error(call->request, 503, "unavailable", err.text);
	else
		http_reply_json(call->request, 200,
		                json_pack("{sO so*}", name, entries, "next_after",
		                          more ? json_integer(page.after) : NULL));
}

bool call_parse_incident(const struct call *call, struct jdoc *body, struct incident *out)
{
	static const char *const keys[] = {"image", "runtime", "note", NULL};
	struct error err;
	if (!call_parse(call, body))
		return false;
	int rc = read_incident(call, jdoc_root(body), keys, out, &err);
	if (rc < 0)
		call_refuse_malformed(call, &err);
	return rc == 0;
}

static void act(struct call *call, __typeof__(incidents_block) *action)
{
	struct incident incident;
	AUTO_JDOC struct jdoc body = {0};
	if (call_parse_incident(call, &body, &incident))
		action(call->tasks, &incident, call_caller(call));
}

static void on_find(struct call *call)
{
	list(call, "tasks", search_tasks);
}

static void on_exports(struct call *call)
{
	list(call, "exports", search_exports);
}

static void on_block(struct call *call)
{
	act(call, incidents_block);
}

static void on_unblock(struct call *call)
{
	act(call, incidents_unblock);
}

static void on_revoke(struct call *call)
{
	act(call, incidents_revoke);
}

static void on_blocks(struct call *call)
{
	incidents_list_blocks(call->tasks, call_caller(call));
}

static void on_owners(struct call *call)
{
	const struct policy *policy = call->tasks->policy;
	http_reply_json(call->request, 200,
	                json_pack("{s{ss* ss* ss* ss*}}", "owners", "images", policy->owners.images,
	                          "network", policy->owners.network, "seccomp",
	                          policy->owners.seccomp, "suite", policy->owners.suite));
}

const struct route incident_routes[] = {
	{"POST", "/v1/incidents/find", OPERATOR, SMALL_BODY, on_find},
	{"POST", "/v1/incidents/exports", OPERATOR, SMALL_BODY, on_exports},
	{"POST", "/v1/incidents/block", OPERATOR, SMALL_BODY, on_block},
	{"POST", "/v1/incidents/unblock", OPERATOR, SMALL_BODY, on_unblock},
	{"POST", "/v1/incidents/revoke", OPERATOR, SMALL_BODY, on_revoke},
	{"GET", "/v1/incidents/blocks", OPERATOR, SMALL_BODY, on_blocks},
	{"GET", "/v1/incidents/owners", OPERATOR, SMALL_BODY, on_owners},
	{0},
};
