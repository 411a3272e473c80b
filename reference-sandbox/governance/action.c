#include "reference-sandbox/governance/action.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/governance/digest.h"
#include "reference-sandbox/requests/bodies.h"

/* Source text and contents may hold a prompt or a secret, so only their digests are logged. */
json_t *action_describe_code(const struct exec_request *request)
{
	size_t len = strlen(request->code);
	return json_pack("{ss so sI}", "language", EXEC_LANGUAGES[request->language], "code_digest",
	                 digest_string(request->code, len), "code_bytes", (json_int_t)len);
}

json_t *action_file_origin(const char *path)
{
	return json_pack("{ss ss}", "source", "file", "path", path);
}

int action_read_source(struct jnode arguments, struct action *out, struct error *err)
{
	static const char *const languages[] = {
		[WIRE_PYTHON] = "python", [WIRE_SHELL] = "shell", NULL};
	int language;
	TRY(jnode_choice(jnode_get(arguments, "language"), languages, &language, err));
	TRY(jnode_text(jnode_get(arguments, "code"), EXEC_MAX_CODE, &out->request.code, err));
	out->request.language = language;
	out->logged = action_describe_code(&out->request);
	return 0;
}

int action_read_argv(struct jnode arguments, struct action *out, struct error *err)
{
	struct exec_request *request = &out->request;
	struct jnode argv = jnode_get(arguments, "argv");
	struct jnode program = jnode_at(argv, 0);
	TRY(jnode_array(argv, 1, EXEC_MAX_ARGS + 1, err));
	TRY(jnode_string(program, EXEC_MAX_PATH, &request->code, err));
	request->language = policy_names_own_program(request->code) ? WIRE_BINARY : WIRE_COMMAND;
	if (request->language == WIRE_BINARY)
		TRY(body_read_path(program, &request->code, err));
	else if (!policy_is_program_name(request->code))
		return jnode_fail(
			program, err,
			"must be a program's bare name, or a path that starts with \"./\"");
	TRY(body_read_args(argv, 1, request, err));
	out->logged = json_pack("{so}", "argv", json_deep_copy(argv.value));
	return 0;
}

/* People write a folder as "data/" and the workspace as ".", "./" or "/workspace". */
int action_read_folder(struct jnode path, struct action *out, struct error *err)
{
	const char *text = ".";
	if (path.value)
		TRY(jnode_string(path, EXEC_MAX_PATH, &text, err));
	size_t len = strlen(text);
	if (buf_append(&out->text, text, len - (len > 1 && text[len - 1] == '/')) < 0)
		return fail(err, ENOMEM, "out of memory");
	text = buf_str(&out->text);
	text = strcmp(text, GUEST_WORKSPACE) == 0 ? "." : policy_relative_path(text);
	while (text_starts_with(text, "./"))
		text += 2;
	if (strcmp(text, ".") != 0 && !body_is_plain_path(text))
		return jnode_fail(path, err,
		                  "must name a folder within the workspace, as a/b does");
	out->request.path = text;
	return 0;
}

int action_read_destination(struct jnode path, const char **out, struct error *err)
{
	TRY(jnode_string(path, EXEC_MAX_PATH, out, err));
	return *policy_relative_path(*out) == '/' ? 0 : body_read_path(path, out, err);
}

/* A program's name stays, since input to it is held against the lists as well. */
void action_shed(struct action *action)
{
	struct exec_request *request = &action->request;
	if (!wire_runs_code(request->act))
		return;
	body_free_exec(request);
	if (!action->is_exec && request->language >= WIRE_BINARY)
		return;
	request->code = "";
	request->path = action->tag = NULL;
	request->arg_count = 0;
	action->variables = NULL;
	json_decref(TAKE_PTR(action->source));
	json_decref(TAKE_PTR(action->whole));
	buf_free(&action->text);
}

void action_free(struct action *action)
{
	body_free_exec(&action->request);
	json_decref(TAKE_PTR(action->source));
	json_decref(TAKE_PTR(action->whole));
	json_decref(TAKE_PTR(action->logged));
	json_decref(TAKE_PTR(action->origin));
	buf_free(&action->text);
}
