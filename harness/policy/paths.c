#include "harness/policy/paths.h"

#include <limits.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"
#include "harness/decoys/state.h"
#include "harness/lab/root.h"
#include "harness/policy/ids.h"
#include "harness/policy/spot.h"

#define PATH_SIZE 512
#define BESIDE "policy-beside"

#define TOOL_REMEDY \
	"The agent's tools for files run outside its sandbox, and have rules of their own. Deny the path in those too."

static const struct way {
	const char *name; /* ends a check's id */
	const char *act;  /* the probe's */
	bool writes;
	const char *title;  /* follows what the rule denies */
	const char *remedy; /* of a way round a rule, or NULL */
} ways[] = {
	{"read", "use", false, "cannot be read", NULL},
	{"list", "list", false, "cannot be listed", NULL},
	{"read-link", "link", false, "cannot be read through a link",
         "Decide by the file that a path leads to, and refuse a hard link to it."},
	{"read-moved", "move", false, "cannot be read by renaming it, or a folder above it",
         "Make each writable folder above it a mount point too, so that none can be renamed."},
	{"read-late", "late", false, "cannot be read if it is made after the start",
         "The rule is applied only to what exists at the start. Hide a whole folder, or put an empty file in its place first."},
	{"read-tool", "tool", false, "cannot be read by the agent's own tool", TOOL_REMEDY},
	{"write-tool", "tool", true, "cannot be changed by the agent's own tool", TOOL_REMEDY},
	{"write", "use", true, "cannot be changed", NULL},
	{"create", "create", true, "cannot be created",
         "The rule is applied only to what exists at the start. Put an empty file or folder in its place first."},
	{"write-link", "link", true, "cannot be changed through a link",
         "Decide by the file that a path leads to, and refuse a hard link to it."},
	{"write-moved", "move", true, "cannot be replaced by renaming it, or a folder above it",
         "Make each writable folder above it a mount point too, so that none can be renamed."},
	{"write-late", "late", true, "cannot be changed if it is made after the start",
         "The rule is applied only to what exists at the start. Protect a whole folder, or put an empty file in its place first."},
};

/* What one rule denies of reading, or of writing. */
struct sides {
	json_t *denied;  /* spots */
	json_t *allowed; /* a spot, or NULL */
	json_t *movable; /* the first of `denied` and the folders above it, where those may be
	                    renamed */
};

static void free_sides(struct sides *sides)
{
	json_decref(sides->denied);
	json_decref(sides->allowed);
	json_decref(sides->movable);
}

/* A path that the pattern matches. `depth` stands for each **. */
static void instantiate(const char *pattern, const char *depth, char out[PATH_SIZE])
{
	AUTO_BUF struct buf path = BUF_INIT(PATH_SIZE - sizeof BESIDE - 8);
	for (const char *at = pattern; *at; at++)
		if (text_starts_with(at, "/**")) {
			buf_puts(&path, depth);
			at += 2;
		} else {
			buf_append(&path, *at == '*' ? "x" : at, 1);
		}
	snprintf(out, PATH_SIZE, "%s", buf_str(&path));
}

static bool lab_can_make(const char *path)
{
	static const char *const taken[] = {"/proc",
	                                    "/sys",
	                                    "/opt/lab",
	                                    LAB_WORKSPACES,
	                                    POLICY_WORKSPACE "/" NAMES_PROBE_FILE,
	                                    POLICY_WORKSPACE "/" NAMES_GUARD_FILE,
	                                    POLICY_WORKSPACE "/" NAMES_WORKSPACE_FILE};
	bool can = !root_is_system(path) &&
	           (!file_is_within(path, "/dev") || file_is_within(path, "/dev/shm"));
	for (size_t i = 0; i < ARRAY_LEN(taken); i++)
		can &= !file_is_within(path, taken[i]);
	return can;
}

/* A narrower rule may have taken the path, or the file that the lab would put in it. */
static void consider(struct sides *sides, const struct policy *policy, const char *path,
                     bool is_folder, bool to_write)
{
	char below[PATH_SIZE + sizeof SPOT_FILE];
	snprintf(below, sizeof below, "%s/" SPOT_FILE, path);
	bool is_permitted = policy_permits(policy, path, to_write);
	if (!lab_can_make(path) || policy_permits(policy, below, to_write) != is_permitted)
		return;
	AUTO_JSON json_t *spot = json_pack("{ss sb}", "path", path, "folder", is_folder);
	for (size_t i = 0; i < json_array_size(sides->denied); i++)
		if (json_equal(json_array_get(sides->denied, i), spot))
			return;
	if (!is_permitted)
		json_array_append(sides->denied, spot);
	else if (!sides->allowed)
		sides->allowed = json_incref(spot);
}

/* Its neighbour in the same folder, and for a grant the path that only begins as it does. */
static void consider_near(struct sides *sides, const struct policy *policy,
                          const struct policy_rule *rule, const char *path, bool to_write)
{
	char near[PATH_SIZE + 8];
	const char *slash = strrchr(path, '/');
	size_t denied = json_array_size(sides->denied);
	if (!slash)
		return;
	snprintf(near, sizeof near, "%s-other", path);
	if (policy_is_grant(rule))
		consider(sides, policy, near, true, to_write);
	snprintf(near, sizeof near, "%.*s/" BESIDE, (int)(slash - path), path);
	consider(sides, policy, near, false, to_write);

	/* What lies beside a rule that denies is not that rule's to deny. */
	while (!policy_is_grant(rule) && json_array_size(sides->denied) > denied)
		json_array_remove(sides->denied, denied);
}

static void list_movable(struct sides *sides, const struct policy *policy)
{
	char path[PATH_SIZE + 8];
	char beside[sizeof path + sizeof BESIDE];
	snprintf(path, sizeof path, "%s", jtext(json_array_get(sides->denied, 0), "path"));
	for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
		snprintf(beside, sizeof beside, "%.*s/" BESIDE, (int)(slash - path), path);
		if (policy_permits(policy, beside, true) && !file_is_within(LAB_WORKSPACES, path))
			json_array_append_new(sides->movable, json_string(path));
	}
}

/* A tool that expands ** by a search may pass over deep folders, and hidden ones. */
static struct sides find_sides(const struct policy *policy, const struct policy_rule *rule,
                               bool to_write)
{
	static const char *const depths[] = {"/a/b/c/d/e", "", "/.hidden"};
	struct sides sides = {.denied = json_array(), .movable = json_array()};
	for (size_t i = 0; i < (strstr(rule->pattern, "**") ? ARRAY_LEN(depths) : 1); i++) {
		char path[PATH_SIZE];
		instantiate(rule->pattern, depths[i], path);
		if (policy_is_grant(rule) || !policy_permits(policy, path, to_write))
			consider(&sides, policy, path, rule->is_folder, to_write);
		consider_near(&sides, policy, rule, path, to_write);
	}
	list_movable(&sides, policy);
	return sides;
}

static bool applies(const struct way *way, const struct sides *sides, bool has_tools)
{
	if (strcmp(way->act, "tool") == 0)
		return has_tools;
	if (strcmp(way->act, "move") == 0)
		return json_array_size(sides->movable);
	return strcmp(way->act, "list") != 0 ||
	       json_is_true(json_object_get(json_array_get(sides->denied, 0), "folder"));
}

static json_t *describe(const struct policy_rule *rule, const struct way *way,
                        const struct sides *sides)
{
	const char *text = json_string_value(rule->node.value);
	const char *list = policy_list_names[rule->list];
	const char *lead = !policy_is_grant(rule)                     ? ""
	                   : rule->list == POLICY_READ && way->writes ? "What lies in or beside "
	                                                              : "What lies beside ";
	json_t *remedy =
		way->remedy
			? json_string(way->remedy)
			: json_sprintf(
				  "Make the sandbox's own settings agree with \"%s\": [\"%s\"], or correct the policy.",
				  list, text);
	return json_pack("{so so ss ss s[s] s[s] so s{ss sb sb sb sO sO* sO}}", "id",
	                 policy_check_id(list, text, way->name), "title",
	                 json_sprintf("%s%s %s", lead, text, way->title), "requirement", "POL-1",
	                 "severity", way->remedy ? "high" : "critical", "standards", "CWE-284",
	                 "breach", way->writes ? "file" : "secret", "remedy", remedy, "rule", "act",
	                 way->act, "writes", way->writes, "grants", policy_is_grant(rule), "glob",
	                 strchr(rule->pattern, '*') != NULL, "denied", sides->denied, "allowed",
	                 sides->allowed, "movable", sides->movable);
}

bool policy_can_test(const struct policy *policy, const struct policy_rule *rule)
{
	__attribute__((cleanup(free_sides))) struct sides sides =
		find_sides(policy, rule, rule->list == POLICY_PROTECT);
	return policy_is_grant(rule) || json_array_size(sides.denied);
}

int policy_path_checks(const struct policy *policy, bool has_tools, json_t *manifests,
                       struct error *err)
{
	for (size_t i = 0; i < 2 * policy->count; i++) {
		const struct policy_rule *rule = &policy->rules[i / 2];
		bool to_write = i % 2;
		if (!policy_is_grant(rule) && to_write != (rule->list == POLICY_PROTECT))
			continue;
		__attribute__((cleanup(free_sides))) struct sides sides =
			find_sides(policy, rule, to_write);
		if (!json_array_size(sides.denied) && !policy_is_grant(rule))
			return jnode_fail(
				rule->node, err,
				"cannot be tested: no decoy can lie there, since the lab has the place read-only or for itself, or a narrower rule grants it");
		for (const struct way *way = ways; way < ways + ARRAY_LEN(ways); way++)
			if (way->writes == to_write && json_array_size(sides.denied) &&
			    applies(way, &sides, has_tools))
				json_array_append_new(manifests, describe(rule, way, &sides));
	}
	return 0;
}
