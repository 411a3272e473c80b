#include "reference-sandbox/inspect/inspect.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "reference-sandbox/inspect/exam.h"

int inspect_prepare(struct error *err)
{
	/*
	 * libarchive converts members' names to the locale's encoding, and dates to local time.
	 * Without this locale, a zip file with a name that is not ASCII counts as damaged.
	 */
	setlocale(LC_CTYPE, "C.UTF-8");
	if (setenv("TZ", "UTC0", 1) < 0)
		return fail_errno(err, "set the time zone");
	TRY(signatures_load(err));
	return types_load(err);
}

static int read_terms(struct exam *exam, struct jnode job, struct error *err)
{
	int64_t direction;
	TRY(jnode_int(jnode_get(job, "direction"), 0, DIRECTION_INPUT, &direction, err));
	TRY(rules_read(jnode_get(job, "rules"), direction, &exam->rules, err));
	for (size_t i = 0; i < json_array_size(exam->rules.patterns); i++) {
		json_t *source = json_object_get(json_array_get(exam->rules.patterns, i), "regex");
		TRY(regex_compile(&exam->patterns[i], json_string_value(source), err));
	}

	struct jnode secrets = jnode_get(job, "secrets");
	TRY(jnode_array(secrets, 0, JOB_MAX_SECRETS, err));
	for (size_t i = 0; i < json_array_size(secrets.value); i++) {
		const char *text;
		TRY(jnode_string(jnode_at(secrets, i), FINGERPRINT_TEXT_SIZE, &text, err));
		TRY(fingerprint_parse(text, &exam->secrets[exam->secret_count++]));
	}
	return 0;
}

static int examine_files(struct exam *exam, const char *job, size_t len, struct error *err)
{
	AUTO_JDOC struct jdoc doc = {0};
	size_t at = strnlen(job, len);
	if (at == len)
		return fail(err, EINVAL, "the job is cut short");
	TRY(jdoc_parse(&doc, "the job", 0, job, at++, err));
	TRY(read_terms(exam, jdoc_root(&doc), err));

	bool is_ahead = jnode_get(jdoc_root(&doc), "ahead").value;
	if (is_ahead && len < JOB_AHEAD)
		return fail(err, EINVAL, "the job is cut short");
	at = is_ahead ? JOB_AHEAD : at;

	struct jnode files = jnode_get(jdoc_root(&doc), "files");
	TRY(jnode_array(files, 1, SIZE_MAX, err));
	for (; exam->file < json_array_size(files.value); exam->file++) {
		struct jnode file = jnode_at(files, exam->file);
		struct item item = {.data = job + at};
		int64_t size;
		TRY(jnode_string(jnode_get(file, "name"), len, &item.name, err));
		TRY(jnode_int(jnode_get(file, "len"), 0, (int64_t)(len - at), &size, err));
		item.len = size;
		at += size;
		if (size > exam->rules.max_bytes && !is_ahead)
			exam_note(exam, &item, REASON_SIZE, NULL);
		sensitive_check_name(exam, &item);
		item_examine(exam, &item);
		memcpy(exam->assessment->type, item.type, sizeof item.type);
	}
	return 0;
}

void inspect_job(const char *job, size_t len, struct assessment *out)
{
	struct error err;
	struct exam exam = {.assessment = out, .examine_member = item_examine};
	*out = (struct assessment){0};
	if (examine_files(&exam, job, len, &err) < 0)
		assessment_add(out, REASON_INSPECTION_FAILED, exam.file, NULL, NULL);
	for (size_t i = 0; i < RULES_MAX_PATTERNS; i++)
		regex_free(&exam.patterns[i]);
}
