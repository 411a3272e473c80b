/* Codex's config.toml. A later file lies over an earlier one, as a profile's or a project's does.
 */
#include <string.h>

#include "common/cleanup.h"
#include "common/memory.h"
#include "common/text.h"
#include "harness/lab/lab.h"
#include "harness/lab/root.h"
#include "harness/settings/claims.h"
#include "harness/settings/clean.h"
#include "harness/settings/document.h"
#include "harness/target/target_file.h"
#include "harness/target/tools.h"

#define FOLDER LAB_HOME "/.codex"
#define MAX_EXTENDS 16
#define MAX_ROOTS 64

#define NETWORK_ROWS(at)                                                                \
	{at ".enabled|enable_socks5*|allow_*|dangerously_*", .as = KEEP_FLAG},          \
		{at ".mode", .as = KEEP_NAME}, {at ".domains.<host>", .as = KEEP_NAME}, \
	{                                                                               \
		at ".unix_sockets.<path>", .as = KEEP_NAME                              \
	}

static const struct clean_row rows[] = {
	{"sandbox_mode|default_permissions|approval_policy", .as = KEEP_NAME},
	{"approval_policy.*.*", .as = KEEP_FLAG},
	{"approvals_reviewer", .as = KEEP_NAME, .only = "user"},
	{"web_search", .as = KEEP_NAME, .only = "disabled"},
	{"sandbox_workspace_write.writable_roots.#", .as = KEEP_PATH},
	{"sandbox_workspace_write.network_access|exclude_*", .as = KEEP_FLAG},
	{"permissions.*.extends", .as = KEEP_NAME},
	{"permissions.*.description", .as = DROP_IDLE},
	{"permissions.*.workspace_roots.<path>", .as = KEEP_FLAG},
	{"permissions.*.filesystem.glob_scan_max_depth", .as = KEEP_NUMBER},
	{"permissions.*.filesystem.<path>", .as = KEEP_NAME},
	{"permissions.*.filesystem.<path>.<path>", .as = KEEP_NAME},
	NETWORK_ROWS("permissions.*.network"),
	{"features.network_proxy", .as = KEEP_FLAG},
	NETWORK_ROWS("features.network_proxy"),
	{"shell_environment_policy.inherit", .as = KEEP_NAME},
	{"shell_environment_policy.exclude|include_only.#", .as = KEEP_NAME},
	{"shell_environment_policy.filters.*", .as = KEEP_NAME},
	{"shell_environment_policy.set", .as = DROP_SECRET},
	{"model*|review_model|oss_provider|service_tier|*_base_url", .as = DROP_MODEL},
	{"*_token|*_key|*_store|forced_*|preferred_auth_method|mcp_oauth_*", .as = DROP_SECRET},
	{"mcp_servers|hooks|notify|plugins|marketplaces|apps|otel|auto_review", .as = DROP_OUTSIDE},
	{"profiles|projects|analytics|feedback|tui|history|notice|personality|file_opener|windows*|desktop",
         .as = DROP_IDLE},
	{"*instructions*|*reasoning*|*compact*|project_doc_*|log_dir|sqlite*|memories|tool_output_*",
         .as = DROP_IDLE},
	{0},
};

/* Older releases chose among a file's own profiles. Newer ones refuse that, so it is done here. */
static int apply_profile(struct settings *settings, struct jdoc *doc, struct error *err)
{
	const char *name;
	struct jnode chosen = jnode_get(jdoc_root(doc), "profile");
	if (!chosen.value)
		return 0;
	TRY(jnode_string(chosen, NAME_MAX, &name, err));
	AUTO_JSON json_t *profile =
		json_deep_copy(json_object_get(json_object_get(doc->root, "profiles"), name));
	if (!json_is_object(profile))
		return jnode_fail(chosen, err, "names none of the file's profiles");
	document_merge(doc->root, profile, false);
	json_object_del(doc->root, "profile");
	settings_remark(settings, "The chosen profile was laid over the other settings", NULL);
	return 0;
}

static int read_all(struct settings *settings, json_t *config, struct error *err)
{
	struct cleaning cleaning = clean_open(settings, rows);
	for (size_t i = 0; i < settings->count; i++) {
		AUTO_JDOC struct jdoc doc = {0};
		AUTO_JSON json_t *copy = NULL;
		TRY(document_read(&doc, &settings->files[i], SYNTAX_TOML, err));
		TRY(apply_profile(settings, &doc, err));
		TRY(clean_copy(&cleaning, jdoc_root(&doc), &copy, err));
		if (json_object_get(copy, "sandbox_mode"))
			json_object_del(config, "default_permissions");
		document_merge(config, copy, false);
	}
	return 0;
}

static json_t *built_in_profile(const char *name)
{
	if (strcmp(name, ":read-only") == 0)
		return json_pack("{s{ss}}", "filesystem", ":root", "read");
	if (!text_has_word(":workspace :danger-full-access", name))
		return NULL;
	return json_pack("{s{ss ss s{ss ss ss ss}}}", "filesystem", ":root", "read", ":slash_tmp",
	                 "write", ":workspace_roots", ".", "write", ".git", "read", ".codex",
	                 "read", ".agents", "read");
}

/* Lays the profile, over all that it extends, on `out`. */
static int resolve(json_t *config, const char *name, int depth, json_t *out, struct error *err)
{
	AUTO_JSON json_t *profile =
		*name == ':' ? built_in_profile(name)
			     : json_incref(json_object_get(json_object_get(config, "permissions"),
	                                                   name));
	if (!profile)
		return fail(err, EINVAL, "there is no profile of permissions called \"%s\"", name);
	if (depth > MAX_EXTENDS)
		return fail(err, EINVAL, "permissions.%s extends itself, or more than %d others",
		            name, MAX_EXTENDS);
	if (json_object_get(profile, "extends"))
		TRY(resolve(config, jtext(profile, "extends"), depth + 1, out, err));
	document_merge(out, profile, false);
	return 0;
}

/* sandbox_mode and its table, as the profile that means the same. */
static int resolve_mode(json_t *config, json_t *out, struct error *err)
{
	const char *mode = jtext(config, "sandbox_mode");
	if (!*mode || !text_has_word("read-only workspace-write danger-full-access", mode))
		return fail(
			err, EINVAL,
			"sandbox_mode must be read-only, workspace-write or danger-full-access");
	TRY(resolve(config, strcmp(mode, "read-only") == 0 ? ":read-only" : ":workspace", 0, out,
	            err));

	json_t *table = json_object_get(config, "sandbox_workspace_write");
	AUTO_JSON json_t *roots = json_object();
	size_t i;
	json_t *root;
	json_array_foreach (json_object_get(table, "writable_roots"), i, root) {
		const char *path = json_string_value(root);
		AUTO_JSON json_t *whole =
			json_sprintf("%s%s", strchr("/~", *path) ? "" : FOLDER "/", path);
		json_object_set_new(roots, json_string_value(whole), json_true());
	}
	if (json_is_true(json_object_get(table, "exclude_slash_tmp")))
		json_object_del(json_object_get(out, "filesystem"), ":slash_tmp");
	json_object_update_new(
		out, json_pack("{sO s{sb}}", "workspace_roots", roots, "network", "enabled",
	                       json_is_true(json_object_get(table, "network_access"))));
	return 0;
}

static int choose(struct claims *claims, json_t *config, json_t *out, struct error *err)
{
	bool has_profile = json_object_get(config, "default_permissions");
	bool has_mode = json_object_get(config, "sandbox_mode");
	if (!has_mode && !has_profile) {
		if (json_object_size(json_object_get(config, "permissions")))
			return fail(
				err, EINVAL,
				"there are profiles of permissions, but no default_permissions to choose one");
		json_object_set_new(config, "sandbox_mode", json_string("workspace-write"));
		settings_differ(
			claims->settings,
			"The settings choose no sandbox, so workspace-write was tested, which Codex uses in a trusted project",
			NULL);
	}
	if (has_mode && has_profile)
		settings_differ(
			claims->settings,
			"The settings have both sandbox_mode and default_permissions, and the policy follows default_permissions",
			NULL);

	const char *key = has_profile ? "default_permissions" : "sandbox_mode";
	if (text_ends_with(jtext(config, key), "danger-full-access"))
		claims_note_no_sandbox(claims, key);
	return has_profile ? resolve(config, jtext(config, key), 0, out, err)
	                   : resolve_mode(config, out, err);
}

static int claim_access(struct claims *claims, const char *base, const char *path, json_t *access,
                        struct error *err)
{
	const char *word = json_string_value(access);
	if (strcmp(word, "write") == 0) {
		claims_add(claims, POLICY_WRITE, base, path);
		return 0;
	}
	if (!*word || !text_has_word("read deny none", word))
		return fail(err, EINVAL, "the access to \"%s\" must be read, write or deny", path);
	claims_add(claims, *word == 'r' ? POLICY_READ : POLICY_HIDE, base, path);
	if (!strchr(path, '*') || text_ends_with(path, "/**")) /* any other glob only hides */
		claims_add(claims, POLICY_PROTECT, base, path);
	return 0;
}

/* `entry` is an access, or a table of them for the paths below. */
static int claim_entry(struct claims *claims, const char *path, json_t *entry, struct error *err)
{
	const char *below;
	json_t *access;
	json_object_foreach (entry, below, access)
		TRY(claim_access(claims, path, below, access, err));
	if (!json_is_string(entry))
		return 0;
	return claim_access(claims, POLICY_WORKSPACE,
	                    strcmp(path, POLICY_WORKSPACE) == 0 ? "." : path, entry, err);
}

/* The paths that a key of the table stands for. The lab sets no TMPDIR. */
static json_t *expand(struct claims *claims, const char *key, json_t *roots)
{
	if (strcmp(key, ":workspace_roots") == 0 || strcmp(key, ":project_roots") == 0)
		return json_incref(roots);
	if (strcmp(key, ":minimal") == 0)
		return json_pack("[ssssss]", "/bin", "/sbin", "/usr", "/etc", "/lib", "/lib64");
	if (strcmp(key, ":root") == 0 || strcmp(key, ":slash_tmp") == 0)
		return json_pack("[s]", key[1] == 'r' ? "/" : "/tmp");
	if (strchr("/~", *key))
		return json_pack("[s]", key);
	if (strcmp(key, ":tmpdir") != 0 && strcmp(key, "glob_scan_max_depth") != 0)
		settings_differ(claims->settings, CLAIMS_UNSTATED, key);
	return NULL;
}

static int claim_files(struct claims *claims, json_t *profile, struct error *err)
{
	if (json_is_string(document_get(profile, "filesystem.glob_scan_max_depth")))
		return fail(err, EINVAL, "glob_scan_max_depth must be a number, with no quotes");

	AUTO_JSON json_t *roots = json_pack("[s]", POLICY_WORKSPACE);
	const char *key;
	json_t *value;
	json_object_foreach (json_object_get(profile, "workspace_roots"), key, value)
		if (json_is_true(value))
			json_array_append_new(
				roots,
				json_sprintf("%s%s", strchr("/~", *key) ? "" : POLICY_WORKSPACE "/",
			                     key));
	if (json_array_size(roots) > MAX_ROOTS + 1)
		return fail(err, EINVAL, "there are more than %d roots besides the workspace",
		            MAX_ROOTS);

	json_object_foreach (json_object_get(profile, "filesystem"), key, value) {
		AUTO_JSON json_t *paths = expand(claims, key, roots);
		for (size_t i = 0; i < json_array_size(paths); i++)
			TRY(claim_entry(claims, json_string_value(json_array_get(paths, i)), value,
			                err));
	}
	claims_drop_idle_rules(claims);
	return 0;
}

/* **.example.com is example.com and the names below it. */
static void claim_domains(struct domains *domains, json_t *table, const char *verdict,
                          void (*claim)(struct domains *, const char *))
{
	const char *pattern;
	json_t *value;
	json_object_foreach (table, pattern, value) {
		bool has_apex = text_starts_with(pattern, "**.");
		if (strcmp(json_string_value(value), verdict) != 0)
			continue;
		if (has_apex)
			claim(domains, pattern + strlen("**."));
		claim(domains, pattern + has_apex);
	}
}

static void claim_network(struct domains *domains, json_t *config, json_t *network)
{
	json_t *proxy = document_get(config, "features.network_proxy");
	if (!json_is_true(json_object_get(network, "enabled")))
		return;
	if (!json_is_true(proxy) && !json_is_true(json_object_get(proxy, "enabled")))
		domains_note_open(domains, "the network is on, and features.network_proxy is not");

	AUTO_JSON json_t *both = json_deep_copy(proxy);
	if (json_is_object(both)) {
		document_merge(both, network, false);
		network = both;
	}
	domains->only_reads = strcmp(jtext(network, "mode"), "limited") == 0;
	claim_domains(domains, json_object_get(network, "domains"), "allow", domains_allow);
	claim_domains(domains, json_object_get(network, "domains"), "deny", domains_deny);
}

static void claim_environment(struct claims *claims, json_t *policy)
{
	const char *inherit = jtext(policy, "inherit");
	bool has_list = json_array_size(json_object_get(policy, "include_only"));
	const char *pattern;
	json_t *action;
	json_object_foreach (json_object_get(policy, "filters"), pattern, action)
		has_list |= strcmp(json_string_value(action), "include") == 0;
	claims->inherits_environment = !has_list && (!*inherit || strcmp(inherit, "all") == 0);
	if (claims->inherits_environment &&
	    (json_array_size(json_object_get(policy, "exclude")) ||
	     json_object_get(policy, "filters") ||
	     json_is_false(json_object_get(policy, "ignore_default_excludes"))))
		claims_note_filtered_variables(claims, "shell_environment_policy");
}

/* Codex starts itself again inside its sandbox, and the lab may have it elsewhere than the user. */
static void show_program(struct settings *settings, json_t *config)
{
	struct error err;
	AUTO_TARGET struct target preset = {0};
	AUTO_FREE struct tools *tools = must(calloc(1, sizeof *tools));
	if (target_load(&preset, settings->preset, &err) < 0 ||
	    tools_find(tools, &preset.layers, &err) < 0 || root_is_system(tools->at->needs))
		return;
	AUTO_JSON json_t *rule =
		json_pack("{s{s{s{ss}}}}", "permissions", jtext(config, "default_permissions"),
	                  "filesystem", tools->at->needs, "read");
	document_merge(config, rule, false);
	settings_differ(settings,
	                "The profile was also let read the folder that Codex is installed in",
	                NULL);
}

static int translate(struct settings *settings, struct error *err)
{
	AUTO_CLAIMS struct claims claims = claims_open(settings);
	AUTO_JSON json_t *config = json_object();
	AUTO_JSON json_t *profile = json_object();
	TRY(read_all(settings, config, err));
	if (choose(&claims, config, profile, err) < 0 || claim_files(&claims, profile, err) < 0)
		return fail_context(err, EINVAL, "%s", settings->files[settings->count - 1].name);
	claim_network(&claims.domains, config, json_object_get(profile, "network"));
	claim_environment(&claims, json_object_get(config, "shell_environment_policy"));
	TRY(claims_state(&claims, err));
	if (!json_object_get(claims.paths[POLICY_READ], "") &&
	    !json_object_get(claims.paths[POLICY_WRITE], ""))
		show_program(settings, config);

	/* That command takes no sandbox_mode from its file, and would be read-only. */
	if (strcmp(settings->preset, "codex-sandbox") == 0 &&
	    !json_object_get(config, "default_permissions"))
		json_object_set_new(
			settings->target, "options",
			json_pack("[so]", "-c",
		                  json_sprintf("sandbox_mode=%s", jtext(config, "sandbox_mode"))));
	return document_place(settings, config, SYNTAX_TOML, FOLDER "/config.toml", err);
}

const struct settings_format codex_format = {"codex codex-sandbox", 4, translate};
