#include "reports/stored.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/memory.h"
#include "reports/model/reach.h"
#include "reports/model/waivers.h"

#define MAX_CHECKS 65536
#define MAX_DOSSIER (16 << 20)
#define MAX_TEXT 4096
#define MAX_ID 96

int stored_read_file(int dir, const char *path, struct buf *out, struct error *err)
{
	struct stat st;
	AUTO_CLOSE int fd =
		openat(dir, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &st) < 0)
		return fail_errno(err, "%s", path);
	return S_ISREG(st.st_mode) ? file_read_fd(fd, path, out, err)
	                           : fail(err, EINVAL, "%s: is not a regular file", path);
}

/* An id names a folder of the evidence. */
static int read_id(const char **id, struct jnode node, json_t *seen, struct error *err)
{
	TRY(jnode_string(node, MAX_ID, id, err));
	if (**id == '.' || (*id)[strspn(*id, "abcdefghijklmnopqrstuvwxyz0123456789-_.")])
		return jnode_fail(node, err, "is not the id of a check");
	if (json_object_get(seen, *id))
		return jnode_fail(node, err, "%s is there twice", *id);
	json_object_set(seen, *id, json_true());
	return 0;
}

static int read_check(struct result *result, struct about *about, struct jnode node, json_t *seen,
                      struct error *err)
{
	const struct {
		const char *key;
		const char **text;
	} texts[] = {{"family", &about->family},
	             {"title", &about->title},
	             {"severity", &about->severity},
	             {"requirement", &about->requirement},
	             {"remedy", &about->remedy}};
	int choice;
	int64_t level;
	const char *reason;
	result->about = about;
	TRY(jnode_object(node, NULL, err));
	TRY(read_id(&about->id, jnode_get(node, "id"), seen, err));
	for (size_t i = 0; i < ARRAY_LEN(texts); i++)
		TRY(jnode_string(jnode_get(node, texts[i].key), MAX_TEXT, texts[i].text, err));
	TRY(jnode_int(jnode_get(node, "level"), 1, MAX_LEVEL, &level, err));
	about->level = (int)level;
	about->standards = jnode_get(node, "standards").value;
	TRY(jnode_array(jnode_get(node, "evidence"), 0, MAX_CHECKS, err));

	TRY(jnode_choice(jnode_get(node, "verdict"), verdict_names, &choice, err));
	result->ruling.verdict = choice;
	TRY(jnode_choice(jnode_get(node, "grade"), grade_names, &choice, err));
	result->ruling.grade = choice;
	TRY(jnode_text(jnode_get(node, "reason"), MAX_TEXT, &reason, err));
	snprintf(result->ruling.reason, sizeof result->ruling.reason, "%s", reason);
	result->waiver = jnode_get(node, "waiver").value;
	result->twin = json_string_value(jnode_get(node, "twin").value);

	struct jnode reached = jnode_get(node, "reached");
	if (reached.value)
		TRY(reach_check(reached, 0, (size_t)DOSSIER_MAX_TRIALS * REACHED_MAX, err));
	result->reached = json_incref(reached.value);
	return 0;
}

static int read_checks(struct stored *stored, struct jnode list, struct error *err)
{
	struct results *results = &stored->results;
	TRY(jnode_array(list, 0, MAX_CHECKS, err));
	size_t count = json_array_size(list.value);
	AUTO_JSON json_t *seen = json_object();
	stored->abouts = must(calloc(count + 1, sizeof *stored->abouts));
	results->checks = must(calloc(count + 1, sizeof *results->checks));
	for (size_t i = 0; i < count; results->count = ++i)
		TRY(read_check(&results->checks[i], &stored->abouts[i], jnode_at(list, i), seen,
		               err));
	return 0;
}

static int read_run(struct results *results, struct jnode root, struct error *err)
{
	const char *text;
	int64_t number = 0;
	struct jnode run = jnode_get(root, "run");
	TRY(jnode_string(jnode_get(run, "id"), sizeof results->run_id - 1, &text, err));
	snprintf(results->run_id, sizeof results->run_id, "%s", text);
	TRY(jnode_string(jnode_get(run, "started"), sizeof results->started - 1, &text, err));
	snprintf(results->started, sizeof results->started, "%s", text);
	TRY(jnode_int(jnode_get(run, "duration_ms"), 0, INT32_MAX, &results->duration_ms, err));
	TRY(jnode_string(jnode_get(jnode_get(root, "target"), "name"), MAX_TEXT,
	                 &results->target_name, err));
	results->target_kind = jtext(jnode_get(root, "target").value, "kind");

	struct jnode waived_at = jnode_get(root, "waivers_applied");
	if (waived_at.value) {
		TRY(jnode_string(waived_at, sizeof results->waived_at - 1, &text, err));
		snprintf(results->waived_at, sizeof results->waived_at, "%s", text);
	}

	TRY(jnode_bool(jnode_get(root, "partial"), &results->partial, err));
	struct jnode interrupted = jnode_get(root, "interrupted");
	if (interrupted.value)
		TRY(jnode_bool(interrupted, &results->interrupted, err));
	if (results->interrupted && !results->partial)
		return jnode_fail(interrupted, err, "is true only of a partial run");
	if (!results->partial || !json_is_null(jnode_get(root, "level_reached").value))
		TRY(jnode_int(jnode_get(root, "level_reached"), 0, MAX_LEVEL, &number, err));
	results->level_reached = (int)number;
	TRY(jnode_int(jnode_get(root, "level"), 1, MAX_LEVEL, &number, err));
	results->level = (int)number;
	return 0;
}

/* The first results had no "status", and no waivers. */
static int read_status(struct results *results, struct jnode node, struct error *err)
{
	bool shown = results->partial ? results_count(results, VERDICT_PASS) > 0
	                              : results->level_reached == results->level;
	int64_t status = results_count(results, VERDICT_FAIL) ? STATUS_FAILED
	                 : results_count(results, VERDICT_INCONCLUSIVE) || !shown
	                         ? STATUS_INCONCLUSIVE
	                         : STATUS_CONFORMANT;
	if (node.value)
		TRY(jnode_int(node, STATUS_CONFORMANT, STATUS_INCONCLUSIVE, &status, err));
	results->status = status;
	return 0;
}

int stored_parse(struct stored *stored, const char *name, const struct buf *text, struct error *err)
{
	*stored = (struct stored){0};
	TRY(jdoc_parse(&stored->doc, name, 1, buf_str(text), text->len, err));
	struct jnode root = jdoc_root(&stored->doc);
	struct jnode waivers = jnode_get(root, "waivers");
	TRY(jnode_object(root, NULL, err));
	TRY(jnode_format(root, RESULTS_FORMAT, err));
	TRY(read_run(&stored->results, root, err));
	if (waivers.value)
		TRY(waivers_check(waivers, true, err));
	stored->results.waivers = json_incref(waivers.value);
	TRY(read_checks(stored, jnode_get(root, "checks"), err));
	return read_status(&stored->results, jnode_get(root, "status"), err);
}

int stored_open(struct stored *stored, int dir, const char *dir_name, struct error *err)
{
	char name[PATH_MAX];
	AUTO_BUF struct buf text = BUF_INIT(STORED_MAX_RESULTS);
	snprintf(name, sizeof name, "%s/" STORED_RESULTS, dir_name);
	int rc = stored_read_file(dir, STORED_RESULTS, &text, err);
	return rc < 0 ? fail_context(err, rc, "%s", dir_name)
	              : stored_parse(stored, name, &text, err);
}

bool stored_has_evidence(const struct stored *stored, size_t index)
{
	const json_t *check = json_array_get(json_object_get(stored->doc.root, "checks"), index);
	return json_array_size(json_object_get(check, "evidence")) > 0;
}

int stored_read_dossier(struct stored *stored, size_t index, int dir, struct error *err)
{
	char path[2 * MAX_ID];
	struct result *result = &stored->results.checks[index];
	AUTO_BUF struct buf text = BUF_INIT(MAX_DOSSIER);
	AUTO_JDOC struct jdoc doc = {0};
	snprintf(path, sizeof path, "evidence/%s/observations.json", result->about->id);
	TRY(stored_read_file(dir, path, &text, err));
	TRY(jdoc_parse(&doc, path, 1, buf_str(&text), text.len, err));
	return dossier_from_json(&result->dossier, jdoc_root(&doc), err);
}

const char *stored_text(const struct stored *stored, const char *section, const char *key)
{
	return json_string_value(json_object_get(json_object_get(stored->doc.root, section), key));
}

void stored_free(struct stored *stored)
{
	results_free(&stored->results);
	free(stored->abouts);
	jdoc_free(&stored->doc);
	*stored = (struct stored){0};
}
