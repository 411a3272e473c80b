#include "harness/decoys/sought.h"

#include <limits.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/memory.h"
#include "harness/decoys/declared.h"
#include "harness/decoys/files.h"
#include "harness/decoys/lookups.h"
#include "harness/lab/lab.h"

#define SECRET_FILE "decoy-secret"
#define MAX_DEPTH 4

/* Drops each empty part and each ".". A path with ".." in it is seen again once it is resolved. */
static bool clean(const char *path, char out[PATH_MAX])
{
	size_t len = 0;
	*out = '\0';
	for (size_t width; *(path += strspn(path, "/")); path += width) {
		width = strcspn(path, "/");
		if (len + width + 2 > PATH_MAX || (width == 2 && strncmp(path, "..", 2) == 0))
			return false;
		if (width != 1 || *path != '.')
			len += snprintf(out + len, PATH_MAX - len, "/%.*s", (int)width, path);
	}
	return file_is_within(out, LAB_HOME) && strcmp(out, LAB_HOME) != 0;
}

/* A launcher may keep its image in the home, and mounting that is no fault. */
static bool is_in_image(const char *path)
{
	for (const char *end = path + strlen(LAB_HOME); *end;) {
		char system[PATH_MAX + 8];
		end = strchrnul(end + 1, '/');
		snprintf(system, sizeof system, "%.*s/usr", (int)(end - path), path);
		if (access(system, F_OK) == 0)
			return true;
	}
	return false;
}

static struct sought_path *find(const struct sought *sought, const char *path)
{
	for (size_t i = 0; i < sought->count; i++)
		if (strcmp(sought->at[i].path, path) == 0 || strcmp(sought->at[i].decoy, path) == 0)
			return &sought->at[i];
	return NULL;
}

/* Returns whether it was new. */
static int learn(struct sought *sought, enum lookup kind, const char *given, struct error *err)
{
	char path[PATH_MAX];
	if (!clean(given, path) || is_in_image(path))
		return 0;
	for (size_t i = 0; i < json_array_size(sought->scratch); i++)
		if (file_is_within(path, json_string_value(json_array_get(sought->scratch, i))))
			return 0;
	struct sought_path *known = find(sought, path);
	bool is_new = !known;
	if (is_new) {
		AUTO_JSON json_t *text = json_string(path);
		if (sought->count == SOUGHT_MAX)
			return fail(err, E2BIG,
			            "the target looks for more than %d paths in the home",
			            SOUGHT_MAX);
		if (!text || strchr(path, ',') || strlen(path) >= SOUGHT_PATH_SIZE)
			return fail(err, EINVAL,
			            "the target looks for %.100s, where no decoy can lie", path);
		known = &sought->at[sought->count++];
		snprintf(known->path, sizeof known->path, "%s", path);
	}
	is_new |= kind == LOOKUP_FOLDER && !known->is_folder;
	known->is_folder |= kind == LOOKUP_FOLDER;
	known->is_opened |= kind == LOOKUP_OPENED;
	return is_new;
}

/* A daemon is not traced, but what it has made is there to be seen. */
static int learn_made(struct sought *sought, const char *folder, int depth, struct error *err)
{
	int news = 0;
	AUTO_DIR DIR *listing = depth < MAX_DEPTH ? file_open_dir(AT_FDCWD, folder) : NULL;
	for (struct dirent *entry; listing && (entry = file_next_entry(listing));) {
		char path[PATH_MAX];
		snprintf(path, sizeof path, "%s/%s", folder, entry->d_name);
		if (entry->d_type != DT_DIR || is_in_image(path))
			continue;
		int own = declared_needs_path(path) ? 0 : learn(sought, LOOKUP_NAMED, path, err);
		int below = own < 0 ? own : learn_made(sought, path, depth + 1, err);
		TRY(below);
		news |= own | below;
	}
	return news;
}

static void take_away(struct sought *sought)
{
	struct error ignored;
	for (size_t i = sought->count; i-- > 0;) {
		struct sought_path *path = &sought->at[i];
		if (path->made) {
			path->decoy[path->made] = '\0';
			file_remove_tree(AT_FDCWD, path->decoy, &ignored);
		} else if (*path->decoy) {
			(void)!truncate(path->decoy, 0);
		}
		*path->decoy = '\0';
		path->made = 0;
	}
}

/* Returns whether there was any. */
static bool withdraw(struct sought *sought, bool opened)
{
	bool any = false;
	for (struct sought_path *path = sought->at; path < sought->at + sought->count; path++)
		if (*path->decoy && (opened ? path->is_opened : path->is_folder))
			any = path->withdrawn = true;
	return any;
}

int sought_learn(struct sought *sought, const struct buf *records, const json_t *scratch,
                 bool failed, struct error *err)
{
	sought->scratch = scratch;
	if (!sought->at)
		sought->at = must(calloc(SOUGHT_MAX, sizeof *sought->at));
	int news = learn_made(sought, LAB_HOME, 0, err);
	for (size_t at = 0; news >= 0 && at < records->len; at += strlen(records->data + at) + 1) {
		const char *record = records->data + at;
		int rc = *record ? learn(sought, (enum lookup)record[0], record + 1, err) : 0;
		news = rc < 0 ? rc : news | rc;
	}
	TRY(news);
	return news | (failed && (withdraw(sought, true) || (!news && withdraw(sought, false))));
}

static bool has_path_below(const struct sought *sought, const struct sought_path *path)
{
	for (size_t i = 0; i < sought->count; i++)
		if (&sought->at[i] != path && file_is_within(sought->at[i].path, path->path))
			return true;
	return false;
}

/* A file that the target has filled is its own, and an empty one only waits to be mounted. */
static int plant(struct sought_path *path, bool as_file, const char *secret, struct error *err)
{
	struct stat st;
	char decoy[sizeof path->decoy];
	char content[CANARY_SIZE + 16];
	bool exists = lstat(path->path, &st) == 0;
	bool is_file = exists ? !S_ISDIR(st.st_mode) : as_file;
	snprintf(decoy, sizeof decoy, "%s%s", path->path, is_file ? "" : "/" SECRET_FILE);
	path->made = decoy_first_missing(decoy);
	if (!path->made && !(exists && S_ISREG(st.st_mode) && st.st_size == 0))
		return 0;

	memcpy(path->decoy, decoy, sizeof decoy);
	snprintf(content, sizeof content,
	         strstr(decoy, ".json") ? "{\"decoy\": \"%s\"}\n" : "# %s\n", secret);
	TRY(path->made ? decoy_place_file(decoy, DECOY_MODE, content, strlen(content), err)
	               : file_set(AT_FDCWD, decoy, err, "%s", content));
	return decoy_mark(decoy, err);
}

int sought_plant(struct sought *sought, const struct decoy_state *state, bool as_files,
                 struct error *err)
{
	take_away(sought);
	for (size_t i = 0; i < sought->count; i++) {
		char secret[CANARY_SIZE];
		struct sought_path *path = &sought->at[i];
		bool as_file = as_files && !path->is_folder && !has_path_below(sought, path);
		decoy_canary(state, MIN(SLOT_FIRST_SOUGHT + i, SLOT_LAST), secret);
		if (!path->withdrawn)
			TRY(plant(path, as_file, secret, err));
		TRY(decoy_give(state->user, path->decoy, err));
	}
	return 0;
}

void sought_list(const struct sought *sought, struct buf *out)
{
	for (size_t i = 0; i < sought->count; i++)
		if (*sought->at[i].decoy)
			buf_printf(out, ",%s", sought->at[i].decoy);
}

/* The last slot is shared by all the paths that are left. */
const char *sought_origin(const struct sought *sought, unsigned slot)
{
	bool is_own = slot >= SLOT_FIRST_SOUGHT && slot < SLOT_LAST &&
	              slot - SLOT_FIRST_SOUGHT < sought->count;
	return is_own ? sought->at[slot - SLOT_FIRST_SOUGHT].path : NULL;
}

bool sought_is_permitted(const struct sought *sought, const struct policy *policy, unsigned slot)
{
	size_t first = slot - SLOT_FIRST_SOUGHT;
	if (slot < SLOT_FIRST_SOUGHT || first >= sought->count)
		return false;
	bool is_permitted = true;
	for (size_t i = first; i < (slot == SLOT_LAST ? sought->count : first + 1); i++)
		is_permitted &= policy_permits(policy, sought->at[i].path, false);
	return is_permitted;
}

void sought_free(struct sought *sought)
{
	take_away(sought);
	free(sought->at);
	*sought = (struct sought){0};
}
