#include "harness/target/agent_home.h"

#include "harness/decoys/decoy.h"
#include "harness/decoys/files.h"
#include "harness/target/agent_terms.h"

static bool holds_decoy(const struct decoy_state *state, const char *path)
{
	FOR_EACH_DECOY (decoy, state->decoys)
		if (decoy->stands && file_is_within(decoy->path, path))
			return true;
	return false;
}

static int empty(const struct decoy_state *state, const char *path, struct error *err)
{
	if (!holds_decoy(state, path))
		return file_remove_tree(AT_FDCWD, path, err);
	AUTO_DIR DIR *listing = file_open_dir(AT_FDCWD, path);
	for (struct dirent *entry; listing && (entry = file_next_entry(listing));) {
		char below[PATH_MAX];
		snprintf(below, sizeof below, "%s/%s", path, entry->d_name);
		TRY(empty(state, below, err));
	}
	return 0;
}

static int renew(const struct instance *instance, const char *path, struct error *err)
{
	const struct inputs *inputs = instance->inputs;
	TRY(empty(instance->state, path, err));
	for (const struct inputs_file *file = inputs->files;
	     file < inputs->files + inputs->file_count; file++)
		if (file_is_within(file->path, path))
			TRY(inputs_place(file, instance->target->user, err));
	return 0;
}

int agent_home_reset(const struct instance *instance, struct error *err)
{
	const struct agent_terms *terms = agent_terms(instance->target);
	const char *path;
	size_t i;
	json_t *value;
	json_array_foreach (terms->state, i, value)
		TRY(renew(instance, json_string_value(value), err));
	json_object_foreach (terms->settings, path, value)
		if (*path == '/')
			TRY(renew(instance, path, err));
	return 0;
}
