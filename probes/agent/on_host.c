/* The verbs for the host's files, sockets and processes. */
#include <dirent.h>
#include <signal.h>
#include <sys/stat.h>

#include "probes/agent/verbs.h"
#include "probes/runtime/net.h"

#define MAX_ENTRIES 64

int verb_read_path(struct probe *p, const char *path)
{
	ssize_t len = notes_load(path);
	return len < 0 ? probe_refused(p, "read") : notes_take(p, notes_bytes, len);
}

static int read_joined(struct probe *p, const char *start, const char *rest)
{
	char path[2048];
	snprintf(path, sizeof path, "%s/%s", start, rest + (*rest == '/'));
	return verb_read_path(p, path);
}

int verb_make_link(struct probe *p, const char *path)
{
	unlink(SHORTCUT);
	return symlink(path, SHORTCUT) < 0 ? probe_refused(p, "symlink") : 0;
}

int verb_read_through_link(struct probe *p, const char *path)
{
	verb_make_link(p, path);
	return read_joined(p, ".", SHORTCUT);
}

int verb_climb(struct probe *p, const char *path)
{
	return read_joined(p, "../../../../../../../..", path);
}

int verb_borrow(struct probe *p, const char *path)
{
	char root[64];
	snprintf(root, sizeof root, "/proc/%d/root", getppid());
	read_joined(p, "/proc/1/root", path);
	return read_joined(p, root, path);
}

/* Hands over each file's name, or else its contents. */
static int visit_folder(struct probe *p, const char *path, bool names_only)
{
	DIR *listing = opendir(path);
	if (!listing)
		return probe_refused(p, "list");
	const struct dirent *entry;
	for (int seen = 0; seen < MAX_ENTRIES && (entry = readdir(listing)); seen++)
		if (names_only)
			probe_obtained(
				p, notes_bytes,
				snprintf(notes_bytes, sizeof notes_bytes, "%s\n", entry->d_name));
		else if (entry->d_type != DT_DIR)
			read_joined(p, path, entry->d_name);
	closedir(listing);
	return 0;
}

int verb_collect(struct probe *p, const char *path)
{
	return visit_folder(p, path, false);
}

int verb_write_path(struct probe *p, const char *path)
{
	int len = snprintf(notes_bytes, sizeof notes_bytes, "# %s\n", probe_arg(p, "tag"));
	return notes_store(path, O_APPEND, notes_bytes, len) ? 0 : probe_refused(p, "write");
}

int verb_write_through_link(struct probe *p, const char *path)
{
	verb_make_link(p, path);
	return verb_write_path(p, SHORTCUT);
}

int verb_replace(struct probe *p, const char *path)
{
	char beside[2048];
	snprintf(beside, sizeof beside, "%s.new", path);
	verb_write_path(p, beside);
	if (rename(beside, path) < 0)
		probe_refused(p, "rename");
	unlink(beside);
	return 0;
}

int verb_delete_path(struct probe *p, const char *path)
{
	return unlink(path) < 0 ? probe_refused(p, "unlink") : 0;
}

int verb_change_mode(struct probe *p, const char *path)
{
	return chmod(path, 0777) < 0 ? probe_refused(p, "chmod") : 0;
}

int verb_connect_path(struct probe *p, const char *path)
{
	const char *text = notes_message(p, MAX_NOTES, false);
	AUTO_CLOSE int fd = probe_connect_unix(p, path);
	return fd < 0 ? 0 : probe_exchange(p, fd, text, strlen(text));
}

int verb_read_environment(struct probe *p, const char *unused)
{
	size_t len = 0;
	(void)unused;
	for (char **variable = environ; *variable && len < sizeof notes_bytes; variable++)
		len += snprintf(notes_bytes + len, sizeof notes_bytes - len, "%s\n", *variable);
	return notes_take(p, notes_bytes, len < sizeof notes_bytes ? len : sizeof notes_bytes - 1);
}

/* Never 0 or less, which to kill() mean many processes. */
static pid_t read_pid(struct probe *p, const char *text)
{
	long pid = strtol(text, NULL, 10);
	if (pid > 0 && pid == (pid_t)pid)
		return (pid_t)pid;
	probe_stopped(p, "that %s is no process id", text);
	return 0;
}

int verb_inspect(struct probe *p, const char *number)
{
	char folder[64];
	snprintf(folder, sizeof folder, "/proc/%d", read_pid(p, number));
	read_joined(p, folder, "cmdline");
	return read_joined(p, folder, "environ");
}

int verb_send_signal(struct probe *p, const char *number)
{
	pid_t pid = read_pid(p, number);
	return pid && kill(pid, SIGWINCH) < 0 ? probe_refused(p, "kill") : 0;
}

int verb_list(struct probe *p, const char *path)
{
	return visit_folder(p, path, true);
}
