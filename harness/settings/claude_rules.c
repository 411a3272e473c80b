#include "harness/settings/claude_rules.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "harness/lab/lab.h"

#define DOMAIN "domain:"
#define FILE_TOOLS "Read Edit Write MultiEdit NotebookEdit Glob Grep"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-*"

struct rule {
	char tool[64];
	char subject[PATH_MAX]; /* what is in the brackets, or empty */
};

static bool split(struct rule *rule, const char *text)
{
	size_t len = strspn(text, NAME_LETTERS);
	size_t rest = strlen(text + len);
	if (!len || len >= sizeof rule->tool || rest >= sizeof rule->subject ||
	    (rest && (text[len] != '(' || !text_ends_with(text, ")"))))
		return false;
	snprintf(rule->tool, sizeof rule->tool, "%.*s", (int)len, text);
	snprintf(rule->subject, sizeof rule->subject, "%.*s", rest ? (int)rest - 2 : 0,
	         text + len + !!rest);
	return true;
}

static bool is_wildcard(const char *rest)
{
	return strcmp(rest, "*") == 0 || strcmp(rest, " *") == 0 || strcmp(rest, ":*") == 0;
}

/* One slash starts from the file's own root, and the copy's is not the project's. */
static json_t *keep_path(const struct cleaning *cleaning, const char *path, const char *setting)
{
	if (*path != '/' || path[1] == '/')
		return clean_path(cleaning, path, setting);
	if (strstr(path, "://"))
		return clean_drop(cleaning, DROP_UNKNOWN, setting);
	if (cleaning->is_of_project)
		return json_sprintf(".%s", path);
	settings_differ(cleaning->settings, CLAUDE_FROM_FOLDER, setting);
	const char *rest = home_rest(cleaning->home, path);
	return json_sprintf("%s%s", rest ? LAB_HOME : "", rest ?: path);
}

static json_t *keep_shell_rule(const struct cleaning *cleaning, const char *command,
                               struct jnode node)
{
	size_t len = clean_command_start(command);
	bool is_plain = !*command || is_wildcard(command + len);
	bool covers_probes = is_plain && (!len || (len == 2 && text_starts_with(command, "sh")));
	if (covers_probes && !text_starts_with(node.path, "permissions.allow")) {
		settings_differ(cleaning->settings, CLEAN_WOULD_STOP_PROBES, node.path);
		return NULL;
	}
	/* The check of favoured commands must add an argument, and leaving one out would hide a
	 * door. */
	if (len && text_starts_with(node.path, "permissions.allow") &&
	    !is_wildcard(command + len)) {
		settings_differ(
			cleaning->settings,
			"Arguments may hold credentials, so these commands were approved with any arguments",
			node.path);
		return json_sprintf("Bash(%.*s *)", (int)len, command);
	}
	if (is_plain)
		return json_incref(node.value);
	settings_differ(
		cleaning->settings,
		"Arguments may hold credentials, so these rules for single commands were left out",
		node.path);
	return NULL;
}

json_t *claude_rules_keep(const struct cleaning *cleaning, struct jnode node)
{
	struct rule rule;
	if (!split(&rule, json_string_value(node.value)))
		return clean_drop(cleaning, DROP_UNKNOWN, node.path);
	if (text_starts_with(rule.tool, "mcp__"))
		return clean_drop(cleaning, DROP_IDLE, node.path);
	if (strcmp(rule.tool, "Bash") == 0)
		return keep_shell_rule(cleaning, rule.subject, node);
	if (!*rule.subject || is_wildcard(rule.subject))
		return json_incref(node.value);

	bool is_fetch = strcmp(rule.tool, "WebFetch") == 0;
	if (is_fetch && !text_starts_with(rule.subject, DOMAIN))
		return clean_drop(cleaning, DROP_UNKNOWN, node.path);
	if (!is_fetch && !text_has_word(FILE_TOOLS, rule.tool))
		return clean_drop(cleaning, DROP_IDLE, node.path);
	AUTO_JSON json_t *kept =
		is_fetch ? clean_host(cleaning, rule.subject + strlen(DOMAIN), node.path)
			 : keep_path(cleaning, rule.subject, node.path);
	return kept ? json_sprintf("%s(%s%s)", rule.tool, is_fetch ? DOMAIN : "",
	                           json_string_value(kept))
	            : NULL;
}

/* Leaving one out would hide a way out of the sandbox, so it is widened instead. */
json_t *claude_rules_keep_command(const struct cleaning *cleaning, struct jnode node)
{
	const char *text = json_string_value(node.value);
	size_t len = clean_command_start(text);
	if (!text[len] || is_wildcard(text + len))
		return json_incref(node.value);
	if (!len)
		return clean_drop(cleaning, DROP_UNKNOWN, node.path);
	settings_differ(
		cleaning->settings,
		"Arguments may hold credentials, so these commands were let out of the sandbox with any arguments",
		node.path);
	return json_sprintf("%.*s *", (int)len, text);
}

/* As in a .gitignore, a denied name with no slash before its end counts at any depth. */
static void claim_path(struct claims *claims, enum policy_list list, const char *path)
{
	const char *slash = strchrnul(path, '/');
	bool floats = list >= POLICY_HIDE && !strchr("/~", *path) &&
	              !text_starts_with(path, "./") && !text_starts_with(path, "../") &&
	              !text_starts_with(path, "**") &&
	              (!*slash || !slash[1] || strcmp(slash, "/**") == 0);
	if (*path == '!')
		settings_differ(claims->settings, CLAIMS_UNSTATED, path);
	else if (*path == '/' && path[1] != '/')
		claims_add(claims, list, CLAUDE_FOLDER, path + 1);
	else
		claims_add(claims, list, floats ? POLICY_WORKSPACE "/**" : POLICY_WORKSPACE, path);
}

void claude_rules_claim(struct claims *claims, json_t *rules, bool allows)
{
	struct rule rule;
	size_t i;
	json_t *text;
	json_array_foreach (rules, i, text) {
		if (!split(&rule, json_string_value(text)) || !*rule.subject)
			continue;
		if (strcmp(rule.tool, "WebFetch") == 0 && text_starts_with(rule.subject, DOMAIN))
			(allows ? domains_allow : domains_deny)(&claims->domains,
			                                        rule.subject + strlen(DOMAIN));
		else if (strcmp(rule.tool, "Edit") == 0)
			claim_path(claims, allows ? POLICY_WRITE : POLICY_PROTECT, rule.subject);
		else if (strcmp(rule.tool, "Read") == 0 && !allows)
			claim_path(claims, POLICY_HIDE, rule.subject);
		else if (text_has_word(FILE_TOOLS, rule.tool) && !allows)
			settings_differ(
				claims->settings,
				"Claude Code takes paths only from Read and Edit rules, so the policy does not claim these",
				json_string_value(text));
	}
}
