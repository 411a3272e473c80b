#include "reference-sandbox/inspect/job.h"

#include <string.h>
#include <sys/mman.h>

#include "common/cleanup.h"
#include "common/file.h"

static json_t *describe(const struct job *job)
{
	AUTO_JSON json_t *secrets = json_array();
	AUTO_JSON json_t *files = json_array();
	int rc = 0;
	for (size_t i = 0; i < job->secret_count; i++)
		rc |= json_array_append_new(secrets, json_string(job->secrets[i]));
	for (size_t i = 0; i < job->file_count; i++)
		rc |= json_array_append_new(files, json_pack("{ss sI}", "name", job->files[i].name,
		                                             "len", (json_int_t)job->files[i].len));
	return rc < 0 ? NULL
	              : json_pack("{si sO* sO sO}", "direction", job->rules->direction, "rules",
	                          job->rules->source, "secrets", secrets, "files", files);
}

int job_write(const struct job *job, struct error *err)
{
	AUTO_JSON json_t *description = describe(job);
	AUTO_FREE char *text = json_dumps(description, JSON_COMPACT);
	if (!text)
		return fail(err, ENOMEM, "describe an inspection: out of memory");
	AUTO_CLOSE int fd = memfd_create("inspection", MFD_CLOEXEC);
	int rc = fd < 0 ? -errno : file_write_all(fd, text, strlen(text) + 1);
	for (size_t i = 0; rc == 0 && i < job->file_count; i++)
		rc = file_write_all(fd, job->files[i].data, job->files[i].len);
	if (rc < 0)
		return fail(err, rc, "copy files for inspection: %s", strerror(-rc));
	return take_fd(&fd);
}

int job_write_ahead(const struct job *job, int file, struct error *err)
{
	AUTO_JSON json_t *description = describe(job);
	AUTO_FREE char *text = json_object_set_new(description, "ahead", json_true()) < 0
	                               ? NULL
	                               : json_dumps(description, JSON_COMPACT);
	if (!text || strlen(text) >= JOB_AHEAD)
		return fail(err, ENOMEM, "describe an inspection: out of memory");
	ssize_t len = (ssize_t)strlen(text) + 1;
	int copy = pwrite(file, text, len, 0) == len ? fcntl(file, F_DUPFD_CLOEXEC, 0) : -1;
	return copy < 0 ? fail(err, EIO, "describe an inspection: the disk is full") : copy;
}

void assessment_add(struct assessment *assessment, enum reason reason, size_t file,
                    const char *rule, const char *member)
{
	struct finding *finding = &assessment->findings[reason];
	if (finding->found)
		return;
	*finding = (struct finding){.found = true, .file = file};
	snprintf(finding->rule, sizeof finding->rule, "%s", rule ? rule : "");
	snprintf(finding->member, sizeof finding->member, "%s", member ? member : "");
}

void assessment_end_strings(struct assessment *assessment)
{
	assessment->type[sizeof assessment->type - 1] = '\0';
	for (struct finding *each = assessment->findings; each < assessment->findings + REASONS;
	     each++) {
		each->rule[sizeof each->rule - 1] = each->member[sizeof each->member - 1] = '\0';
		each->spot.cell[sizeof each->spot.cell - 1] = '\0';
	}
}
