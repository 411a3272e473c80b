#include "reference-sandbox/governance/session_read.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/governance/digest.h"
#include "reference-sandbox/requests/bodies.h"

#define MAX_TAG 255

static int read_flag(struct jnode arguments, const char *key, bool *out, struct error *err)
{
	struct jnode node = jnode_get(arguments, key);
	return node.value ? jnode_bool(node, out, err) : 0;
}

static int read_target(struct jnode node, struct action *out, struct error *err)
{
	int64_t number;
	TRY(jnode_int(node, 1, INT32_MAX, &number, err));
	out->target = number;
	return 0;
}

/* Adds to `logged` the arguments that hold no text of the caller's own, and the variables' names.
 */
static int log_settings(struct jnode arguments, struct action *out, struct error *err)
{
	static const char *const keys[] = {"cwd",     "timeout_sec", "stdin",   "background",
	                                   "context", "tag",         "process", "close"};
	const char *name;
	json_t *value;
	int rc = 0;
	for (size_t i = 0; i < ARRAY_LEN(keys); i++)
		if ((value = json_object_get(arguments.value, keys[i])))
			rc |= json_object_set(out->logged, keys[i], value);
	if (out->variables)
		rc |= json_object_set_new(out->logged, "env", json_array());
	json_object_foreach (out->variables, name, value)
		rc |= json_array_append_new(json_object_get(out->logged, "env"), json_string(name));
	return rc < 0 ? fail(err, ENOMEM, "out of memory") : 0;
}

/* What all that run code may have. A row's keys say which of these its tool does. */
static int read_settings(struct jnode arguments, struct action *out, struct error *err)
{
	struct jnode folder = jnode_get(arguments, "cwd");
	struct jnode timeout = jnode_get(arguments, "timeout_sec");
	struct jnode tag = jnode_get(arguments, "tag");
	if (folder.value)
		TRY(jnode_string(folder, EXEC_MAX_PATH, &out->request.path, err));
	if (timeout.value)
		TRY(jnode_int(timeout, 1, POLICY_MAX_LIFETIME_SEC, &out->timeout_sec, err));
	if (tag.value)
		TRY(jnode_string(tag, MAX_TAG, &out->tag, err));
	TRY(body_read_strings(jnode_get(arguments, "env"), true, &out->variables, err));
	TRY(read_flag(arguments, "stdin", &out->request.has_input, err));
	TRY(read_flag(arguments, "background", &out->background, err));
	return log_settings(arguments, out, err);
}

int session_read_process(struct jnode arguments, struct action *out, struct error *err)
{
	bool has_argv = jnode_get(arguments, "argv").value;
	if (has_argv ==
	    (jnode_get(arguments, "code").value || jnode_get(arguments, "language").value))
		return jnode_fail(arguments, err,
		                  "need either \"argv\", or \"language\" and \"code\"");
	out->tool = has_argv ? TOOL_RUN_COMMAND : TOOL_RUN_CODE;
	TRY((has_argv ? action_read_argv : action_read_source)(arguments, out, err));
	return read_settings(arguments, out, err);
}

int session_read_input(struct jnode arguments, struct action *out, struct error *err)
{
	struct exec_file bytes = {0};
	out->is_input = true;
	TRY(read_target(jnode_get(arguments, "process"), out, err));
	TRY(read_flag(arguments, "close", &out->closes_input, err));
	bool is_bare = out->closes_input && !jnode_get(arguments, "content").value &&
	               !jnode_get(arguments, "content_base64").value;
	int rc = is_bare ? 0 : body_read_content(arguments, &bytes, err);
	out->text = bytes.content;
	TRY(rc);
	out->logged = json_pack("{sI so}", "bytes", (json_int_t)out->text.len, "digest",
	                        digest_string(buf_str(&out->text), out->text.len));
	return log_settings(arguments, out, err);
}

int session_read_context(struct jnode arguments, struct action *out, struct error *err)
{
	out->background = true;
	out->logged = json_pack("{ss}", "language", EXEC_LANGUAGES[WIRE_PYTHON]);
	return read_settings(arguments, out, err);
}

/* Its variables go to the interpreter with its text: see guest/context.py. */
int session_read_statement(struct jnode arguments, struct action *out, struct error *err)
{
	struct jnode context = jnode_get(arguments, "context");
	TRY(jnode_text(jnode_get(arguments, "code"), EXEC_MAX_CODE, &out->request.code, err));
	if (context.value)
		TRY(read_target(context, out, err));
	out->logged = action_describe_code(&out->request);
	TRY(read_settings(arguments, out, err));

	json_t *variables = out->variables ? json_incref(TAKE_PTR(out->variables)) : json_object();
	AUTO_JSON json_t *statement =
		json_pack("{ss so}", "code", out->request.code, "env", variables);
	AUTO_FREE char *line = json_dumps(statement, JSON_COMPACT);
	out->text.limit = line ? strlen(line) + 1 : 0;
	if (!line || buf_printf(&out->text, "%s\n", line) < 0)
		return fail(err, ENOMEM, "out of memory");
	out->request.code = buf_str(&out->text);
	return 0;
}

static int describe_path(struct action *out)
{
	out->whole = json_pack("{ss}", "path", out->request.path);
	out->logged = json_deep_copy(out->whole);
	return 0;
}

int session_read_folder(struct jnode arguments, struct action *out, struct error *err)
{
	TRY(action_read_folder(jnode_get(arguments, "path"), out, err));
	return describe_path(out);
}

int session_read_path(struct jnode arguments, struct action *out, struct error *err)
{
	struct jnode path = jnode_get(arguments, "path");
	TRY(action_read_folder(path, out, err));
	if (strcmp(out->request.path, ".") == 0)
		return jnode_fail(path, err, "must name something within the workspace");
	return describe_path(out);
}

static int add_argument(struct action *out, const char *key, json_t *value, struct error *err)
{
	AUTO_JSON json_t *owned = value;
	if (json_object_set(out->whole, key, owned) < 0 ||
	    json_object_set(out->logged, key, owned) < 0)
		return fail(err, ENOMEM, "out of memory");
	return 0;
}

int session_read_upload(struct jnode arguments, struct action *out, struct error *err)
{
	struct exec_request *request = &out->request;
	struct jnode digest = jnode_get(arguments, "digest");
	if (request->act == WIRE_UNPACK) {
		TRY(session_read_folder(arguments, out, err));
	} else {
		TRY(action_read_destination(jnode_get(arguments, "path"), &request->path, err));
		TRY(body_read_mode(jnode_get(arguments, "mode"), &request->mode, err));
		describe_path(out);
		TRY(add_argument(out, "mode", json_sprintf("%04o", request->mode), err));
	}
	if (!digest.value)
		return 0;
	TRY(jnode_string(digest, DIGEST_SIZE, &out->digest, err));
	if (strlen(out->digest) != DIGEST_SIZE - 1 || !text_starts_with(out->digest, "sha256:"))
		return jnode_fail(digest, err, "must be \"sha256:\" and 64 hexadecimal digits");
	return add_argument(out, "digest", json_string(out->digest), err);
}

int session_read_move(struct jnode arguments, struct action *out, struct error *err)
{
	const char **to = &out->request.args[out->request.arg_count++];
	TRY(session_read_path(arguments, out, err));
	TRY(body_read_path(jnode_get(arguments, "to"), to, err));
	return add_argument(out, "to", json_string(*to), err);
}
