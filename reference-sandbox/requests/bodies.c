#include "reference-sandbox/requests/bodies.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/jsonsize.h"
#include "common/text.h"
#include "reference-sandbox/json/outline.h"
#include "reference-sandbox/requests/base64.h"

#define MAX_NAME 255
#define MAX_PAGE 10000
#define MAX_NUMBER 1000000000
#define DEFAULT_MODE 0644
#define MAX_STRINGS 512
#define MAX_STRINGS_BYTES 60000

/* Several times what the largest request that could be granted has. */
#define MAX_VALUES 10000
#define MAX_OUTLINE (512 << 10)

#define MAX_PARSED_WHOLE (64 << 10) /* which takes jansson a millisecond */

static int parse_object(struct jdoc *doc, const struct buf *text, struct error *err)
{
	if (jsonsize_count(buf_str(text), text->len) > MAX_VALUES)
		return fail(err, EINVAL, "request: has too many values");
	if (text->overflowed)
		return fail(err, EINVAL, "request: has too much text outside its string values");
	TRY(jdoc_parse(doc, "request", 0, buf_str(text), text->len, err));
	return jnode_object(jdoc_root(doc), NULL, err);
}

int body_parse(struct jdoc *doc, const struct buf *body, struct error *err)
{
	if (body->len <= MAX_PARSED_WHOLE)
		return parse_object(doc, body, err);

	AUTO_OUTLINE struct outline outline = {0};
	if (outline_make(&outline, body, MAX_OUTLINE) == -ENOMEM)
		return fail(err, ENOMEM, "request: out of memory");
	TRY(parse_object(doc, &outline.text, err));
	outline_fill(&outline, doc->root);
	return 0;
}

static int optional_number(struct jnode node, int64_t least, int64_t *out, struct error *err)
{
	return node.value ? jnode_int(node, least, MAX_NUMBER, out, err) : 0;
}

static int optional_list(struct jnode node, size_t most, size_t *count, struct error *err)
{
	if (node.value)
		TRY(jnode_array(node, 0, most, err));
	*count = json_array_size(node.value);
	return 0;
}

static int read_allowance(struct jnode root, struct policy_allowance *out, struct error *err)
{
	struct jnode tokens = jnode_get(root, "tokens");
	*out = (struct policy_allowance){-1, -1, -1, -1, -1};
	TRY(optional_number(jnode_get(root, "tool_calls"), 1, &out->tool_calls, err));
	TRY(optional_number(jnode_get(root, "retries"), 0, &out->retries, err));
	TRY(optional_number(jnode_get(root, "breaker_failures"), 1, &out->breaker_failures, err));
	TRY(optional_number(jnode_get(root, "breaker_cooldown_sec"), 1, &out->breaker_cooldown_sec,
	                    err));
	return tokens.value ? jnode_int(tokens, 1, POLICY_MAX_TOKENS, &out->tokens, err) : 0;
}

static int check_rights(struct jnode root, struct error *err)
{
	struct policy_rights rights;
	int rc = policy_read_rights(root, &rights, err);
	policy_free_rights(&rights);
	return rc;
}

int body_read_strings(struct jnode node, bool are_variables, json_t **out, struct error *err)
{
	size_t bytes = 0;
	const char *name, *text;
	json_t *value;
	*out = node.value;
	if (node.value)
		TRY(jnode_object(node, NULL, err));
	if (json_object_size(node.value) > MAX_STRINGS)
		return jnode_fail(node, err, "may have at most %d members", MAX_STRINGS);
	json_object_foreach (node.value, name, value) {
		if (!*name || (are_variables && strchr(name, '=')))
			return jnode_fail(node, err, "has a name that is empty or holds '='");
		TRY(jnode_text(jnode_get(node, name), MAX_STRINGS_BYTES, &text, err));
		bytes += strlen(name) + strlen(text) + 2;
	}
	if (bytes > MAX_STRINGS_BYTES)
		return jnode_fail(node, err, "must total at most %d bytes", MAX_STRINGS_BYTES);
	return 0;
}

static int read_hosts(struct jnode hosts, struct task_request *out, struct error *err)
{
	size_t count;
	const char *host;
	out->hosts = hosts.value;
	TRY(optional_list(hosts, POLICY_MAX_RULES, &count, err));
	for (size_t i = 0; i < count; i++)
		TRY(jnode_string(jnode_at(hosts, i), MAX_NAME, &host, err));
	if (hosts.value && !out->allowlist)
		return jnode_fail(hosts, err, "need \"network\": \"allowlist\"");
	return 0;
}

int body_read_create(const struct jdoc *doc, struct task_request *out, struct error *err)
{
	static const char *const keys[] = {"mission_id",
	                                   "image",
	                                   "network",
	                                   "timeout_sec",
	                                   "cpu_mc",
	                                   "mem_mb",
	                                   "workspace_mb",
	                                   "secrets",
	                                   "lifetime_sec",
	                                   "tool_calls",
	                                   "retries",
	                                   "tokens",
	                                   "breaker_failures",
	                                   "breaker_cooldown_sec",
	                                   "tools",
	                                   "commands",
	                                   "paths",
	                                   "high_impact",
	                                   "hosts",
	                                   "env",
	                                   "metadata",
	                                   NULL};
	static const char *const networks[] = {"none", "allowlist", NULL};
	struct jnode root = jdoc_root(doc);
	struct jnode network = jnode_get(root, "network");
	struct jnode secrets = jnode_get(root, "secrets");
	int choice = 0;
	*out = (struct task_request){.rights = root};
	TRY(jnode_object(root, keys, err));
	TRY(jnode_string(jnode_get(root, "mission_id"), MAX_NAME, &out->mission_id, err));
	TRY(jnode_string(jnode_get(root, "image"), MAX_NAME, &out->image, err));
	if (network.value)
		TRY(jnode_choice(network, networks, &choice, err));
	out->allowlist = choice == 1;
	TRY(optional_number(jnode_get(root, "timeout_sec"), 1, &out->timeout_sec, err));
	TRY(optional_number(jnode_get(root, "cpu_mc"), POLICY_MIN_CPU_MC, &out->cpu_mc, err));
	TRY(optional_number(jnode_get(root, "mem_mb"), POLICY_MIN_MEM_MB, &out->mem_mb, err));
	TRY(optional_number(jnode_get(root, "workspace_mb"), 1, &out->workspace_mb, err));
	TRY(optional_number(jnode_get(root, "lifetime_sec"), 1, &out->lifetime_sec, err));
	TRY(read_allowance(root, &out->allowance, err));
	TRY(check_rights(root, err));
	TRY(read_hosts(jnode_get(root, "hosts"), out, err));
	TRY(body_read_strings(jnode_get(root, "env"), true, &out->variables, err));
	TRY(body_read_strings(jnode_get(root, "metadata"), false, &out->metadata, err));
	TRY(optional_list(secrets, POLICY_MAX_SECRETS, &out->secret_count, err));
	for (size_t i = 0; i < out->secret_count; i++)
		TRY(jnode_string(jnode_at(secrets, i), MAX_NAME, &out->secrets[i], err));
	if (out->secret_count && !out->allowlist)
		return jnode_fail(secrets, err, "need \"network\": \"allowlist\"");
	return 0;
}

bool body_is_plain_path(const char *path)
{
	for (const char *part = path;; part++) {
		size_t len = strcspn(part, "/");
		if (len > MAX_NAME || (len <= 2 && strspn(part, ".") >= len))
			return false;
		part += len;
		if (!*part)
			return true;
	}
}

int body_read_path(struct jnode node, const char **out, struct error *err)
{
	TRY(jnode_string(node, EXEC_MAX_PATH, out, err));
	*out = policy_relative_path(*out);
	while (text_starts_with(*out, "./"))
		*out += 2;
	if (!body_is_plain_path(*out))
		return jnode_fail(node, err,
		                  "must name a file within the workspace, as a/b.txt does");
	return 0;
}

int body_read_mode(struct jnode node, unsigned *out, struct error *err)
{
	const char *digits = json_string_value(node.value);
	json_int_t mode = node.value ? -1 : DEFAULT_MODE;
	if (json_is_integer(node.value))
		mode = json_integer_value(node.value);
	size_t len = json_string_length(node.value);
	if (digits && len >= 3 && len <= 4 && strspn(digits, "01234567") == len)
		mode = strtol(digits, NULL, 8);
	if (mode < 0 || mode > 0777)
		return jnode_fail(node, err,
		                  "must be permissions up to 0777, written as \"0755\" or 493");
	*out = mode;
	return 0;
}

int body_read_content(struct jnode node, struct exec_file *file, struct error *err)
{
	TRY(body_read_mode(jnode_get(node, "mode"), &file->mode, err));

	const char *text;
	struct jnode plain = jnode_get(node, "content");
	struct jnode encoded = jnode_get(node, "content_base64");
	if (!plain.value == !encoded.value)
		return jnode_fail(node, err, "needs either \"content\" or \"content_base64\"");
	TRY(jnode_text(plain.value ? plain : encoded, INT32_MAX, &text, err));
	size_t len = strlen(text);
	file->content = BUF_INIT(len);
	if (plain.value && buf_append(&file->content, text, len) < 0)
		return fail(err, ENOMEM, "out of memory");
	if (encoded.value && base64_decode_file(&file->content, text) < 0)
		return jnode_fail(encoded, err, "is not base64");
	return 0;
}

static int read_file(struct jnode node, struct exec_file *file, struct error *err)
{
	static const char *const keys[] = {"path", "content", "content_base64", "mode", NULL};
	TRY(jnode_object(node, keys, err));
	TRY(body_read_path(jnode_get(node, "path"), &file->path, err));
	return body_read_content(node, file, err);
}

int body_read_args(struct jnode list, size_t first, struct exec_request *out, struct error *err)
{
	size_t bytes = 0;
	if (list.value)
		TRY(jnode_array(list, 0, first + EXEC_MAX_ARGS, err));
	for (size_t i = first; i < json_array_size(list.value); i++) {
		const char **arg = &out->args[out->arg_count++];
		TRY(jnode_text(jnode_at(list, i), EXEC_MAX_ARG_BYTES, arg, err));
		bytes += strlen(*arg) + 1;
	}
	if (bytes > EXEC_MAX_ARG_BYTES)
		return jnode_fail(list, err, "must total at most %d bytes", EXEC_MAX_ARG_BYTES);
	return 0;
}

int body_read_exec(const struct jdoc *doc, struct exec_request *out, struct error *err)
{
	static const char *const keys[] = {"execution_token", "language",    "code", "args",
	                                   "files",           "approval_id", NULL};
	struct jnode root = jdoc_root(doc);
	struct jnode code = jnode_get(root, "code");
	struct jnode args = jnode_get(root, "args");
	struct jnode files = jnode_get(root, "files");
	int language;
	*out = (struct exec_request){0};
	TRY(jnode_object(root, keys, err));
	TRY(jnode_choice(jnode_get(root, "language"), EXEC_LANGUAGES, &language, err));
	out->language = language;
	if (language == WIRE_BINARY)
		TRY(body_read_path(code, &out->code, err));
	else
		TRY(jnode_text(code, EXEC_MAX_CODE, &out->code, err));
	TRY(body_read_args(args, 0, out, err));
	if (out->arg_count && language != WIRE_BINARY)
		return jnode_fail(args, err, "are only for \"language\": \"binary\"");
	TRY(optional_list(files, EXEC_MAX_FILES, &out->file_count, err));
	for (size_t i = 0; i < out->file_count; i++)
		TRY(read_file(jnode_at(files, i), &out->files[i], err));
	return 0;
}

void body_free_exec(struct exec_request *request)
{
	while (request->file_count)
		buf_free(&request->files[--request->file_count].content);
	buf_free(&request->variables);
}

const char *body_token(const struct jdoc *doc)
{
	const char *token;
	struct error absent;
	struct jnode node = jnode_get(jdoc_root(doc), "execution_token");
	return jnode_string(node, MAX_NAME, &token, &absent) < 0 ? NULL : token;
}

bool body_read_paging(char *query, int64_t *after, int64_t *limit)
{
	for (char *value; (value = strsep(&query, "&"));) {
		const char *name = strsep(&value, "=");
		int rc = *name || value ? -EINVAL : 0;
		if (value && strcmp(name, "after") == 0)
			rc = text_to_int(value, 0, INT64_MAX, after);
		if (value && strcmp(name, "limit") == 0)
			rc = text_to_int(value, 1, MAX_PAGE, limit);
		if (rc < 0)
			return false;
	}
	return true;
}

/* In place. False for a stray '%' or a NUL. */
static bool unescape(char *text)
{
	for (const char *from = text; (*text = *from); from++, text++) {
		if (*text == '+')
			*text = ' ';
		if (*text != '%')
			continue;
		if (!isxdigit((unsigned char)from[1]) || !isxdigit((unsigned char)from[2]))
			return false;
		*text = (char)strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
		from += 2;
		if (!*text)
			return false;
	}
	return true;
}

json_t *body_read_query(const char *query)
{
	AUTO_FREE char *copy = strdup(query);
	AUTO_JSON json_t *members = copy ? json_object() : NULL;
	for (char *rest = copy, *value; (value = strsep(&rest, "&"));) {
		char *name = strsep(&value, "=");
		if (!*name && !value)
			continue;
		if (!value || !unescape(name) || !unescape(value) ||
		    json_object_get(members, name) ||
		    json_object_set_new(members, name, json_string(value)) < 0)
			return NULL;
	}
	return TAKE_PTR(members);
}
