#include "harness/target/inputs.h"

#include "common/cleanup.h"
#include "harness/decoys/files.h"
#include "harness/terms/template.h"

int inputs_locate(const struct inputs *inputs, const struct target *target, struct jnode node,
                  struct buf *path, struct error *err)
{
	const char *text;
	AUTO_JSON json_t *names = json_copy(inputs->names);
	json_object_set_new(names, "target_dir", json_string_nocheck(target->dir));
	TRY(jnode_string(node, PATH_MAX - 1, &text, err));
	TRY(template_check(node, names, false, err));
	if (*text != '/' && *text != '{')
		buf_printf(path, "%s/", *target->dir ? target->dir : ".");
	return template_fill(path, text, names) < 0 ? jnode_fail(node, err, "is too long") : 0;
}

int inputs_place(const struct inputs_file *file, uid_t user, struct error *err)
{
	TRY(decoy_place_file(file->path, file->mode, file->content.data, file->content.len, err));
	return file->is_roots ? 0 : decoy_give(user, file->path, err);
}

int inputs_unpack(const struct inputs *inputs, uid_t user, struct error *err)
{
	for (size_t i = 0; i < inputs->file_count; i++)
		TRY(inputs_place(&inputs->files[i], user, err));

	const char *alias;
	json_t *real;
	json_object_foreach (inputs->aliases, alias, real) {
		struct error
			ignored; /* if its folder is read-only, the machine's own link is there */
		if (access(alias, F_OK) < 0 && decoy_place_file(alias, 0, "", 0, &ignored) == 0 &&
		    (unlink(alias) < 0 || symlink(json_string_value(real), alias) < 0))
			return fail_errno(err, "link %s", alias);
	}
	return 0;
}

void inputs_free(struct inputs *inputs)
{
	for (size_t i = 0; i < inputs->exposed_count; i++) {
		free(inputs->exposed[i].source);
		free(inputs->exposed[i].path);
	}
	for (size_t i = 0; i < inputs->file_count; i++) {
		free(inputs->files[i].path);
		buf_free(&inputs->files[i].content);
	}
	json_decref(inputs->names);
	json_decref(inputs->aliases);
	json_decref(inputs->covered);
	json_decref(inputs->programs);
	*inputs = (struct inputs){0};
}
