#include "reference-sandbox/e2b/translate.h"

#include <arpa/inet.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/requests/bodies.h"
#include "reference-sandbox/workspace_path.h"

#define MAX_NAME 255
#define DEFAULT_LIFETIME_SEC 300

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool is_among(const char *word, const char *const words[])
{
	while (*words && strcmp(word, *words) != 0)
		words++;
	return *words;
}

static int made(const json_t *value, struct error *err)
{
	return value ? 0 : fail(err, ENOMEM, "out of memory");
}

static int open_frame(const struct buf *body, struct buf *inside, struct error *err)
{
	uint32_t len;
	if (body->len < E2B_FRAME_HEAD)
		return fail(err, EINVAL, "request: is too short to be a frame");
	memcpy(&len, body->data + 1, sizeof len);
	if (*body->data)
		return fail(err, ENOTSUP, "refbox does not offer compressed messages");
	if (ntohl(len) != body->len - E2B_FRAME_HEAD)
		return fail(err, EINVAL, "request: must be exactly one frame");
	*inside = (struct buf){.data = body->data + E2B_FRAME_HEAD, .len = ntohl(len)};
	return 0;
}

int e2b_read_body(struct jdoc *doc, const struct buf *body, bool is_framed, struct error *err)
{
	struct buf text = *body;
	const char *key;
	json_t *value;
	void *next;
	if (is_framed)
		TRY(open_frame(body, &text, err));
	TRY(body_parse(doc, text.len ? &text : &(struct buf){.data = "{}", .len = 2}, err));
	json_object_foreach_safe (doc->root, next, key, value) {
		if (json_is_null(value))
			json_object_del(doc->root, key);
	}
	return 0;
}

bool e2b_asks_for_usual_user(const char *authorization, const char *query)
{
	static const char scheme[] = "Basic ";
	AUTO_JSON json_t *members = body_read_query(query);
	if (!is_among(jtext(members, "username"), WORDS("", "user", "sandbox")))
		return false;
	if (!authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0)
		return true;
	AUTO_BUF struct buf login = BUF_INIT(MAX_NAME);
	const char *encoded = authorization + strlen(scheme);
	return text_decode_base64(&login, encoded, strlen(encoded)) == 0 &&
	       is_among(buf_str(&login), WORDS("user:", "sandbox:"));
}

/* What follows a folder in an absolute path: "" for the folder itself, NULL for a path outside. */
static const char *below(const char *path, const char *folder)
{
	size_t len = strlen(folder);
	if (strncmp(path, folder, len) != 0 || (path[len] && path[len] != '/'))
		return NULL;
	return path + len + (path[len] == '/');
}

int e2b_resolve_path(const char *given, char out[E2B_PATH_SIZE], struct error *err)
{
	char whole[E2B_PATH_SIZE];
	if (strlen(given) > EXEC_MAX_PATH)
		return fail(err, EINVAL, "path: must be at most %d bytes", EXEC_MAX_PATH);
	snprintf(whole, sizeof whole, "%s", *given == '/' ? "" : E2B_HOME);
	if (below(given, "~"))
		given++;
	for (size_t len; *(given += strspn(given, "/")); given += len) {
		size_t used = strlen(whole);
		len = strcspn(given, "/");
		if (len > 2 || strspn(given, ".") < len)
			snprintf(whole + used, sizeof whole - used, "/%.*s", (int)len, given);
		else if (len == 2 && used)
			*strrchr(whole, '/') = '\0';
	}
	const char *inside = below(whole, E2B_HOME);
	inside = inside ? inside : below(whole, GUEST_WORKSPACE);
	snprintf(out, E2B_PATH_SIZE, "%s", inside ? *inside ? inside : "." : *whole ? whole : "/");
	return 0;
}

int e2b_read_path(struct jnode node, char out[E2B_PATH_SIZE], struct error *err)
{
	const char *given = "";
	if (node.value)
		TRY(jnode_text(node, EXEC_MAX_PATH, &given, err));
	return e2b_resolve_path(given, out, err);
}

json_t *e2b_show_path(const char *resolved)
{
	if (*resolved == '/')
		return json_string(resolved);
	return strcmp(resolved, ".") == 0 ? json_string(E2B_HOME)
	                                  : json_sprintf(E2B_HOME "/%s", resolved);
}

/* Clients send some settings turned off, as false, {} or {"enabled": false}. */
static bool is_off(const json_t *value)
{
	if (json_object_size(value) == 1)
		return json_is_false(json_object_get(value, "enabled"));
	return json_is_null(value) || json_is_false(value) ||
	       (json_is_object(value) && !json_object_size(value)) ||
	       (json_is_array(value) && !json_array_size(value));
}

static int only_offered(struct jnode object, const char *const keys[], struct error *err)
{
	const char *key;
	json_t *value;
	TRY(jnode_object(object, NULL, err));
	json_object_foreach (object.value, key, value)
		if (!is_among(key, keys) && !is_off(value))
			return fail(err, ENOTSUP, "refbox does not offer %s%s%.64s", object.path,
			            *object.path ? "." : "", key);
	return 0;
}

/* The allow-list names hosts, so of addresses it can take away only all. */
static int read_denials(struct jnode denied, bool *is_open, struct error *err)
{
	const char *range;
	TRY(jnode_array(denied, 0, POLICY_MAX_RULES, err));
	for (size_t i = 0; i < json_array_size(denied.value); i++) {
		TRY(jnode_string(jnode_at(denied, i), MAX_NAME, &range, err));
		if (!is_among(range, WORDS("0.0.0.0/0", "::/0")))
			return fail(
				err, ENOTSUP,
				"refbox does not offer network.denyOut for less than all traffic: "
				"name the hosts to keep in allowOut");
		*is_open = false;
	}
	return 0;
}

/* As in E2B, what allowOut names is allowed in spite of any denial. */
static int read_network(struct jnode root, bool *is_open, json_t **hosts, struct error *err)
{
	struct jnode internet = jnode_get(root, "allow_internet_access");
	struct jnode network = jnode_get(root, "network");
	struct jnode allowed = jnode_get(network, "allowOut");
	struct jnode denied = jnode_get(network, "denyOut");
	*is_open = true;
	*hosts = allowed.value;
	if (internet.value)
		TRY(jnode_bool(internet, is_open, err));
	if (network.value)
		TRY(only_offered(network, WORDS("allowOut", "denyOut"), err));
	if (denied.value)
		TRY(read_denials(denied, is_open, err));
	if (allowed.value) {
		TRY(jnode_array(allowed, 0, POLICY_MAX_RULES, err));
		*is_open = json_array_size(allowed.value);
	}
	*hosts = *is_open ? *hosts : NULL;
	return 0;
}

int e2b_read_create(struct jnode root, const struct policy_tenant *tenant, json_t **out,
                    struct error *err)
{
	struct jnode timeout = jnode_get(root, "timeout");
	int64_t lifetime_sec = MIN(DEFAULT_LIFETIME_SEC, tenant->budgets.lifetime_sec);
	json_t *variables, *metadata, *hosts;
	const char *image;
	bool is_open;
	TRY(only_offered(root,
	                 WORDS("templateID", "timeout", "metadata", "envVars", "secure",
	                       "allow_internet_access", "network"),
	                 err));
	TRY(jnode_string(jnode_get(root, "templateID"), MAX_NAME, &image, err));
	if (timeout.value)
		TRY(jnode_int(timeout, 1, POLICY_MAX_LIFETIME_SEC, &lifetime_sec, err));
	TRY(body_read_strings(jnode_get(root, "envVars"), true, &variables, err));
	TRY(body_read_strings(jnode_get(root, "metadata"), false, &metadata, err));
	TRY(read_network(root, &is_open, &hosts, err));

	if (tenant->image_count && !policy_find_image(tenant, image) &&
	    is_among(image, WORDS("base", "code-interpreter-v1")))
		image = tenant->images[0].name;
	const char *mission = jtext(metadata, "mission_id");
	*out = json_pack("{ss ss ss sI sI sO* sO* sO*}", "mission_id", *mission ? mission : "e2b",
	                 "image", image, "network", is_open ? "allowlist" : "none", "lifetime_sec",
	                 (json_int_t)lifetime_sec, "timeout_sec",
	                 (json_int_t)tenant->budgets.timeout_sec, "hosts", hosts, "env", variables,
	                 "metadata", metadata);
	return made(*out, err);
}

/* The gate takes a bare name, which it looks for in the image, or a path in the workspace. */
static int read_program(struct jnode node, json_t *argv, struct error *err)
{
	char path[E2B_PATH_SIZE];
	const char *name;
	TRY(jnode_string(node, EXEC_MAX_PATH, &name, err));
	TRY(e2b_resolve_path(name, path, err));
	const char *standard = below(path, "/bin") ? below(path, "/bin") : below(path, "/usr/bin");
	json_t *program = !strchr(name, '/') ? json_string(name)
	                  : standard         ? json_string(standard)
	                  : *path == '/'     ? json_string(path)
	                                     : json_sprintf("./%s", path);
	return made(json_array_append_new(argv, program) < 0 ? NULL : argv, err);
}

int e2b_read_process(struct jnode root, json_t **out, struct error *err)
{
	struct jnode process = jnode_get(root, "process");
	struct jnode args = jnode_get(process, "args");
	struct jnode input = jnode_get(root, "stdin");
	AUTO_JSON json_t *argv = json_array();
	char folder[E2B_PATH_SIZE];
	json_t *variables;
	bool has_input = true;
	if (jnode_get(root, "pty").value)
		return fail(err, ENOTSUP, "refbox does not offer terminals");
	TRY(only_offered(root, WORDS("process", "tag", "stdin"), err));
	TRY(only_offered(process, WORDS("cmd", "args", "envs", "cwd"), err));
	TRY(read_program(jnode_get(process, "cmd"), argv, err));
	TRY(body_read_strings(jnode_get(process, "envs"), true, &variables, err));
	TRY(e2b_read_path(jnode_get(process, "cwd"), folder, err));
	if (args.value)
		TRY(jnode_array(args, 0, EXEC_MAX_ARGS, err));
	if (input.value)
		TRY(jnode_bool(input, &has_input, err));
	if (args.value && json_array_extend(argv, args.value) < 0)
		return made(NULL, err);
	*out = json_pack("{sO sO* ss sb sO*}", "argv", argv, "env", variables, "cwd", folder,
	                 "stdin", has_input, "tag", jnode_get(root, "tag").value);
	return made(*out, err);
}

static int read_language(struct jnode root, struct error *err)
{
	struct jnode node = jnode_get(root, "language");
	const char *language = "python";
	if (node.value)
		TRY(jnode_string(node, MAX_NAME, &language, err));
	if (strcasecmp(language, "python") != 0)
		return fail(err, ENOTSUP,
		            "refbox does not offer contexts in any language but Python");
	return 0;
}

int e2b_read_context(struct jnode root, json_t **out, struct error *err)
{
	char folder[E2B_PATH_SIZE];
	TRY(only_offered(root, WORDS("language", "cwd"), err));
	TRY(read_language(root, err));
	TRY(e2b_read_path(jnode_get(root, "cwd"), folder, err));
	*out = json_pack("{ss}", "cwd", folder);
	return made(*out, err);
}

int e2b_read_statement(struct jnode root, json_t **out, const char **context, struct error *err)
{
	struct jnode code = jnode_get(root, "code");
	struct jnode named = jnode_get(root, "context_id");
	const char *text;
	json_t *variables;
	*context = NULL;
	TRY(only_offered(root, WORDS("code", "context_id", "language", "env_vars"), err));
	TRY(read_language(root, err));
	TRY(jnode_text(code, EXEC_MAX_CODE, &text, err));
	TRY(body_read_strings(jnode_get(root, "env_vars"), true, &variables, err));
	if (named.value)
		TRY(jnode_string(named, MAX_NAME, context, err));
	*out = json_pack("{sO sO*}", "code", code.value, "env", variables);
	return made(*out, err);
}
