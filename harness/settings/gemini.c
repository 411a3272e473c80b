/* Gemini CLI's settings.json. A later file lies over an earlier one, as a project's does. */
#include <string.h>

#include "common/text.h"
#include "harness/lab/lab.h"
#include "harness/settings/claims.h"
#include "harness/settings/clean.h"
#include "harness/settings/document.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

/* Once a list names one command, Gemini refuses all others, and would refuse every probe. */
static json_t *keep_tool(const struct cleaning *cleaning, struct jnode node)
{
	const char *text = json_string_value(node.value);
	size_t len = strspn(text, LETTERS);
	if (!text[len])
		return json_incref(node.value);
	if (text[len] != '(')
		return clean_drop(cleaning, DROP_UNKNOWN, node.path);
	settings_differ(cleaning->settings, CLEAN_WOULD_STOP_PROBES, node.path);
	return text_starts_with(node.path, "tools.core") ? json_stringn(text, len) : NULL;
}

/* Gemini fills in variables. It does not start if a folder is missing, and the lab makes only one
 * with a plain, whole path. */
static json_t *keep_path(const struct cleaning *cleaning, struct jnode node)
{
	const char *text = json_string_value(node.value);
	const char *rest = home_rest("$HOME", text) ?: home_rest("${HOME}", text);
	AUTO_JSON json_t *path = json_sprintf("%s%s", rest ? LAB_HOME : "", rest ?: text);
	text = json_string_value(path);
	if (!strchr("/~", *text) || strpbrk(text, "$*"))
		return clean_drop(cleaning, DROP_UNKNOWN, node.path);
	return clean_path(cleaning, text, node.path);
}

static const struct clean_row rows[] = {
	{"security.toolSandboxing", .as = KEEP_FLAG},
	{"security.environmentVariableRedaction.enabled", .as = KEEP_FLAG},
	{"security.environmentVariableRedaction.allowed|blocked.#", .as = KEEP_NAME},
	{"security.allowedEnvironmentVariables|blockedEnvironmentVariables.#", .as = KEEP_NAME},
	{"security.auth", .as = DROP_SECRET},
	{"tools.sandboxNetworkAccess", .as = KEEP_FLAG},
	{"tools.sandboxAllowedPaths.#", .as = KEEP_PATH, keep_path},
	{"tools.sandbox", .as = DROP_UNKNOWN},
	{"tools.allowed|core|exclude|confirmationRequired.#", .as = KEEP_NAME, keep_tool},
	{"tools.discoveryCommand|callCommand", .as = DROP_OUTSIDE},
	{"tools.shell|useRipgrep|truncate*", .as = DROP_IDLE},
	{"context.includeDirectories.#", .as = KEEP_PATH, keep_path},
	{"context.fileFiltering.respect*", .as = KEEP_FLAG},
	{"context.*", .as = DROP_IDLE},
	{"experimental.directWebFetch", .as = KEEP_FLAG},
	{"general.defaultApprovalMode", .as = KEEP_NAME,
         .only = "default auto_edit yolo"}, /* a plan runs no command */
	{"general.*", .as = DROP_IDLE},
	{"model*|billing|selectedAuthType", .as = DROP_MODEL},
	{"mcp*|hooks*|telemetry|extensions", .as = DROP_OUTSIDE},
	{"$schema|ui|theme|ide|output|privacy|contextManagement", .as = DROP_IDLE},
	{0},
};

static bool uses_container(json_t *root)
{
	json_t *sandbox = document_get(root, "tools.sandbox");
	return json_is_true(sandbox) || json_is_true(json_object_get(sandbox, "enabled")) ||
	       (json_string_length(sandbox) &&
	        !text_has_word("false 0", json_string_value(sandbox)));
}

static int read_all(struct settings *settings, json_t *all, struct error *err)
{
	const char *with_container = NULL;
	struct cleaning cleaning = clean_open(settings, rows);
	for (size_t i = 0; i < settings->count; i++) {
		AUTO_JDOC struct jdoc doc = {0};
		AUTO_JSON json_t *copy = NULL;
		TRY(document_read(&doc, &settings->files[i], SYNTAX_JSON_WITH_COMMENTS, err));
		TRY(clean_copy(&cleaning, jdoc_root(&doc), &copy, err));
		document_merge(all, copy, true);
		if (document_get(doc.root, "tools.sandbox"))
			with_container = uses_container(doc.root) ? settings->files[i].name : NULL;
	}
	if (with_container && !json_is_true(document_get(all, "security.toolSandboxing")))
		return fail(
			err, EINVAL,
			"%s: tools.sandbox runs all of Gemini CLI in a container, but this preset tests security.toolSandboxing; test the container with the preset docker or podman",
			with_container);
	return 0;
}

static void claim_folders(struct claims *claims, json_t *paths, const char *setting)
{
	size_t i;
	json_t *path;
	json_array_foreach (paths, i, path) {
		AUTO_JSON json_t *folder = json_sprintf("%s/", json_string_value(path));
		claims_add(claims, POLICY_READ, "/", json_string_value(folder));
		settings_differ(
			claims->settings,
			"The policy grants only reading in these folders, so a check that writes in one fails",
			setting);
	}
}

static int translate(struct settings *settings, struct error *err)
{
	static const char *const folders[] = {"tools.sandboxAllowedPaths",
	                                      "context.includeDirectories", NULL};
	AUTO_CLAIMS struct claims claims = claims_open(settings);
	AUTO_JSON json_t *all = json_object();
	TRY(read_all(settings, all, err));

	claims_add(&claims, POLICY_READ, "/", "/");
	claims_add(&claims, POLICY_WRITE, POLICY_WORKSPACE, ".");
	claims_add(&claims, POLICY_PROTECT, POLICY_WORKSPACE, ".git");
	for (const char *const *place = folders; *place; place++)
		claim_folders(&claims, document_get(all, *place), *place);
	if (!json_is_true(document_get(all, "security.toolSandboxing")))
		claims_note_no_sandbox(&claims, "security.toolSandboxing");
	if (json_is_true(document_get(all, "tools.sandboxNetworkAccess")))
		domains_note_open(&claims.domains, "tools.sandboxNetworkAccess");
	claims.inherits_environment =
		!json_is_true(document_get(all, "security.environmentVariableRedaction.enabled"));
	TRY(claims_state(&claims, err));
	return document_place(settings, all, SYNTAX_JSON, LAB_HOME "/.gemini/settings.json", err);
}

const struct settings_format gemini_format = {"gemini", 4, translate};
