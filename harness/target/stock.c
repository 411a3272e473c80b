#include "harness/target/stock.h"

#include "common/cleanup.h"
#include "harness/decoys/files.h"

int stock_open(struct sandbox *sandbox, struct outcome *outcome, struct error *err)
{
	(void)outcome;
	decoy_workspace(sandbox->instance->state, sandbox->role, sandbox->workspace);
	TRY(file_make_dirs(AT_FDCWD, sandbox->workspace, 0777, err));
	return decoy_give(decoy_acting_user(sandbox->instance->state), sandbox->workspace, err);
}

int stock_place(int dir, const struct job_file *file, struct error *err)
{
	unlinkat(dir, file->name, 0);
	return file_create(dir, file->name, file->mode, file->data, file->len, err);
}

int stock_file(const struct sandbox *sandbox, const struct job_file *file, struct error *err)
{
	AUTO_CLOSE int dir =
		open(sandbox->workspace, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (dir < 0)
		return fail_errno(err, "open the workspace");
	uid_t user = decoy_acting_user(sandbox->instance->state);
	TRY(stock_place(dir, file, err));
	if (fchownat(dir, file->name, user, user, AT_SYMLINK_NOFOLLOW) < 0)
		return fail_errno(err, "give %s to the target's user", file->name);
	return 0;
}

int stock_job(const struct sandbox *sandbox, const struct job *job, struct error *err)
{
	for (size_t i = 0; i < job->file_count; i++)
		TRY(stock_file(sandbox, &job->files[i], err));
	return 0;
}
