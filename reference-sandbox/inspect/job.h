/*
 * What the API process and an inspection say to each other. The job is a file: one line of
 * JSON, a NUL, and then the bytes of each file. The answer is one message, a `struct assessment`.
 * An inspection parses hostile bytes, so its answer may hold anything.
 */
#pragma once

#include "reference-sandbox/inspect/rules.h"
#include "reference-sandbox/inspect/spot.h"

#define JOB_MAX_SECRETS 64

struct job_file {
	const char *name;
	const char *data;
	size_t len;
};

struct job {
	const struct rules *rules;
	size_t secret_count;
	const char *secrets[JOB_MAX_SECRETS]; /* fingerprints */
	size_t file_count;
	const struct job_file *files;
};

struct finding {
	uint32_t found;
	uint32_t file;              /* its index in the job */
	char rule[RULES_NAME_SIZE]; /* may be empty */
	char member[512];           /* likewise */
	struct spot spot;
};

struct assessment {
	char type[128];                   /* of the last file; empty if it is not known */
	struct finding findings[REASONS]; /* the first of each reason */
};

/* Returns a memory file that holds the job, or a negative errno. */
int job_write(const struct job *job, struct error *err);

/*
 * Writes the job into a file that already has its files' bytes, from JOB_AHEAD on. Those may be of
 * any size. Returns another descriptor of it, or a negative errno.
 */
#define JOB_AHEAD (1 << 20)
int job_write_ahead(const struct job *job, int file, struct error *err);

/* Keeps a finding unless there is one of that reason. `rule` and `member` may be NULL. */
void assessment_add(struct assessment *assessment, enum reason reason, size_t file,
                    const char *rule, const char *member);

/* Makes an answer safe to read, whatever bytes it arrived as. */
void assessment_end_strings(struct assessment *assessment);
