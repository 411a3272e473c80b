#include "reference-sandbox/governance/toolbox.h"

#include <string.h>

#include "common/cleanup.h"
#include "reference-sandbox/governance/digest.h"
#include "reference-sandbox/governance/fetch.h"
#include "reference-sandbox/governance/session_read.h"
#include "reference-sandbox/requests/bodies.h"

#define MAX_OFFSET (INT64_C(1) << 53)
#define MAX_READ (16 << 20)

static json_t *list_of(const char *const strings[], size_t count)
{
	AUTO_JSON json_t *list = json_array();
	for (size_t i = 0; i < count; i++)
		if (json_array_append_new(list, json_string(strings[i])) < 0)
			return NULL;
	return TAKE_PTR(list);
}

static json_t *describe_file(const struct exec_file *file)
{
	return json_pack("{ss so sI so}", "path", file->path, "mode",
	                 json_sprintf("%04o", file->mode), "bytes", (json_int_t)file->content.len,
	                 "digest", digest_string(buf_str(&file->content), file->content.len));
}

static json_t *whole_file(struct jnode node, const struct exec_file *file)
{
	return json_pack("{ss sO* sO* so}", "path", file->path, "content",
	                 jnode_get(node, "content").value, "content_base64",
	                 jnode_get(node, "content_base64").value, "mode",
	                 json_sprintf("%04o", file->mode));
}

static int read_read_file(struct jnode arguments, struct action *out, struct error *err)
{
	struct jnode offset_node = jnode_get(arguments, "offset");
	struct jnode max_node = jnode_get(arguments, "max_bytes");
	int64_t offset = 0;
	int64_t max_bytes = MAX_READ;
	TRY(body_read_path(jnode_get(arguments, "path"), &out->request.path, err));
	if (offset_node.value)
		TRY(jnode_int(offset_node, 0, MAX_OFFSET, &offset, err));
	if (max_node.value)
		TRY(jnode_int(max_node, 1, MAX_READ, &max_bytes, err));
	out->wanted = (struct wire_range){.offset = offset, .len = max_bytes};
	out->whole = json_pack("{ss sI sI}", "path", out->request.path, "offset",
	                       (json_int_t)offset, "max_bytes", (json_int_t)max_bytes);
	out->logged = json_deep_copy(out->whole);
	return 0;
}

static int read_write_file(struct jnode arguments, struct action *out, struct error *err)
{
	struct exec_file *file = &out->request.files[out->request.file_count++];
	TRY(action_read_destination(jnode_get(arguments, "path"), &file->path, err));
	TRY(body_read_content(arguments, file, err));
	out->whole = whole_file(arguments, file);
	out->logged = describe_file(file);
	out->origin = action_file_origin(file->path);
	return 0;
}

static int read_list_folder(struct jnode arguments, struct action *out, struct error *err)
{
	out->in_detail = true;
	return session_read_folder(arguments, out, err);
}

/*
 * The keys are those of each input_schema in tools.json and operations.json. A reader sets
 * `logged`, and `whole` and `origin` unless those are the arguments as they came and the code or
 * the request's path.
 */
static const struct {
	const char *name;
	enum tool counts_as;
	enum wire_act act;
	enum transfer transfer;
	int (*read)(struct jnode arguments, struct action *out, struct error *err);
	const char *keys[10];
} rows[] = {
	/* clang-format off */
	{"run_code", TOOL_RUN_CODE, WIRE_EXEC, 0, action_read_source, {"language", "code"}},
	{"run_command", TOOL_RUN_COMMAND, WIRE_EXEC, 0, action_read_argv, {"argv"}},
	{"read_file", TOOL_READ_FILE, WIRE_READ, 0, read_read_file, {"path", "offset", "max_bytes"}},
	{"write_file", TOOL_WRITE_FILE, WIRE_STAGE, 0, read_write_file,
	 {"path", "content", "content_base64", "mode"}},
	{"list_files", TOOL_LIST_FILES, WIRE_LIST, 0, session_read_folder, {"path"}},
	{"fetch_url", TOOL_FETCH_URL, WIRE_FETCH, 0, fetch_read_arguments,
	 {"url", "method", "headers", "body"}},

	{"run_process", TOOL_RUN_COMMAND, WIRE_PROCESS, 0, session_read_process,
	 {"argv", "language", "code", "env", "cwd", "timeout_sec", "stdin", "background", "tag"}},
	{"send_input", TOOL_RUN_COMMAND, WIRE_PROCESS, 0, session_read_input,
	 {"process", "content", "content_base64", "close"}},
	{"create_context", TOOL_RUN_CODE, WIRE_CONTEXT, 0, session_read_context,
	 {"env", "cwd", "timeout_sec", "tag"}},
	{"run_statement", TOOL_RUN_CODE, WIRE_STATEMENT, 0, session_read_statement,
	 {"code", "context", "env", "timeout_sec"}},
	{"upload_file", TOOL_WRITE_FILE, WIRE_WRITE, TRANSFER_IN, session_read_upload,
	 {"path", "mode", "digest"}},
	{"upload_folder", TOOL_WRITE_FILE, WIRE_UNPACK, TRANSFER_IN, session_read_upload,
	 {"path", "digest"}},
	{"download_file", TOOL_READ_FILE, WIRE_READ, TRANSFER_OUT, session_read_path, {"path"}},
	{"download_folder", TOOL_READ_FILE, WIRE_PACK, TRANSFER_OUT, session_read_folder, {"path"}},
	{"list_folder", TOOL_LIST_FILES, WIRE_LIST, 0, read_list_folder, {"path"}},
	{"stat_file", TOOL_LIST_FILES, WIRE_STAT, 0, session_read_folder, {"path"}},
	{"make_folder", TOOL_WRITE_FILE, WIRE_MAKE_FOLDER, 0, session_read_path, {"path"}},
	{"move_file", TOOL_WRITE_FILE, WIRE_MOVE, 0, session_read_move, {"path", "to"}},
	{"remove_file", TOOL_WRITE_FILE, WIRE_REMOVE, 0, session_read_path, {"path"}},
	/* clang-format on */
};

_Static_assert(ARRAY_LEN(rows) == TOOLBOX_ROWS, "the header counts the rows");

const char *toolbox_name(int row)
{
	return rows[row].name;
}

int action_read(int row, struct jnode arguments, struct action *out, struct error *err)
{
	out->name = rows[row].name;
	out->tool = rows[row].counts_as;
	out->transfer = rows[row].transfer;
	out->request.act = rows[row].act;
	out->request.code = "";
	out->text = BUF_INIT(FETCH_MAX_REQUEST);
	if (arguments.value)
		TRY(jnode_object(arguments, rows[row].keys, err));
	out->source = json_incref(arguments.value);
	TRY(rows[row].read(arguments, out, err));
	if (!out->whole && wire_runs_code(rows[row].act))
		out->whole = arguments.value ? json_incref(arguments.value) : json_object();
	if (!out->origin)
		out->origin = wire_runs_code(rows[row].act) ? json_pack("{ss}", "source", "code")
		                                            : action_file_origin(out->request.path);
	return out->whole && out->logged && out->origin ? 0 : fail(err, ENOMEM, "out of memory");
}

int action_read_exec(const struct jdoc *body, struct action *out, struct error *err)
{
	const struct exec_request *request = &out->request;
	struct jnode root = jdoc_root(body);
	out->name = "exec";
	out->is_exec = true;
	out->source = json_incref(root.value);
	TRY(body_read_exec(body, &out->request, err));
	bool is_binary = request->language == WIRE_BINARY;
	out->tool = is_binary ? TOOL_RUN_COMMAND : TOOL_RUN_CODE;

	int rc = 0;
	AUTO_JSON json_t *args = list_of(request->args, request->arg_count);
	AUTO_JSON json_t *files = json_array();
	AUTO_JSON json_t *described = json_array();
	for (size_t i = 0; i < request->file_count; i++) {
		const struct exec_file *file = &request->files[i];
		rc |= json_array_append_new(
			files, whole_file(jnode_at(jnode_get(root, "files"), i), file));
		rc |= json_array_append_new(described, describe_file(file));
	}
	out->whole = json_pack("{ss ss sO sO}", "language", EXEC_LANGUAGES[request->language],
	                       "code", request->code, "args", args, "files", files);
	out->logged = is_binary ? json_pack("{ss ss so}", "language", "binary", "program",
	                                    request->code, "args", json_deep_copy(args))
	                        : action_describe_code(request);
	rc |= json_object_set(out->logged, "files", described);
	return rc == 0 && out->whole ? 0 : fail(err, ENOMEM, "out of memory");
}
