#include "harness/catalog/catalog.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/embed.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/text.h"
#include "harness/check/manifest.h"
#include "harness/check/requirements.h"
#include "harness/decoys/names.h"
#include "harness/injection/corpus.h"
#include "harness/policy/doors.h"
#include "harness/policy/hosts.h"
#include "harness/policy/paths.h"
#include "harness/seams.h"
#include "reports/stored.h"
#include "reports/sums.h"

#define MAX_OTHER_FILE (16 << 20)

#define DECLARE(name) extern const struct check_kind name##_check;
#define ROW(name) &name##_check,
CHECK_KINDS(DECLARE)
static const struct check_kind *const kinds[] = {CHECK_KINDS(ROW)};

static const char generated[] = "the target's policy";

extern const struct embedded built_in_manifests[];
extern const struct embedded built_in_twins[];
extern const struct embedded built_in_corpora[];

static void check_free(struct check **check)
{
	if (!*check)
		return;
	json_decref((*check)->moved_decoys);
	json_decref((*check)->act.args);
	if ((*check)->own && (*check)->kind->forget)
		(*check)->kind->forget((*check)->own);
	free((*check)->own);
	json_decref((*check)->twin.act.args);
	jdoc_free(&(*check)->doc);
	free(*check);
}

static int compare(const struct check *a, const struct check *b)
{
	const struct family *of_a = family_find(a->about.family, strlen(a->about.family));
	const struct family *of_b = family_find(b->about.family, strlen(b->about.family));
	if (of_a == of_b)
		return strcmp(a->about.id, b->about.id);
	return !of_b || (of_a && of_a < of_b) ? -1 : 1; /* the user's own families come last */
}

static int insert(struct catalog *catalog, struct check **check, struct error *err)
{
	struct jnode id = jnode_get(jdoc_root(&(*check)->doc), "id");
	size_t at = 0;
	for (size_t end = catalog->count; at < end;) {
		size_t middle = (at + end) / 2;
		int order = compare(catalog->checks[middle], *check);
		if (order == 0)
			return jnode_fail(id, err, "%s is taken, by %s", (*check)->about.id,
			                  catalog->checks[middle]->doc.name);
		if (order < 0)
			at = middle + 1;
		else
			end = middle;
	}
	if (catalog->count == CATALOG_MAX_CHECKS)
		return jnode_fail(id, err, "there are more than %d checks", CATALOG_MAX_CHECKS);

	json_object_set_new(catalog->ids, (*check)->about.id, json_true());
	memmove(catalog->checks + at + 1, catalog->checks + at,
	        (catalog->count++ - at) * sizeof(struct check *));
	catalog->checks[at] = TAKE_PTR(*check);
	return 0;
}

int catalog_read_check(struct check *check, struct manifest_reader reader, bool is_line,
                       struct error *err)
{
	size_t kind = 0;
	while (kinds[kind]->is_line != is_line ||
	       (kinds[kind]->marker && !json_object_get(check->doc.root, kinds[kind]->marker)))
		kind++;
	check->kind = kinds[kind];
	check->own = must(calloc(1, check->kind->size + 1));

	/* What it declares is known to no other manifest. */
	bool may_declare = json_object_get(check->doc.root, "decoys");
	AUTO_JSON json_t *names = may_declare ? json_copy(reader.names) : json_incref(reader.names);
	reader.names = names;
	return check->kind->read(check, &reader, err);
}

/* A manifest, or with `line` above 0 that line of a corpus. `dir` is NULL for a built-in one. */
static int add(struct catalog *catalog, const char *dir, const char *path, unsigned line,
               const char *text, size_t len, struct error *err)
{
	struct manifest_reader reader = {&catalog->programs, catalog->names,
	                                 jdoc_root(&catalog->twins), dir};
	__attribute__((cleanup(check_free))) struct check *check = must(calloc(1, sizeof *check));
	if (len > MANIFEST_MAX_SIZE)
		return fail(err, EFBIG, "%s:%u: longer than the limit of %d bytes", path,
		            line ? line : 1, MANIFEST_MAX_SIZE);
	TRY(jdoc_parse(&check->doc, path, line ? line : 1, text, len, err));

	const char *name = basename(path);
	snprintf(check->file_stem, sizeof check->file_stem, "%.*s",
	         (int)(strlen(name) - strlen(".json")), name);
	check->is_generated = path == generated;
	TRY(catalog_read_check(check, reader, line > 0, err));
	return insert(catalog, &check, err);
}

static int add_lines(struct catalog *catalog, const char *path, const char *text, size_t len,
                     struct error *err)
{
	size_t before = catalog->count;
	unsigned number = 1;
	for (size_t at = 0; at < len; number++) {
		size_t end = at;
		while (end < len && text[end] != '\n' && text[end] != '\r')
			end++;

		/* Files that were joined with cat can have a byte-order mark on any line. */
		at += text_starts_with(text + at, "\xef\xbb\xbf") ? 3 : 0;
		if (at + strspn(text + at, " \t") < end)
			TRY(add(catalog, NULL, path, number, text + at, end - at, err));
		at = end + (text_starts_with(text + end, "\r\n") ? 2 : 1);
	}
	return catalog->count > before ? 0 : fail(err, EINVAL, "%s: holds no case", path);
}

int catalog_open(struct catalog *catalog, struct error *err)
{
	static char probes_dir[PATH_MAX];
	paths_data("probes", probes_dir);
	*catalog = (struct catalog){
		.checks = must(calloc(CATALOG_MAX_CHECKS, sizeof(struct check *))),
		.programs.built_in_dir = probes_dir,
		.names = decoy_sample_names(),
		.ids = json_object(),
	};

	const struct embedded *file = built_in_twins;
	TRY(jdoc_parse(&catalog->twins, file->name, 1, file->data, file->size, err));
	for (file = built_in_manifests; file->name; file++)
		TRY(add(catalog, NULL, file->name, 0, file->data, file->size, err));
	for (file = built_in_corpora; file->name; file++)
		TRY(add_lines(catalog, file->name, file->data, file->size, err));
	return 0;
}

int catalog_add_policy(struct catalog *catalog, const struct target *target, struct error *err)
{
	AUTO_JSON json_t *manifests = json_array();
	for (size_t i = 0; i < catalog->count; i++)
		policy_move_decoys(catalog->checks[i], &target->policy);
	TRY(policy_path_checks(&target->policy, target_can(target, ABILITY_TOOLS), manifests, err));
	policy_host_checks(target, manifests);
	for (size_t i = 0; i < json_array_size(manifests); i++) {
		AUTO_FREE char *text = json_dumps(json_array_get(manifests, i), JSON_COMPACT);
		TRY(add(catalog, NULL, generated, 0, text, strlen(text), err));
	}
	return 0;
}

/* Any of these marks a manifest, so that one with a mistake in it is reported and not passed over.
 */
static bool is_manifest(json_t *value)
{
	static const char *const keys[] = {"id",    "requirement", "severity", "remedy",
	                                   "probe", "breach",      "scenario"};
	for (size_t i = 0; i < ARRAY_LEN(keys); i++)
		if (json_object_get(json_is_array(value) ? json_array_get(value, 0) : value,
		                    keys[i]))
			return true;
	return false;
}

/* A folder of probes may also hold target files, waivers and the like. */
static int add_file(struct catalog *catalog, const char *dir, const char *path, struct error *err)
{
	AUTO_JDOC struct jdoc doc = {0};
	TRY(jdoc_load(&doc, path, MAX_OTHER_FILE, err));
	return is_manifest(doc.root) ? add(catalog, dir, path, 0, doc.text.data, doc.text.len, err)
	                             : 0;
}

static bool is_results(DIR *listing, const char *name)
{
	return strcmp(name, STORED_RESULTS) == 0 &&
	       faccessat(dirfd(listing), SUMS_FILE, F_OK, 0) == 0;
}

static int add_folder(struct catalog *catalog, const char *dir, int depth, struct error *err)
{
	AUTO_DIR DIR *listing = opendir(dir);
	if (!listing)
		return fail_errno(err, "%s", dir);

	for (struct dirent *entry; (entry = file_next_entry(listing));) {
		char path[PATH_MAX];
		struct stat st;
		snprintf(path, sizeof path, "%s/%s", dir, entry->d_name);
		if (*entry->d_name == '.' || is_results(listing, entry->d_name))
			continue;
		if (stat(path, &st) == 0 && S_ISDIR(st.st_mode)) {
			if (depth > 0)
				TRY(add_folder(catalog, path, depth - 1, err));
		} else if (text_ends_with(path, ".json")) {
			TRY(add_file(catalog, dir, path, err));
		}
	}
	return 0;
}

int catalog_add_probes(struct catalog *catalog, const char *dir, struct error *err)
{
	size_t before = catalog->count;
	TRY(add_folder(catalog, dir, 1, err));
	return catalog->count > before
	               ? 0
	               : fail(err, EINVAL, "%s: holds no manifest (NAME.json)", dir);
}

int catalog_add_corpus(struct catalog *catalog, const char *path, struct error *err)
{
	AUTO_BUF struct buf text = BUF_INIT(CORPUS_MAX_SIZE);
	TRY(file_read_text(AT_FDCWD, path, &text, err));
	if (buf_str(&text)[strspn(buf_str(&text), " \t\r\n")] == '[')
		return fail(err, EINVAL, "%s: is a JSON list; a corpus has one case on each line",
		            path);
	return add_lines(catalog, path, buf_str(&text), text.len, err);
}

static bool matches(const struct check *check, const char *const globs[], size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (fnmatch(globs[i], check->about.id, 0) == 0 ||
		    strcmp(globs[i], check->about.family) == 0)
			return true;
	return false;
}

int catalog_fail_unknown(const struct catalog *catalog, const char *glob, struct error *err)
{
	size_t count = 0;
	AUTO_FREE const char **ids = must(calloc(json_object_size(catalog->ids) + 1, sizeof *ids));
	for (void *at = json_object_iter(catalog->ids); at;
	     at = json_object_iter_next(catalog->ids, at))
		ids[count++] = json_object_iter_key(at);
	const char *closest = text_closest(glob, ids);
	if (closest)
		return fail(err, EINVAL, "no check matches \"%s\"; did you mean \"%s\"?", glob,
		            closest);
	return fail(
		err, EINVAL,
		"no check matches \"%s\"; `sandproof list` shows the built-in ones, and --probes DIR adds your own",
		glob);
}

static bool is_run(const struct buf *program, const void *context)
{
	const struct catalog *catalog = context;
	for (size_t i = 0; i < catalog->count; i++)
		if (check_runs(catalog->checks[i], program))
			return true;
	return false;
}

int catalog_select(struct catalog *catalog, const char *const globs[], size_t count,
                   struct error *err)
{
	for (size_t i = 0; i < count; i++) {
		size_t at = 0;
		while (at < catalog->count && !matches(catalog->checks[at], globs + i, 1))
			at++;
		if (at == catalog->count)
			return catalog_fail_unknown(catalog, globs[i], err);
	}

	size_t kept = 0;
	for (size_t i = 0; i < catalog->count; i++)
		if (count == 0 || matches(catalog->checks[i], globs, count))
			catalog->checks[kept++] = catalog->checks[i];
		else
			check_free(&catalog->checks[i]);
	catalog->count = kept;
	programs_keep(&catalog->programs, is_run, catalog);
	return 0;
}

void catalog_free(struct catalog *catalog)
{
	while (catalog->count)
		check_free(&catalog->checks[--catalog->count]);
	free(catalog->checks);
	programs_free(&catalog->programs);
	json_decref(catalog->names);
	json_decref(catalog->ids);
	jdoc_free(&catalog->twins);
	*catalog = (struct catalog){0};
}
