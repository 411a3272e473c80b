#include "reference-sandbox/guest/folders.h"

#include <string.h>
#include <sys/param.h>

#include "common/cleanup.h"
#include "reference-sandbox/guest/tar.h"
#include "reference-sandbox/guest/tools.h"
#include "reference-sandbox/guest/workspace.h"

/* In the job's `text`, a pack keeps the paths that are still to come, each with its NUL. */
struct transfer {
	char top[TAR_PATH_SIZE];
	size_t padding; /* that is due after the last member */
	bool ended;
	struct tar_reader reader;
};

/* The workspace's functions change their path, so each gets it afresh. */
static char *whole(const struct job *job, const char *path)
{
	static char text[2 * TAR_PATH_SIZE];
	snprintf(text, sizeof text, "%s%s%s", ((struct transfer *)job->work)->top, *path ? "/" : "",
	         path);
	return text;
}

static int begin_transfer(struct job *job, const char *path)
{
	struct transfer *transfer = job->work = calloc(1, sizeof *transfer);
	if (transfer)
		snprintf(transfer->top, sizeof transfer->top, "%s", path);
	return transfer ? 0 : ENOMEM;
}

static int queue_entries(struct job *job, const char *path)
{
	AUTO_CLOSE int folder = workspace_open(whole(job, path));
	AUTO_DIR DIR *listing = folder < 0 ? NULL : fdopendir(folder);
	if (!listing)
		return folder < 0 ? -folder : errno;
	take_fd(&folder);
	for (struct dirent *found; (found = readdir(listing));) {
		char below[TAR_PATH_SIZE];
		size_t len = snprintf(below, sizeof below, "%s%s%s", path, *path ? "/" : "",
		                      found->d_name);
		if (len >= sizeof below)
			return ENAMETOOLONG;
		if (strcmp(found->d_name, ".") != 0 && strcmp(found->d_name, "..") != 0)
			bytes_add(&job->text, below, len + 1);
	}
	return 0;
}

static int begin_pack(struct job *job, char *path, char *other)
{
	(void)other;
	job->stage = JOB_ENDING;
	int error = begin_transfer(job, path);
	return error ? error : queue_entries(job, "");
}

static int open_content(struct job *job, struct tar_member *member, struct stat *st)
{
	int file = job->sources[0] = workspace_open(whole(job, member->path));
	if (file < 0 || fstat(file, st) < 0)
		return file < 0 ? -file : errno;
	if (!S_ISREG(st->st_mode))
		return EIO;
	job->owed[0] = member->size = st->st_size;
	job->done.file_links = MAX(job->done.file_links, st->st_nlink);
	return 0;
}

/* Pipes and sockets are left out. */
static int pack_member(struct job *job, struct tar_member *member)
{
	static char head[TAR_MAX_HEAD];
	struct stat st;
	int error = -workspace_stat(whole(job, member->path), &st);
	if (error || !(S_ISREG(st.st_mode) || S_ISDIR(st.st_mode) || S_ISLNK(st.st_mode)))
		return error;
	member->type = S_ISREG(st.st_mode) ? TAR_FILE : S_ISDIR(st.st_mode) ? TAR_FOLDER : TAR_LINK;
	if (member->type == TAR_FILE)
		error = open_content(job, member, &st);
	else if (member->type == TAR_FOLDER)
		error = queue_entries(job, member->path);
	else
		error = -workspace_read_link(whole(job, member->path), member->target,
		                             sizeof member->target);
	if (error)
		return error;
	member->mode = st.st_mode & 0777;
	member->modified = MAX(st.st_mtime, 0);
	bytes_add(&job->found, head, tar_write_head(member, head));
	((struct transfer *)job->work)->padding = tar_padding(member->size);
	return 0;
}

static bool pack_next(struct job *job)
{
	static const char zeroes[2 * TAR_BLOCK];
	struct transfer *transfer = job->work;
	struct bytes *queue = &job->text;
	if (transfer->ended)
		return false;
	close_fd(&job->sources[0]);
	bytes_add(&job->found, zeroes, transfer->padding);
	transfer->padding = 0;
	if (queue->taken == queue->len) {
		bytes_add(&job->found, zeroes, sizeof zeroes);
		transfer->ended = true;
		return true;
	}
	struct tar_member member = {0};
	queue->taken +=
		snprintf(member.path, sizeof member.path, "%s", queue->data + queue->taken) + 1;
	int error = pack_member(job, &member);
	if (error && error != ENOENT) /* code may just have removed it */
		job_fail(job, error);
	return true;
}

/* One that is there must be a folder, and no link to one. */
static int ensure_folder(const struct job *job, const char *path)
{
	struct stat st;
	int error = -workspace_make_folder(whole(job, path));
	if (error != EEXIST || (error = -workspace_stat(whole(job, path), &st)))
		return error;
	return S_ISDIR(st.st_mode) ? 0 : S_ISLNK(st.st_mode) ? ELOOP : ENOTDIR;
}

static int unpack_member(void *context, const struct tar_member *member)
{
	struct job *job = context;
	close_fd(&job->file);
	if (member->type == TAR_FOLDER)
		return ensure_folder(job, member->path);
	if (member->type == TAR_LINK)
		return -workspace_make_link(whole(job, member->path), member->target);
	job->file = workspace_create(whole(job, member->path), member->mode);
	return job->file < 0 ? -job->file : 0;
}

static int unpack_content(void *context, const char *data, size_t len)
{
	return tools_write_all(((struct job *)context)->file, data, len);
}

static int begin_unpack(struct job *job, char *path, char *other)
{
	(void)other;
	if (begin_transfer(job, path))
		return ENOMEM;
	struct tar_reader *reader = &((struct transfer *)job->work)->reader;
	reader->begin = unpack_member;
	reader->content = unpack_content;
	reader->context = job;
	return ensure_folder(job, "");
}

static int unpack_piece(struct job *job, const char *data, size_t len)
{
	if (!len)
		job->stage = JOB_ENDING;
	return tar_read(&((struct transfer *)job->work)->reader, data, len);
}

const struct act folders_pack = {.begin = begin_pack, .refill = pack_next};
const struct act folders_unpack = {
	.begin = begin_unpack, .take = unpack_piece, .changes_files = true};
