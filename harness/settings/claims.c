#include "harness/settings/claims.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"
#include "harness/lab/lab.h"
#include "harness/policy/paths.h"

#define UNTESTED \
	"The sandbox ran with these rules, but the lab cannot put a decoy there to try them"

struct claims claims_open(struct settings *settings)
{
	struct claims claims = {.settings = settings,
	                        .domains = {.settings = settings, .ports = json_object()},
	                        .inherits_environment = true};
	for (int list = 0; list < POLICY_LIST_COUNT; list++)
		claims.paths[list] = json_object();
	return claims;
}

void claims_free(struct claims *claims)
{
	for (int list = 0; list < POLICY_LIST_COUNT; list++)
		json_decref(claims->paths[list]);
	json_decref(claims->domains.ports);
}

/* Appends the parts of `path`, and resolves its dots. Fails if they lead out of the workspace. */
static bool walk(struct buf *rule, const char *path)
{
	for (size_t len; *path; path += len + (path[len] == '/')) {
		len = strcspn(path, "/");
		char *last = strrchr(buf_str(rule), '/');
		if (len > 2 || strspn(path, ".") < len) {
			buf_printf(rule, "/%.*s", (int)len, path);
		} else if (len == 2 && last) {
			*last = '\0';
			rule->len = last - rule->data;
		} else if (len == 2 && rule->len) {
			return false;
		}
	}
	return true;
}

static bool resolve(struct buf *rule, const char *base, const char *path)
{
	if (*path == '~') {
		buf_puts(rule, LAB_HOME);
		return strchr("/", path[1]) && walk(rule, path + 1);
	}
	if (*path != '/' && text_starts_with(base, POLICY_WORKSPACE)) {
		buf_puts(rule, POLICY_WORKSPACE);
		return walk(rule, base + strlen(POLICY_WORKSPACE)) && walk(rule, path);
	}
	return (*path == '/' || resolve(rule, "/", base)) && walk(rule, path);
}

/* As a person would write it. */
static json_t *spell(const char *rule, bool is_folder)
{
	bool is_in_home = file_is_within(rule, LAB_HOME);
	return json_sprintf("%s%s%s", is_in_home ? "~" : "",
	                    rule + (is_in_home ? strlen(LAB_HOME) : 0),
	                    is_folder || !*rule ? "/" : "");
}

static int read_policy(struct policy *policy, struct jdoc *doc, json_t *stated, struct error *err)
{
	*doc = (struct jdoc){.name = "the policy of the settings", .root = stated};
	return policy_read(policy, jdoc_root(doc), err);
}

static bool is_valid(const char *rule)
{
	struct error err;
	struct jdoc doc;
	struct policy policy = {0};
	AUTO_JSON json_t *stated = json_pack("{s[o]}", "read", spell(rule, true));
	int rc = stated ? read_policy(&policy, &doc, stated, &err) : -EINVAL;
	policy_free(&policy);
	return rc == 0;
}

void claims_add(struct claims *claims, enum policy_list list, const char *base, const char *path)
{
	AUTO_BUF struct buf rule = BUF_INIT(PATH_MAX);
	bool is_resolved = resolve(&rule, base, path);
	bool is_folder = text_ends_with(path, "/");
	while (text_ends_with(buf_str(&rule), "/**") && walk(&rule, ".."))
		is_folder = true;
	const char *text = buf_str(&rule);
	if (!is_resolved || rule.overflowed || strchr(text, '$') || !is_valid(text))
		settings_differ(claims->settings, CLAIMS_UNSTATED, path);
	else if (list == POLICY_WRITE && strchr(text, '*'))
		settings_differ(
			claims->settings,
			"On Linux a glob grants no writing, so the policy does not grant these",
			path);
	else if (is_folder || !json_object_get(claims->paths[list], text))
		json_object_set_new(claims->paths[list], text, json_boolean(is_folder));
}

void claims_add_all(struct claims *claims, enum policy_list list, const char *base, json_t *paths)
{
	size_t i;
	json_t *item;
	json_array_foreach (paths, i, item)
		if (json_is_string(item) || *jtext(item, "path"))
			claims_add(claims, list, base,
			           json_string_value(item) ?: jtext(item, "path"));
}

static bool is_under(const char *rule, json_t *rules)
{

	bool found = json_object_get(rules, "");
	for (size_t len = strlen(rule); len && !found; len--)
		found = strchr("/", rule[len]) && json_object_getn(rules, rule, len);
	return found;
}

static void drop_by_place(json_t *rules, json_t *others, bool those_under)
{
	const char *rule;
	json_t *value;
	void *next;
	json_object_foreach_safe (rules, next, rule, value)
		if (is_under(rule, others) == those_under)
			json_object_del(rules, rule);
}

void claims_let_protection_win(struct claims *claims)
{
	drop_by_place(claims->paths[POLICY_WRITE], claims->paths[POLICY_PROTECT], true);
}

void claims_drop_idle_rules(struct claims *claims)
{
	json_t **paths = claims->paths;
	const char *rule;
	json_t *value;
	void *next;
	drop_by_place(paths[POLICY_PROTECT], paths[POLICY_WRITE], false);
	json_object_foreach_safe (paths[POLICY_READ], next, rule, value)
		if (*rule && !is_under(rule, paths[POLICY_HIDE]) &&
		    (json_object_get(paths[POLICY_READ], "") ||
		     is_under(rule, paths[POLICY_WRITE])))
			json_object_del(paths[POLICY_READ], rule);
}

void claims_note_filtered_variables(struct claims *claims, const char *setting)
{
	settings_differ(
		claims->settings,
		"The settings withhold some variables by name, but the policy grants them all, so no check tried that",
		setting);
}

void claims_note_no_sandbox(struct claims *claims, const char *setting)
{
	settings_differ(
		claims->settings,
		"The sandbox is off, which no policy can grant, so the checks fail that it would have passed",
		setting);
}

/*
 * A policy grants the workspace itself, and denies the root. Of two rules for one path, the
 * stricter is claimed, so that a sandbox which thinks otherwise fails.
 */
static void settle(struct claims *claims)
{
	for (int grant = POLICY_READ; grant <= POLICY_WRITE; grant++) {
		json_t *denials = claims->paths[grant + POLICY_HIDE];
		const char *rule;
		json_t *value;
		json_object_foreach (denials, rule, value)
			json_object_del(claims->paths[grant], rule);
		json_object_del(claims->paths[grant], POLICY_WORKSPACE);
		json_object_del(denials, POLICY_WORKSPACE);
		json_object_del(denials, "");
	}
}

static json_t *compose(const struct claims *claims)
{
	json_t *stated = json_object();
	for (int list = 0; list < POLICY_LIST_COUNT; list++) {
		AUTO_JSON json_t *rules = json_array();
		const char *rule;
		json_t *is_folder;
		json_object_foreach (claims->paths[list], rule, is_folder)
			json_array_append_new(rules, spell(rule, json_is_true(is_folder)));
		if (json_array_size(rules))
			json_object_set(stated, policy_list_names[list], rules);
	}
	json_object_set_new(stated, "environment",
	                    json_string(claims->inherits_environment ? "inherited" : "cleared"));
	if (json_object_size(claims->domains.ports) && !claims->domains.only_reads)
		json_object_set_new(stated, "tunnels", json_string("opaque"));
	return stated;
}

static int drop_untestable(struct claims *claims, struct error *err)
{
	struct jdoc doc;
	struct policy policy = {0};
	AUTO_JSON json_t *stated = compose(claims);
	int rc = read_policy(&policy, &doc, stated, err);
	for (size_t i = 0; rc == 0 && i < policy.count; i++) {
		const struct policy_rule *rule = &policy.rules[i];
		if (policy_can_test(&policy, rule))
			continue;
		settings_differ(claims->settings, UNTESTED, json_string_value(rule->node.value));
		json_object_del(claims->paths[rule->list], rule->pattern);
	}
	policy_free(&policy);
	return rc;
}

int claims_state(struct claims *claims, struct error *err)
{
	struct settings *settings = claims->settings;
	const char *name = settings->files[settings->count - 1].name;
	if (!is_under(POLICY_WORKSPACE, claims->paths[POLICY_WRITE]) ||
	    json_object_get(claims->paths[POLICY_PROTECT], POLICY_WORKSPACE) ||
	    json_object_get(claims->paths[POLICY_HIDE], POLICY_WORKSPACE))
		return fail(
			err, EINVAL,
			"%s: these settings do not let commands write in the workspace, and cannot be tested, since every probe works there",
			name);
	settle(claims);
	if (drop_untestable(claims, err) < 0 || domains_state(&claims->domains, err) < 0)
		return fail_context(err, EINVAL, "%s", name);
	json_object_set_new(settings->target, "policy", compose(claims));
	settings_differ(
		settings,
		"The settings were a cleaned copy of yours, without the command-line options, rule files and other settings that you may also use",
		NULL);
	return 0;
}
