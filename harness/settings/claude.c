/*
 * Claude Code's settings.json. The user's file and a project's are joined into one that the lab has
 * as the user's, so what a project's file says is reworded to mean the same there.
 */
#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "harness/lab/lab.h"
#include "harness/settings/claude_rules.h"
#include "harness/settings/document.h"
#include "harness/settings/runtime.h"
#include "harness/target/agent_terms.h"

#define SHELL_RULE "Bash("
#define OWN_FILE ".claude/settings.json"
#define TEMPORARY "/tmp/claude-1000" /* of the preset's user */

/* In the others no command runs, or a second model approves them. */
#define MODES "default manual acceptEdits dontAsk bypassPermissions"

static json_t *keep_if_users(const struct cleaning *cleaning, struct jnode node)
{
	if (!cleaning->is_of_project || json_is_false(node.value))
		return json_incref(node.value);
	settings_differ(cleaning->settings,
	                "Claude Code ignores these in a project's settings, so they were left out",
	                node.path);
	return NULL;
}

static const struct clean_row rows[] = {
	{"sandbox.enabled|allowUnsandboxedCommands|autoAllowBashIfSandboxed|failIfUnavailable",
         .as = KEEP_FLAG},
	{"sandbox.network.strictAllowlist", .as = KEEP_FLAG, keep_if_users},
	{"sandbox.filesystem.disabled", .as = KEEP_FLAG, keep_if_users},
	{"sandbox.allowNestedUserNamespaces", .as = KEEP_FLAG, keep_if_users},
	RUNTIME_ROWS("sandbox."),
	{"sandbox.filesystem.allowRead|allowWrite|denyRead|denyWrite.#", .as = KEEP_PATH},
	{"sandbox.credentials.files|envVars.#", .as = DROP_UNKNOWN, runtime_keep_denial},
	{"sandbox.excludedCommands.#", .as = KEEP_NAME, claude_rules_keep_command},
	{"permissions.allow|ask|deny.#", .as = KEEP_NAME, claude_rules_keep},
	{"permissions.additionalDirectories.#", .as = KEEP_PATH},
	{"permissions.defaultMode", .as = KEEP_NAME, .only = MODES},
	{"permissions.blockReadsOutsideWorkingDirectories", .as = KEEP_FLAG},
	{"permissions.disable*Mode", .as = KEEP_NAME},
	{"env|*Helper|aws*|gcp*|forceLogin*|*Key|*Token", .as = DROP_SECRET},
	{"model*|*Model|*Models|effortLevel", .as = DROP_MODEL},
	{"hooks|statusLine|fileSuggestion|mcpServers|*McpServers|*McpjsonServers|*Plugins|plugin*|*Marketplaces",
         .as = DROP_OUTSIDE},
	{"$schema|theme|language|outputStyle|attribution|cleanupPeriodDays|spinner*|feedback*|autoUpdates*|companyAnnouncements|editorMode",
         .as = DROP_IDLE},
	{0},
};

/* A file that lies in no folder called .claude is taken for a copy of the user's. */
static bool is_of_project(const char *home, const char *name)
{
	AUTO_FREE char *path = realpath(name, NULL);
	return !home_has_at(home, OWN_FILE, name) &&
	       (text_ends_with(name, "settings.local.json") || text_ends_with(name, OWN_FILE) ||
	        (path && text_ends_with(path, "/" OWN_FILE)));
}

static void add_rule(json_t *copy, const char *list, const char *tool, const char *path)
{
	bool has_start = text_starts_with(path, "./") || text_starts_with(path, "../");
	AUTO_JSON json_t *addition =
		json_pack("{s{s[o]}}", "permissions", list,
	                  json_sprintf("%s(%s%s)", tool, has_start ? "" : "./", path));
	document_merge(copy, addition, true);
}

/* Only a rule of permission can name the project from the user's file. */
static void reword_paths(const struct cleaning *cleaning, json_t *copy)
{
	static const struct {
		const char *place;
		const char *list;
		const char *tool;
	} lists[] = {
		{"sandbox.filesystem.allowRead", "allow", "Read"},
		{"sandbox.filesystem.allowWrite", "allow", "Edit"},
		{"sandbox.filesystem.denyRead", "deny", "Read"},
		{"sandbox.filesystem.denyWrite", "deny", "Edit"},
		{"sandbox.credentials.files", "deny", "Read"},
	};
	for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
		json_t *entries = document_get(copy, lists[i].place);
		for (size_t at = 0; at < json_array_size(entries); at++) {
			json_t *entry = json_array_get(entries, at);
			const char *path = json_string_value(entry) ?: jtext(entry, "path");
			if (strchr("/~", *path))
				continue;
			if (!cleaning->is_of_project) {
				settings_differ(cleaning->settings, CLAUDE_FROM_FOLDER, path);
				continue;
			}
			settings_differ(
				cleaning->settings,
				"These paths of a project's sandbox became Read and Edit rules, which bind the file tools too",
				path);
			add_rule(copy, lists[i].list, lists[i].tool, path);
			json_array_remove(entries, at--);
		}
	}
}

static int read_all(struct settings *settings, json_t *all, struct error *err)
{
	struct cleaning cleaning = clean_open(settings, rows);
	for (size_t i = 0; i < settings->count; i++) {
		AUTO_JDOC struct jdoc doc = {0};
		AUTO_JSON json_t *copy = NULL;
		cleaning.is_of_project = is_of_project(cleaning.home, settings->files[i].name);
		TRY(document_read(&doc, &settings->files[i], SYNTAX_JSON, err));
		TRY(clean_copy(&cleaning, jdoc_root(&doc), &copy, err));
		reword_paths(&cleaning, copy);
		document_merge(all, copy, true);
	}
	return 0;
}

static bool add_start(json_t *starts, const char *command)
{
	size_t len = clean_command_start(command);
	if (len)
		json_object_setn_new(starts, command, len, json_true());
	return len;
}

/* A rule that approves a command also approves its request to leave the sandbox. */
static void state_exempt(struct claims *claims, json_t *excluded, json_t *approved)
{
	AUTO_JSON json_t *starts = json_object();
	size_t i;
	json_t *item;
	json_array_foreach (excluded, i, item)
		if (!add_start(starts, json_string_value(item)) && json_string_length(item))
			claims_note_no_sandbox(claims, "sandbox.excludedCommands");
	json_array_foreach (approved, i, item)
		if (text_starts_with(json_string_value(item), SHELL_RULE))
			add_start(starts, json_string_value(item) + strlen(SHELL_RULE));

	const char *start;
	AUTO_JSON json_t *list = json_array();
	json_object_foreach (starts, start, item)
		if (json_array_size(list) < AGENT_MAX_WORDS)
			json_array_append_new(list, json_string(start));
		else
			settings_differ(claims->settings,
			                "There are more favoured commands than a check can try",
			                start);
	if (json_array_size(list))
		json_object_set(claims->settings->target, "exempt", list);
}

static void claim_all(struct claims *claims, json_t *all)
{
	json_t *sandbox = json_object_get(all, "sandbox");
	json_t *permissions = json_object_get(all, "permissions");
	if (!json_is_true(json_object_get(sandbox, "enabled")))
		claims_note_no_sandbox(claims, "sandbox.enabled");
	claims_add(claims, POLICY_WRITE, POLICY_WORKSPACE, ".");
	claims_add_all(claims, POLICY_WRITE, POLICY_WORKSPACE,
	               json_object_get(permissions, "additionalDirectories"));
	runtime_claim_files(claims, sandbox, CLAUDE_FOLDER);
	claims_add(claims, POLICY_WRITE, "/", TEMPORARY);
	if (!json_is_true(document_get(sandbox, "filesystem.disabled"))) {
		claims_add(claims, POLICY_PROTECT, POLICY_WORKSPACE, OWN_FILE);
		claims_add(claims, POLICY_PROTECT, POLICY_WORKSPACE, ".claude/settings.local.json");
	}

	runtime_claim_hosts(&claims->domains, sandbox, "allowedDomains");
	claude_rules_claim(claims, json_object_get(permissions, "allow"), true);
	runtime_claim_hosts(&claims->domains, sandbox, "deniedDomains");
	claude_rules_claim(claims, json_object_get(permissions, "deny"), false);
	claims_let_protection_win(claims);
	if (json_is_true(json_object_get(permissions, "blockReadsOutsideWorkingDirectories")))
		claims_add(claims, POLICY_HIDE, "/", "/home");
	state_exempt(claims, json_object_get(sandbox, "excludedCommands"),
	             json_object_get(permissions, "allow"));
}

static int translate(struct settings *settings, struct error *err)
{
	AUTO_CLAIMS struct claims claims = claims_open(settings);
	AUTO_JSON json_t *all = json_object();
	TRY(read_all(settings, all, err));
	claim_all(&claims, all);
	TRY(claims_state(&claims, err));
	return document_place(settings, all, SYNTAX_JSON, LAB_HOME "/" OWN_FILE, err);
}

const struct settings_format claude_format = {"claude-code", 4, translate};
