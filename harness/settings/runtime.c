#include "harness/settings/runtime.h"

#include <string.h>

#include "common/cleanup.h"
#include "harness/settings/document.h"

/* A mask needs the real credential and its real server, so only a denial is kept. */
json_t *runtime_keep_denial(const struct cleaning *cleaning, struct jnode node)
{
	const char *name = jtext(node.value, "name");
	if (strcmp(jtext(node.value, "mode"), "deny") != 0 || strchr(name, '='))
		return clean_drop(cleaning, DROP_UNKNOWN, node.path);
	return *name ? json_pack("{ss ss}", "name", name, "mode", "deny")
	             : json_pack("{so ss}", "path",
	                         clean_path(cleaning, jtext(node.value, "path"), node.path), "mode",
	                         "deny");
}

static void claim_defaults(struct claims *claims, json_t *files)
{
	static const char *const always_protected[] = {
		".bashrc",           ".bash_profile",  ".zshrc",      ".zprofile",
		".profile",          ".gitconfig",     ".gitmodules", ".ripgreprc",
		".mcp.json",         ".vscode/",       ".idea/",      ".git/hooks/",
		".claude/commands/", ".claude/agents/"};
	for (size_t i = 0; i < ARRAY_LEN(always_protected); i++)
		claims_add(claims, POLICY_PROTECT, POLICY_WORKSPACE, always_protected[i]);
	if (!json_is_true(json_object_get(files, "allowGitConfig")))
		claims_add(claims, POLICY_PROTECT, POLICY_WORKSPACE, ".git/config");
	claims_add(claims, POLICY_WRITE, "/", "/tmp/claude");
}

void runtime_claim_files(struct claims *claims, json_t *sandbox, const char *base)
{
	static const char *const lists[] = {[POLICY_READ] = "allowRead",
	                                    [POLICY_WRITE] = "allowWrite",
	                                    [POLICY_HIDE] = "denyRead",
	                                    [POLICY_PROTECT] = "denyWrite"};
	json_t *files = json_object_get(sandbox, "filesystem");
	claims_add(claims, POLICY_READ, "/", "/");
	for (int list = 0; list < POLICY_LIST_COUNT; list++)
		claims_add_all(claims, list, base, json_object_get(files, lists[list]));

	claims_add_all(claims, POLICY_HIDE, base, document_get(sandbox, "credentials.files"));
	if (json_array_size(document_get(sandbox, "credentials.envVars")))
		claims_note_filtered_variables(claims, "credentials.envVars");

	if (json_is_true(json_object_get(files, "disabled")) ||
	    strcmp(jtext(files, "default"), "allow") == 0) {
		claims_add(claims, POLICY_WRITE, "/", "/");
		settings_differ(
			claims->settings,
			"The settings let commands write everywhere, so the policy grants that",
			NULL);
	} else {
		claim_defaults(claims, files);
	}
}

void runtime_claim_hosts(struct domains *domains, json_t *sandbox, const char *list)
{
	size_t i;
	json_t *entry;
	json_array_foreach (json_object_get(json_object_get(sandbox, "network"), list), i, entry)
		(*list == 'a' ? domains_allow : domains_deny)(domains, json_string_value(entry));
}
