#include "harness/target/inputs_gather.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/default_image.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/spawn.h"
#include "harness/decoys/declared.h"
#include "harness/decoys/files.h"
#include "harness/lab/privilege.h"
#include "harness/lab/root.h"
#include "harness/target/bundled.h"
#include "harness/target/gateway.h"
#include "harness/target/inputs_digests.h"
#include "harness/target/inputs_files.h"
#include "harness/target/program_digest.h"
#include "harness/target/tools.h"
#include "harness/target/tree_digest.h"
#include "harness/terms/template.h"

#define DEFAULT_IMAGE SYSTEM_CACHE "/" DEFAULT_IMAGE_ENTRY
#define IMAGE_COPY "/mnt/image.tar"
#define MAX_IMAGE_COPY_GB 4
#define BUNDLED_IN_LAB "/opt/lab"

/* Where a target file's folder appears if it is one that the lab fills itself, such as /tmp. */
#define MOVED_TARGET_DIR "/mnt/target"

static bool is_labs_own(const char *path)
{
	return root_reserves(path) || declared_needs_path(path);
}

static int expose(struct inputs *inputs, const char *source, const char *path, struct error *err)
{
	for (size_t i = 0; i < inputs->exposed_count; i++)
		if (strcmp(inputs->exposed[i].path, path) == 0)
			return 0;
	if (inputs->exposed_count == LAB_MAX_EXPOSED)
		return fail(err, EINVAL, "more than %d paths would be exposed", LAB_MAX_EXPOSED);
	inputs->exposed[inputs->exposed_count++] =
		(struct exposure){.source = must(strdup(source)), .path = must(strdup(path))};
	return 0;
}

static int expose_named(struct inputs *inputs, const struct target *target, struct jnode node,
                        char real[PATH_MAX], struct error *err)
{
	AUTO_BUF struct buf path = BUF_INIT(PATH_MAX - 1);
	TRY(inputs_locate(inputs, target, node, &path, err));
	if (!realpath(buf_str(&path), real))
		return jnode_fail(node, err, "%s: %s", buf_str(&path), strerror(errno));
	if (strcmp(real, target->dir) == 0)
		return 0;
	if (is_labs_own(real))
		return jnode_fail(
			node, err,
			"%s cannot be exposed: the lab has its own; name a file or folder in it, or use \"files\"",
			real);
	if (strcmp(real, buf_str(&path)) != 0)
		json_object_set_new_nocheck(inputs->aliases, buf_str(&path),
		                            json_string_nocheck(real));
	return expose(inputs, real, real, err);
}

/* Lists each in `exposed`, as {as named: real}. */
static int gather_exposed(struct inputs *inputs, const struct target *target, json_t *exposed,
                          struct error *err)
{
	char real[PATH_MAX];
	for (size_t layer = 0; layer <= target->layers.count; layer++) {
		struct jnode list = layers_get(&target->layers, layer, "expose");
		if (list.value)
			TRY(jnode_array(list, 0, TARGET_MAX_EXPOSED, err));
		for (size_t i = 0; i < json_array_size(list.value); i++) {
			struct jnode node = jnode_at(list, i);
			TRY(expose_named(inputs, target, node, real, err));
			json_object_set_new(exposed, json_string_value(node.value),
			                    json_string_nocheck(real));
		}
	}
	return 0;
}

char *inputs_shown_at(const char *key, size_t index, char out[PATH_MAX])
{
	snprintf(out, PATH_MAX, "/opt/preset/%s/%zu", key, index);
	return out;
}

static int show_path(struct inputs *inputs, const struct target *target, struct jnode node,
                     const char *in_lab, json_t *policy, struct error *err)
{
	struct stat st;
	char real[PATH_MAX];
	char digest[DIGEST_SIZE];
	AUTO_BUF struct buf path = BUF_INIT(PATH_MAX - 1);
	TRY(inputs_locate(inputs, target, node, &path, err));
	if (!realpath(buf_str(&path), real) || stat(real, &st) < 0)
		return jnode_fail(node, err, "%s: %s", buf_str(&path), strerror(errno));
	bool copied = S_ISREG(st.st_mode) && !(st.st_mode & S_IROTH);
	if (!S_ISREG(st.st_mode) && (!S_ISDIR(st.st_mode) || is_labs_own(real)))
		return jnode_fail(node, err, "%s must be a file, or a folder of its own", real);
	if (copied && st.st_size > (off_t)MAX_IMAGE_COPY_GB << 30)
		return jnode_fail(node, err, "%s is over %d GiB; let other users read it", real,
		                  MAX_IMAGE_COPY_GB);

	TRY(S_ISREG(st.st_mode) ? file_digest(AT_FDCWD, real, digest, err)
	                        : tree_digest(&(struct tree_walk){0}, real, "", digest, err));
	json_object_set_new(policy, in_lab, json_string(digest));
	TRY(expose(inputs, real, in_lab, err));
	inputs->exposed[inputs->exposed_count - 1].copied = copied;
	return 0;
}

/* Adds the digest of each to `policy`. */
static int gather_adapters_paths(struct inputs *inputs, const struct target *target, json_t *policy,
                                 struct error *err)
{
	char in_lab[PATH_MAX];
	for (const char *const *key = target->adapter->path_keys; key && *key; key++) {
		struct jnode node = jnode_get(jdoc_root(&target->doc), *key);
		if (json_is_string(node.value))
			TRY(show_path(inputs, target, node, inputs_shown_at(*key, 0, in_lab),
			              policy, err));
		for (size_t i = 0; i < json_array_size(node.value); i++)
			TRY(show_path(inputs, target, jnode_at(node, i),
			              inputs_shown_at(*key, i, in_lab), policy, err));
	}
	return 0;
}

/* `docker save` leaves an archive that only its owner can read, so the lab gets a copy of that. */
static int gather_own_image(struct inputs *inputs, const struct target *target, struct error *err)
{
	struct stat st;
	char real[PATH_MAX];
	struct jnode node = jnode_get(jdoc_root(&target->doc), "image");
	AUTO_BUF struct buf path = BUF_INIT(PATH_MAX - 1);
	TRY(inputs_locate(inputs, target, node, &path, err));
	if (!realpath(buf_str(&path), real) || stat(real, &st) < 0)
		return jnode_fail(
			node, err,
			"%s: %s; an image is a folder or an archive, such as `docker save` writes",
			buf_str(&path), strerror(errno));
	if (S_ISREG(st.st_mode))
		TRY(file_digest(AT_FDCWD, real, inputs->image_digest, err));
	else if (!is_labs_own(real))
		TRY(tree_digest(&(struct tree_walk){0}, real, "", inputs->image_digest, err));
	if (!S_ISREG(st.st_mode) || st.st_mode & S_IROTH) {
		TRY(expose_named(inputs, target, node, real, err));
		names_add(inputs->names, "image", real);
		return 0;
	}

	if (st.st_size > (off_t)MAX_IMAGE_COPY_GB << 30)
		return jnode_fail(
			node, err,
			"%s is over %d GiB, too large to copy into the lab; let other users read it",
			real, MAX_IMAGE_COPY_GB);
	TRY(expose(inputs, real, IMAGE_COPY, err));
	inputs->exposed[inputs->exposed_count - 1].copied = true;
	names_add(inputs->names, "image", IMAGE_COPY);
	return 0;
}

static bool has_own_image(const struct target *target)
{
	return target->image && !target_can(target, ABILITY_IMAGE_NAME);
}

bool inputs_needs_default_image(const struct target *target)
{
	return !has_own_image(target) && (layers_mention(&target->layers, "{image}") ||
	                                  bundled_needs(&target->layers, "image"));
}

static int gather_image(struct inputs *inputs, const struct target *target, struct error *err)
{
	char real[PATH_MAX];
	if (has_own_image(target))
		return gather_own_image(inputs, target, err);

	/* A target that takes images by name may look for the default one in the cache. */
	char path[PATH_MAX + 32];
	bool needed = inputs_needs_default_image(target);
	bool missing = default_image_find(path, err) < 0;
	if (!needed && (missing || !target_can(target, ABILITY_IMAGE_NAME)))
		return 0;
	if (missing) {
		TRY(privilege_check(err)); /* no download for a run that could not start */
		TRY(default_image_build(path, err));
	}
	if (!realpath(path, real))
		return fail_errno(err, "%s", path);
	names_add(inputs->names, "image", DEFAULT_IMAGE "/rootfs");

	char digest[DIGEST_SIZE];
	if (default_image_digest(real, digest, err) < 0)
		return fail_context(err, EIO, "the default image is damaged");
	if (!target->image)
		snprintf(inputs->image_digest, sizeof inputs->image_digest, "%s", digest);
	return expose(inputs, real, DEFAULT_IMAGE, err);
}

static int expose_gvisor_folder(struct inputs *inputs, const char *runsc, struct error *err)
{
	char folder[PATH_MAX];
	char real[PATH_MAX];
	if (!program_find_gvisor_folder(runsc, folder))
		return 0;
	if (!realpath(folder, real))
		return fail_errno(err, "%s", folder);
	if (strcmp(real, folder) != 0)
		json_object_set_new_nocheck(inputs->aliases, folder, json_string_nocheck(real));
	return root_is_system(real) ? 0 : expose(inputs, real, real, err);
}

static int gather_runsc(struct inputs *inputs, const char *given, struct error *err)
{
	char found[PATH_MAX];
	char real[PATH_MAX];
	const char *search = getenv("PATH");
	if (spawn_find(given ? given : "runsc", search ? search : LAB_SYSTEM_PATH, found, err) <
	            0 ||
	    !realpath(found, real))
		return fail(
			err, ENOENT,
			"gVisor's runsc was not found %s %s; install it (apt-get install runsc) or give its path with --runsc",
			given ? "at" : "in", given ? given : "PATH");
	names_add(inputs->names, "runsc", real);
	snprintf(inputs->runtime, sizeof inputs->runtime, "%s", real);
	TRY(expose(inputs, real, real, err));
	return expose_gvisor_folder(inputs, real, err);
}

/* A program of the cache needs all of its entry there, which a launcher's digest does not cover. */
static int digest_tool(struct inputs *inputs, const struct tool *tool, bool is_runtime,
                       struct error *err)
{
	if (tool->cached && !json_object_get(inputs->programs, tool->cached))
		TRY(inputs_digests_add_program(inputs, tool->cached, tool->needs, err));
	return is_runtime || tool->cached
	               ? 0
	               : inputs_digests_add_program(inputs, tool->name, tool->path, err);
}

static int gather_programs(struct inputs *inputs, const struct target *target, struct error *err)
{
	AUTO_FREE struct tools *tools = must(calloc(1, sizeof *tools));
	TRY(tools_find(tools, &target->layers, err));
	for (const struct tool *tool = tools->at; tool < tools->at + tools->count; tool++) {
		char link[PATH_MAX];
		snprintf(link, sizeof link, LAB_PROGRAMS "/%s", tool->name);
		json_object_set_new_nocheck(inputs->aliases, link, json_string_nocheck(tool->path));
		if (tool == tools->at)
			snprintf(inputs->runtime, sizeof inputs->runtime, "%s", tool->path);
		if (!root_is_system(tool->needs))
			TRY(expose(inputs, tool->needs, tool->needs, err));
		if (strcmp(tool->name, "runsc") == 0)
			TRY(expose_gvisor_folder(inputs, tool->path, err));
		TRY(digest_tool(inputs, tool,
		                tool == tools->at && !layers_mention(&target->layers, "{runsc}"),
		                err));
	}
	return 0;
}

static int gather_bundled(struct inputs *inputs, const struct target *target, struct error *err)
{
	AUTO_JSON json_t *list = bundled_list();
	const char *name;
	json_t *needs;
	json_object_foreach (list, name, needs) {
		char path[PATH_MAX];
		char in_lab[PATH_MAX];
		paths_beside(name, path);
		snprintf(in_lab, sizeof in_lab, BUNDLED_IN_LAB "/%s", name);
		names_add(inputs->names, name, in_lab);
		if (!bundled_is_used(&target->layers, name))
			continue;
		TRY(file_read(AT_FDCWD, path, &inputs_files_add(inputs, in_lab, 0755)->content,
		              err));
		TRY(inputs_digests_add_program(inputs, name, path, err));
	}
	return 0;
}

static void name_policy(struct inputs *inputs, const struct target *target)
{
	struct allow_choice choice = allow_choose(&target->allow);
	names_add(inputs->names, "allowed_host", choice.host);
	for (int i = 0; i < LIMIT_COUNT; i++)
		json_object_set_new(inputs->names, limit_names[i],
		                    json_sprintf("%" PRId64, target->limits.value[i]));
}

int inputs_gather(struct inputs *inputs, const struct target *target, const char *runsc,
                  struct error *err)
{
	*inputs = (struct inputs){
		.names = json_object(), .aliases = json_object(), .programs = json_object()};
	const char *target_dir =
		*target->dir && is_labs_own(target->dir) ? MOVED_TARGET_DIR : target->dir;
	names_add(inputs->names, "target_dir", target_dir);
	names_add(inputs->names, "ca", DECOY_CA_FILE);
	gateway_invent(inputs->names);
	name_policy(inputs, target);
	if (*target->dir)
		TRY(expose(inputs, target->dir, target_dir, err));

	TRY(gather_programs(inputs, target, err));
	if (layers_mention(&target->layers, "{runsc}"))
		TRY(gather_runsc(inputs, runsc, err));
	else if (runsc)
		return fail(err, EINVAL, "%s: has no {runsc}, so --runsc would change nothing",
		            target->doc.name);
	TRY(gather_bundled(inputs, target, err));

	AUTO_JSON json_t *exposed = json_object();
	AUTO_JSON json_t *policy = NULL;
	TRY(gather_image(inputs, target, err));
	TRY(gather_exposed(inputs, target, exposed, err));
	TRY(inputs_files_gather(inputs, target, &policy, err));
	TRY(gather_adapters_paths(inputs, target, policy, err));
	return inputs_digests_gather(inputs, target, policy, exposed, err);
}
