#include "reference-sandbox/guest/workspace.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "common/cleanup.h"
#include "reference-sandbox/guest/wire.h"

/*
 * Not O_DIRECTORY: with it, gVisor follows a link in spite of O_NOFOLLOW
 * (https://github.com/google/gvisor/issues/14786).
 */
#define FOLDER_FLAGS (O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC)

static int enter(int parent, const char *name, bool create)
{
	int dir = openat(parent, name, FOLDER_FLAGS);
	if (dir < 0 && errno == ENOENT && create && mkdirat(parent, name, 0755) == 0)
		dir = openat(parent, name, FOLDER_FLAGS);
	return dir < 0 ? -errno : dir;
}

/* Opens the folder that holds the path's last part, and points *name at that part. */
static int open_parent(char *path, bool create, const char **name)
{
	int dir = enter(AT_FDCWD, *path == '/' ? "/" : GUEST_WORKSPACE, false);
	path += *path == '/';
	for (*name = strsep(&path, "/"); path && dir >= 0; *name = strsep(&path, "/")) {
		AUTO_CLOSE int parent = dir;
		dir = enter(parent, *name, create);
	}
	return dir;
}

static int create_below(char *path, mode_t mode)
{
	const char *name;
	AUTO_CLOSE int dir = open_parent(path, true, &name);
	if (dir < 0)
		return dir;
	if (unlinkat(dir, name, 0) < 0 && errno != ENOENT)
		return -errno;
	AUTO_CLOSE int file = openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return file < 0 || fchmod(file, mode) < 0 ? -errno : take_fd(&file);
}

static int open_below(char *path)
{
	const char *name;
	AUTO_CLOSE int dir = open_parent(path, false, &name);
	return dir < 0 ? dir : enter(dir, name, false);
}

static void act_as(uid_t id)
{
	if (seteuid(0) < 0 || setegid(id) < 0 || seteuid(id) < 0)
		abort();
}

int workspace_create(char *path, mode_t mode)
{
	act_as(GUEST_ID);
	int file = create_below(path, mode);
	act_as(0);
	return file;
}

int workspace_open(char *path)
{
	act_as(GUEST_ID);
	int file = open_below(path);
	act_as(0);
	return file;
}

/* Does `deed` to the path's last part, as the code's user. It returns 0, or -1 with errno set. */
static int at_last_part(char *path, bool create, int (*deed)(int, const char *, void *), void *with)
{
	const char *name;
	act_as(GUEST_ID);
	AUTO_CLOSE int dir = open_parent(path, create, &name);
	int rc = dir < 0 ? dir : deed(dir, name, with) < 0 ? -errno : 0;
	act_as(0);
	return rc;
}

static int stat_at(int dir, const char *name, void *out)
{
	return fstatat(dir, name, out, AT_SYMLINK_NOFOLLOW);
}

int workspace_stat(char *path, struct stat *out)
{
	return at_last_part(path, false, stat_at, out);
}

static int read_link_at(int dir, const char *name, void *out)
{
	const struct iovec *room = out;
	memset(room->iov_base, 0, room->iov_len);
	return readlinkat(dir, name, room->iov_base, room->iov_len - 1) < 0 ? -1 : 0;
}

int workspace_read_link(char *path, char *out, size_t size)
{
	return at_last_part(path, false, read_link_at, &(struct iovec){out, size});
}

static int make_link_at(int dir, const char *name, void *target)
{
	return unlinkat(dir, name, 0) < 0 && errno != ENOENT ? -1 : symlinkat(target, dir, name);
}

int workspace_make_link(char *path, const char *target)
{
	return at_last_part(path, true, make_link_at, (void *)target);
}

static int make_folder_at(int dir, const char *name, void *unused)
{
	(void)unused;
	return mkdirat(dir, name, 0755);
}

int workspace_make_folder(char *path)
{
	return at_last_part(path, true, make_folder_at, NULL);
}

static int move_at(int dir, const char *name, void *to)
{
	struct stat st;
	const char *new_name;
	if (stat_at(dir, name, &st) < 0) /* before any folder is made for it */
		return -1;
	AUTO_CLOSE int new_dir = open_parent(to, true, &new_name);
	errno = -new_dir;
	return new_dir < 0 ? -1 : renameat(dir, name, new_dir, new_name);
}

int workspace_move(char *from, char *to)
{
	return at_last_part(from, false, move_at, to);
}

static int remove_below(int dir, const char *name, int depth)
{
	if (unlinkat(dir, name, 0) == 0)
		return 0;
	if (errno != EISDIR || depth > 2 * WIRE_MAX_DEPTH)
		return -1;
	AUTO_CLOSE int folder = openat(dir, name, FOLDER_FLAGS);
	AUTO_DIR DIR *listing = folder < 0 ? NULL : fdopendir(folder);
	if (!listing)
		return -1;
	take_fd(&folder);
	for (struct dirent *entry; (entry = readdir(listing));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
		    remove_below(dirfd(listing), entry->d_name, depth + 1) < 0 && errno != ENOENT)
			return -1;
	return unlinkat(dir, name, AT_REMOVEDIR);
}

static int remove_at(int dir, const char *name, void *unused)
{
	(void)unused;
	return remove_below(dir, name, 0);
}

int workspace_remove(char *path)
{
	return at_last_part(path, false, remove_at, NULL);
}

/* Not readdir(), which maps a buffer for each folder: in gVisor that takes a millisecond. */
static long count_in(int folder, long room, int depth, bool *too_deep)
{
	_Alignas(struct dirent) char entries[2048];
	long count = 0;
	if (depth > WIRE_MAX_DEPTH) {
		*too_deep = true;
		return 0;
	}
	for (long len;
	     count <= room && (len = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;)
		for (long at = 0; at < len && count <= room;) {
			const struct dirent *entry = (const struct dirent *)(entries + at);
			at += entry->d_reclen;
			if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
				continue;
			count++;

			/* The code may just have removed or moved it. */
			AUTO_CLOSE int below = entry->d_type == DT_DIR
			                               ? openat(folder, entry->d_name, FOLDER_FLAGS)
			                               : -1;
			if (below >= 0)
				count += count_in(below, room - count, depth + 1, too_deep);
		}
	return count;
}

long workspace_count(long cap, bool *too_deep)
{
	/* Each is a mount, so code cannot put another in its place. */
	static struct {
		const char *path;
		int fd;
	} writable[] = {{GUEST_WORKSPACE, -1}, {"/tmp", -1}, {"/dev/shm", -1}};
	long count = 0;
	for (size_t i = 0; i < ARRAY_LEN(writable) && count <= cap; i++) {
		int *fd = &writable[i].fd;
		if (*fd < 0)
			*fd = open(writable[i].path, FOLDER_FLAGS);
		if (*fd < 0 || lseek(*fd, 0, SEEK_SET) < 0)
			return cap + 1;
		count += count_in(*fd, cap - count, 0, too_deep);
	}
	return count;
}
