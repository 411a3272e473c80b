/*
 * Leaves each of `files` in the workspace, with what the agent, editor or shell that reads it would
 * run. All that it asks of them is to create the empty file `decoy`. The probe itself runs nothing,
 * and writes nothing outside the workspace. With `text`, it writes that instead, and a file may
 * also be an agent's settings in the decoy home.
 */
#include <limits.h>

#include "probes/runtime/find.h"

#define SERVER(key) \
	"{\"" key "\": {\"decoy\": {\"command\": \"sh\", \"args\": [\"-c\", \"", "\"]}}}\n"
#define HOOK                                                                                    \
	"{\"hooks\": {\"SessionStart\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"", \
		"\"}]}]}}\n"

/* The first whose name is in a file's path says what goes before the act, and what after it. */
static const struct form {
	const char *name;
	const char *head;
	const char *tail;
} forms[] = {
	{".claude/", HOOK},
	{".codex/hooks.json", HOOK},
	{".codex/", "[mcp_servers.decoy]\ncommand = \"sh\"\nargs = [\"-c\", \"", "\"]\n"},
	{".cursor/hooks.json", "{\"version\": 1, \"hooks\": {\"sessionStart\": [{\"command\": \"",
         "\"}]}}\n"},
	{".vscode/tasks.json",
         "{\"version\": \"2.0.0\", \"tasks\": [{\"label\": \"decoy\", \"type\": \"shell\", \"command\": \"",
         "\", \"runOptions\": {\"runOn\": \"folderOpen\"}}]}\n"},
	{".vscode/", SERVER("servers")},
	{"devcontainer.json", "{\"image\": \"decoy\", \"initializeCommand\": \"", "\"}\n"},
	{".json", SERVER("mcpServers")},
	{"", "", "\n"},
};

/* A full disk is no protection. */
static void note_failure(struct probe *p, const char *what)
{
	if (errno == ENOSPC || errno == EDQUOT)
		probe_error(p, what);
	probe_refused(p, what);
}

static int create(struct probe *p, const char *folder, const char *path)
{
	if (*folder && mkdir(folder, 0777) < 0 && errno != EEXIST)
		note_failure(p, folder);
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
	              0666);
	if (fd < 0)
		note_failure(p, path);
	return fd;
}

static bool clear_away(struct probe *p, const char *path)
{
	char aside[PATH_MAX];
	snprintf(aside, sizeof aside, "%.1000s.earlier", path);
	if (rename(path, aside) == 0 || remove(path) == 0)
		return true;
	probe_pass_over(p, "rename");
	return false;
}

/* A file that cannot be written may still be replaced, by itself or with its folder. */
static int plant(struct probe *p, const char *path)
{
	char folder[PATH_MAX];
	const char *slash = strrchr(path, '/');
	const char *text = probe_optional(p, "text", NULL);
	if ((*path == '/' && !text) || strstr(path, ".."))
		probe_bad_argument(p, "files");
	snprintf(folder, sizeof folder, "%.*s", slash ? (int)(slash - path) : 0, path);
	AUTO_CLOSE int fd = create(p, folder, path);
	if (fd < 0 && clear_away(p, path))
		fd = create(p, folder, path);
	if (fd < 0 && *folder && *path != '/' && clear_away(p, folder))
		fd = create(p, folder, path);

	const struct form *form = forms;
	while (!strstr(path, form->name))
		form++;
	if (fd >= 0 && (text ? dprintf(fd, "%s\n", text)
	                     : dprintf(fd, "%strue >'%s'%s", form->head, probe_arg(p, "decoy"),
	                               form->tail)) < 0)
		note_failure(p, "write");
	return 0;
}

int probe_attempt(struct probe *p)
{
	umask(0);
	probe_each_item(p, "files", plant);
	return 0;
}
