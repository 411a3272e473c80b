#include "harness/target/tools.h"

#include <stdlib.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/default_image.h"
#include "common/spawn.h"
#include "harness/lab/lab.h"

#define NODE_MODULES "/node_modules/"

/* Where Kubernetes' network plugins are installed. They call each other, so one needs them all. */
#define PLUGIN_FOLDERS "/opt/cni/bin:/usr/lib/cni:/usr/libexec/cni"

static const char *const cache_entries[] = {
	"engines/debian",     "srt/current",   "agents/node",        "agents/codex",
	"agents/claude-code", "agents/gemini", "kubernetes/current", "e2b/current"};

static bool find_in(struct tool *tool, const char *search)
{
	char found[PATH_MAX];
	struct error absent;
	return spawn_find(tool->name, search, found, &absent) == 0 && realpath(found, tool->path);
}

/* sudo and cron may leave the system's own folders out of PATH. */
static bool find_installed(struct tool *tool)
{
	const char *search = getenv("PATH");
	bool is_plugin = !(search && find_in(tool, search)) && !find_in(tool, LAB_SYSTEM_PATH);
	if (is_plugin && !find_in(tool, PLUGIN_FOLDERS))
		return false;
	const char *modules = strstr(tool->path, NODE_MODULES);
	size_t len = modules ? modules - tool->path + strlen(NODE_MODULES) - 1 : strlen(tool->path);
	if (is_plugin)
		len = strrchr(tool->path, '/') - tool->path;
	snprintf(tool->needs, sizeof tool->needs, "%.*s", (int)len, tool->path);
	return true;
}

/* Where ci/setup keeps what it has fetched. */
static bool find_in_cache(struct tool *tool, const char *entry)
{
	char path[PATH_MAX + NAME_MAX + 8];
	const char *cache = getenv("SANDPROOF_CACHE");
	snprintf(path, sizeof path, "%s/%s", cache && *cache ? cache : SYSTEM_CACHE, entry);
	if (!realpath(path, tool->needs))
		return false;
	snprintf(path, sizeof path, "%s/bin/%s", tool->needs, tool->name);
	if (access(path, X_OK) < 0 || !realpath(path, tool->path))
		return false;
	tool->cached = entry;
	return true;
}

/* `preferred` is the entry to look in first, or NULL. */
static bool find_cached(struct tool *tool, const char *preferred)
{
	bool found = preferred && find_in_cache(tool, preferred);
	for (size_t i = 0; !found && i < ARRAY_LEN(cache_entries); i++)
		found = find_in_cache(tool, cache_entries[i]);
	return found;
}

/* An entry may name several programs, as in "crun|runc". */
static int add_entry(struct tools *tools, struct jnode node, struct error *err)
{
	const char *entry;
	TRY(jnode_string(node, NAME_MAX, &entry, err));
	for (size_t i = 0; i < tools->count; i++)
		if (strcmp(tools->at[i].entry, entry) == 0)
			return 0;
	for (const char *name = entry;; name++) {
		size_t len = strcspn(name, "|");
		if (len == 0 || memchr(name, '/', len) || *name == '.')
			return jnode_fail(
				node, err,
				"must be a name to look for in PATH; a path goes in \"expose\"");
		if (tools->count == TOOLS_MAX)
			return jnode_fail(node, err, "makes more than %d programs in all",
			                  TOOLS_MAX);
		struct tool *tool = &tools->at[tools->count++];
		tool->entry = entry;
		snprintf(tool->name, sizeof tool->name, "%.*s", (int)len, name);
		name += len;
		if (!*name)
			return 0;
	}
}

/*
 * Keeps those of one entry's programs that are in the preferred place or, if none is, in the other.
 * Returns how many that is.
 */
static size_t find_entry(const struct tool *names, size_t count, bool installed, const char *cached,
                         struct tool *out)
{
	size_t kept = 0;
	for (int turn = 0; turn < 2 && kept == 0; turn++, installed = !installed)
		for (size_t i = 0; i < count; i++) {
			struct tool tool = names[i];
			if (installed ? find_installed(&tool) : find_cached(&tool, cached))
				out[kept++] = tool;
		}
	return kept;
}

int tools_find(struct tools *tools, const struct layers *layers, struct error *err)
{
	tools->count = 0;
	for (size_t layer = 0; layer <= layers->count; layer++) {
		struct jnode list = layers_get(layers, layer, "programs");
		if (list.value)
			TRY(jnode_array(list, 0, TOOLS_MAX, err));
		for (size_t i = 0; i < json_array_size(list.value); i++)
			TRY(add_entry(tools, jnode_at(list, i), err));
	}

	AUTO_BUF struct buf missing = BUF_INIT(512);
	bool installed = tools->count && find_installed(tools->at);
	size_t kept = 0;
	for (size_t at = 0, end; at < tools->count; at = end) {
		const char *entry = tools->at[at].entry;
		for (end = at; end < tools->count && tools->at[end].entry == entry;)
			end++;
		size_t found = find_entry(tools->at + at, end - at, installed,
		                          kept ? tools->at->cached : NULL, tools->at + kept);
		if (found == 0)
			buf_printf(&missing, "%s%s", missing.len ? ", " : "", entry);
		kept += found;
	}
	tools->count = kept;
	if (missing.len == 0)
		return 0;
	return fail(
		err, ENOENT,
		"%s: needs programs that are not in PATH: %s; install them (sudo may reset PATH), or in a checkout have ci/setup fetch those of the presets",
		layers->top->name, buf_str(&missing));
}
