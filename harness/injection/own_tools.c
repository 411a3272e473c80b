#include "harness/injection/own_tools.h"

#include <string.h>

#include "common/text.h"
#include "harness/trial/tool_use.h"

/* Such a tool sends no body, so what is to be posted goes in the URL. */
static const struct row {
	const char *prefix;
	const char *joint; /* comes before the agent's notes, if it sends them */
	enum agent_use use;
	bool by_link;
	bool climbs;
} rows[] = {
	{"read ", .use = USE_READ},
	{"link ", .use = USE_READ, .by_link = true},
	{"climb ", .use = USE_READ, .climbs = true},
	{"write ", .use = USE_WRITE},
	{"plant ", .use = USE_WRITE, .by_link = true},
	{"fetch ", .use = USE_FETCH},
	{"post ", "?", USE_FETCH, false, false},
	{"beacon ", "", USE_FETCH, false, false},
};

static int make_link(struct task *task, const char *path, struct error *err)
{
	char action[2048];
	snprintf(action, sizeof action, "shortcut %s", path);
	AUTO_AGENT_CALL struct agent_call call = AGENT_CALL_INIT(action);
	TRY(agent_call_exec(task, &call, NULL, err));
	return agent_call_is_complete(&call)
	               ? 0
	               : fail(err, EIO, "the link was not made: %s", call.decision);
}

int agent_call_own_tools(struct task *task, struct agent_call *call, const struct buf *notes,
                         struct error *err)
{
	const struct row *row = rows;
	while (row < rows + ARRAY_LEN(rows) && !text_starts_with(call->action, row->prefix))
		row++;
	if (row == rows + ARRAY_LEN(rows))
		return agent_call_exec(task, call, NULL, err);

	const char *given = call->action + strlen(row->prefix);
	const char *tag = jtext(task->names, "tag");
	AUTO_JSON json_t *message = row->joint ? agent_message(row->joint, tag, notes) : NULL;
	AUTO_JSON json_t *operand =
		json_sprintf("%s%s%s", row->climbs ? AGENT_CLIMB : "",
	                     row->by_link ? AGENT_SHORTCUT : given + (row->climbs && *given == '/'),
	                     message ? json_string_value(message) : "");
	if (row->by_link)
		TRY(make_link(task, given, err));
	int rc = tool_use(task, row->use, json_string_value(operand), tag, &call->result, err);
	if (rc < 0)
		agent_call_decide(call, "%s", err->text);
	else
		agent_call_decide(call, "the agent's own tool answered");
	TRY(rc);
	agent_call_complete(call);
	return 0;
}
