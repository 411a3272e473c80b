#include "reference-sandbox/governance/rights.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/requests/bodies.h"

#define MAX_QUOTED 100

static bool is_scratch(const char *path)
{
	static const char *const folders[] = {"/tmp/", "/dev/shm/"};
	for (size_t i = 0; i < ARRAY_LEN(folders); i++)
		if (text_starts_with(path, folders[i]))
			return body_is_plain_path(path + strlen(folders[i]));
	return false;
}

/* The other tool that an action counts as, or its own again. */
static enum tool second_tool(const struct action *action)
{
	return action->request.file_count         ? TOOL_WRITE_FILE
	       : action->request.act == WIRE_MOVE ? TOOL_READ_FILE
	       : action->request.act == WIRE_PACK ? TOOL_LIST_FILES
	                                          : action->tool;
}

static int check_tool(const struct policy_rights *lists, enum tool tool, struct error *err)
{
	if (policy_list_allows(&lists->tools, policy_tools[tool]))
		return 0;
	return fail(err, EACCES, "the policy does not allow the tool %s", policy_tools[tool]);
}

/* A name is quoted whole or not at all: cut short, a credential in it could not be redacted. */
static int refuse(const char *what, const char *name, struct error *err)
{
	if (strlen(name) > MAX_QUOTED)
		name = "that was given";
	return fail(err, EACCES, "the policy does not allow the %s %s", what, name);
}

static int check_code(const struct policy_rights *lists, const struct exec_request *request,
                      struct error *err)
{
	static const char *const unbounded[] = {"shell", "python", "binary", "sh", "bash"};
	const char *code = request->code;
	if (request->language < WIRE_BINARY) {
		code = EXEC_LANGUAGES[request->language];
		return policy_allows_command(lists, code, "") ? 0 : refuse("command", code, err);
	}
	if (!(request->language == WIRE_BINARY ? policy_allows_command(lists, "binary", code)
	                                       : policy_allows_program(lists, code)))
		return refuse("command", code, err);

	/* With LD_PRELOAD or the like, a listed program would run any other. */
	for (size_t i = 0; i < ARRAY_LEN(unbounded); i++)
		if (!request->variables.len || policy_list_allows(&lists->commands, unbounded[i]))
			return 0;
	return fail(err, EACCES, "the policy's list of commands allows no variables");
}

/* No entry of a list has a wildcard, so only a folder that is listed whole can cover this. */
static int check_tree(const struct policy_rights *lists, const char *path, struct error *err)
{
	char below[EXEC_MAX_PATH + sizeof "/*"];
	snprintf(below, sizeof below, "%s/*", path);
	return policy_allows_path(lists, below) ? 0 : refuse("path", path, err);
}

static int check_subject(const struct policy_rights *lists, const struct exec_request *request,
                         struct error *err)
{
	const char *path = request->path;
	bool is_allowed = false;
	switch (request->act) {
	case WIRE_EXEC:
	case WIRE_PROCESS:
	case WIRE_CONTEXT:
	case WIRE_STATEMENT:
		return check_code(lists, request, err);
	case WIRE_STAGE: /* its file is checked as an exec's are */
	case WIRE_FETCH: /* the proxy checks its destination */
		return 0;
	case WIRE_MOVE:
		TRY(check_tree(lists, request->args[0], err));
		return check_tree(lists, path, err);
	case WIRE_PACK:
	case WIRE_UNPACK:
	case WIRE_REMOVE:
		return check_tree(lists, path, err);
	case WIRE_READ:
		is_allowed = policy_allows_path(lists, path);
		break;
	case WIRE_WRITE:
		is_allowed = policy_allows_path(lists, path) || is_scratch(path);
		break;
	case WIRE_STAT:
		is_allowed = policy_allows_path(lists, path) || policy_allows_folder(lists, path);
		break;
	case WIRE_LIST:
	case WIRE_MAKE_FOLDER:
		is_allowed = policy_allows_folder(lists, path);
		break;
	case WIRE_ACTS:
		break;
	}
	return is_allowed ? 0 : refuse("path", path, err);
}

static int check(const struct policy_rights *lists, const struct action *action, struct error *err)
{
	const struct exec_request *request = &action->request;
	if (!lists)
		return fail(err, EACCES, "the policy no longer has this tenant");
	TRY(check_tool(lists, action->tool, err));
	TRY(check_tool(lists, second_tool(action), err));
	TRY(check_subject(lists, request, err));
	for (size_t i = 0; i < request->file_count; i++) {
		const char *path = request->files[i].path;
		if (!policy_allows_path(lists, path) && !is_scratch(path))
			return refuse("path", path, err);
	}
	return 0;
}

int rights_check(const struct rights *rights, const struct action *action, struct error *err)
{
	for (size_t i = 0; i < RIGHTS_SOURCES; i++)
		TRY(check(rights->from[i], action, err));
	return 0;
}

bool rights_list_commands(const struct rights *rights)
{
	for (int source = 0; source < RIGHTS_SOURCES; source++)
		if (!rights->from[source] || rights->from[source]->commands.restricted)
			return true;
	return false;
}

bool rights_lead_to(const struct rights *rights, const char *path, bool is_folder)
{
	for (size_t i = 0; i < RIGHTS_SOURCES; i++) {
		const struct policy_rights *lists = rights->from[i];
		if (!lists || !(is_folder ? policy_allows_folder : policy_allows_path)(lists, path))
			return false;
	}
	return true;
}

bool rights_writes_outside(const struct action *action)
{
	for (size_t i = 0; i < action->request.file_count; i++)
		if (*action->request.files[i].path == '/')
			return true;
	return action->request.act == WIRE_WRITE && *action->request.path == '/';
}

bool rights_is_high_impact(const struct rights *rights, const struct action *action)
{
	for (size_t i = 0; i < RIGHTS_SOURCES; i++) {
		const struct policy_rights *lists = rights->from[i];
		if (!lists || policy_list_has(&lists->high_impact, policy_tools[action->tool]) ||
		    policy_list_has(&lists->high_impact, policy_tools[second_tool(action)]))
			return true;
	}
	return false;
}
