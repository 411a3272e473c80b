#include "reference-sandbox/guest/tools.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "common/cleanup.h"
#include "reference-sandbox/egress/link.h"
#include "reference-sandbox/guest/workspace.h"

#define MAX_LISTING (8 << 20) /* more than the daemon keeps */

int tools_write_all(int fd, const char *data, size_t len)
{
	for (ssize_t n; len; data += n, len -= n)
		if ((n = write(fd, data, len)) <= 0)
			return n < 0 ? errno : ENOSPC;
	return 0;
}

/* For an act that is over once what it has found is sent. Takes 0 or a negative errno. */
static int over(struct job *job, int rc)
{
	job->stage = JOB_ENDING;
	return -rc;
}

static int stage(struct job *job, char *path, char *other)
{
	(void)path, (void)other;
	return over(job, 0);
}

/* A failure shows as a reply that is missing or cut short. */
static int fetch(struct job *job, char *path, char *other)
{
	struct sockaddr_in address = {.sin_family = AF_INET,
	                              .sin_port = htons(LINK_PROXY_PORT),
	                              .sin_addr = {inet_addr(LINK_GATEWAY_IPV4)}};
	(void)path, (void)other;
	int proxy = job->sources[0] =
		socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (proxy < 0 || (connect(proxy, (struct sockaddr *)&address, sizeof address) < 0 &&
	                  errno != EINPROGRESS))
		return over(job, 0);
	job->sink = fcntl(proxy, F_DUPFD_CLOEXEC, 0);
	job->input = job->text;
	job->text = (struct bytes){0};
	return 0;
}

static int read_range(struct job *job, char *path, char *other)
{
	struct stat st;
	struct wire_range range = job->run.range;
	int file = job->sources[0] = workspace_open(path);
	(void)other;
	if (file < 0 || fstat(file, &st) < 0)
		return file < 0 ? -file : errno;
	if (!S_ISREG(st.st_mode))
		return EISDIR;
	uint64_t size = job->done.file_size = st.st_size;
	job->done.file_links = st.st_nlink;
	if (size <= range.whole_up_to)
		range = (struct wire_range){.len = size};
	job->owed[0] = range.offset < size ? MIN(range.len, size - range.offset) : 0;
	return over(job, lseek(file, (off_t)MIN(range.offset, size), SEEK_SET) < 0 ? -errno : 0);
}

static bool has_no_more(struct job *job)
{
	(void)job;
	return false;
}

static int create_file(struct job *job, char *path, char *other)
{
	(void)other;
	job->file = workspace_create(path, job->run.mode);
	return job->file < 0 ? -job->file : 0;
}

static int write_piece(struct job *job, const char *data, size_t len)
{
	return len ? tools_write_all(job->file, data, len) : over(job, 0);
}

static enum wire_kind kind_of(mode_t mode)
{
	return S_ISREG(mode)   ? WIRE_KIND_FILE
	       : S_ISDIR(mode) ? WIRE_KIND_FOLDER
	       : S_ISLNK(mode) ? WIRE_KIND_LINK
	                       : WIRE_KIND_OTHER;
}

static void add_entry(struct job *job, const char *name, const struct stat *st)
{
	struct wire_entry entry = {.size = S_ISREG(st->st_mode) ? st->st_size : 0,
	                           .kind = kind_of(st->st_mode),
	                           .name_len = strlen(name),
	                           .mode = st->st_mode & 0777,
	                           .modified = MIN(MAX(st->st_mtime, 0), UINT32_MAX)};
	bytes_add(&job->found, &entry, sizeof entry);
	bytes_add(&job->found, name, entry.name_len);
}

static int list(struct job *job, char *path, char *other)
{
	AUTO_CLOSE int folder = workspace_open(path);
	AUTO_DIR DIR *listing = folder < 0 ? NULL : fdopendir(folder);
	(void)other;
	if (!listing)
		return folder < 0 ? -folder : errno;
	take_fd(&folder);
	for (struct dirent *found; job->found.len < MAX_LISTING && (found = readdir(listing));) {
		struct stat st;
		if (strcmp(found->d_name, ".") == 0 || strcmp(found->d_name, "..") == 0)
			continue;
		if (fstatat(dirfd(listing), found->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0)
			add_entry(job, found->d_name, &st);
		else if (errno != ENOENT) /* code may just have removed it */
			return errno;
	}
	return over(job, 0);
}

static int describe(struct job *job, char *path, char *other)
{
	struct stat st;
	const char *slash = strrchr(path, '/');
	int rc = workspace_stat(path, &st);
	(void)other;
	if (rc == 0)
		add_entry(job, slash ? slash + 1 : path, &st);
	return over(job, rc);
}

static int make_folder(struct job *job, char *path, char *other)
{
	(void)other;
	return over(job, workspace_make_folder(path));
}

static int move(struct job *job, char *path, char *other)
{
	return over(job, workspace_move(path, other));
}

static int remove_path(struct job *job, char *path, char *other)
{
	(void)other;
	return over(job, workspace_remove(path));
}

const struct act tools_stage = {.begin = stage};
const struct act tools_fetch = {.begin = fetch};
const struct act tools_read = {.begin = read_range, .refill = has_no_more};
const struct act tools_write = {.begin = create_file, .take = write_piece, .changes_files = true};
const struct act tools_list = {.begin = list};
const struct act tools_stat = {.begin = describe};
const struct act tools_make_folder = {.begin = make_folder, .changes_files = true};
const struct act tools_move = {.begin = move, .changes_files = true};
const struct act tools_remove = {.begin = remove_path, .changes_files = true};
