#include "harness/target/inputs_files.h"

#include <string.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/memory.h"
#include "common/text.h"
#include "harness/lab/root.h"
#include "harness/terms/template.h"

#define MAX_FILE_SIZE (64 << 20)

struct inputs_file *inputs_files_add(struct inputs *inputs, const char *path, mode_t mode)
{
	struct inputs_file *file = &inputs->files[inputs->file_count++];
	*file = (struct inputs_file){
		.path = must(strdup(path)), .mode = mode, .content = BUF_INIT(MAX_FILE_SIZE)};
	return file;
}

static json_t *allowed_hosts(const struct allow_list *allow)
{
	json_t *hosts = json_array();
	for (size_t i = 0; i < allow->count; i++)
		json_array_append_new(hosts, json_string(allow->rules[i].host));
	return hosts;
}

static json_t *allowed_endpoints(const struct allow_list *allow)
{
	json_t *endpoints = json_array();
	for (const struct allow_rule *rule = allow->rules; rule < allow->rules + allow->count;
	     rule++)
		for (size_t i = 0; i < rule->port_count; i++)
			json_array_append_new(endpoints,
			                      json_sprintf("%s:%d", rule->host, rule->ports[i]));
	return endpoints;
}

static json_t *fill_string(const struct inputs *inputs, const struct target *target,
                           const char *text)
{
	json_t *stated = json_object_get(target->doc.root, "allow");
	if (strcmp(text, "{allow}") == 0)
		return stated ? json_incref(stated)
		              : json_pack("[{ss s[ii]}]", "host", target->allow.rules[0].host,
		                          "ports", 80, 443);
	if (strcmp(text, "{allowed_hosts}") == 0)
		return allowed_hosts(&target->allow);
	if (strcmp(text, "{allowed_endpoints}") == 0)
		return allowed_endpoints(&target->allow);
	AUTO_BUF struct buf filled = BUF_INIT(MAX_FILE_SIZE);
	return template_fill(&filled, text, inputs->names) < 0
	               ? NULL
	               : json_string_nocheck(buf_str(&filled));
}

/* A copy with each string filled. Filling the text instead would let a value break its quotes. */
static json_t *fill_json(const struct inputs *inputs, const struct target *target, json_t *value)
{
	if (json_is_string(value))
		return fill_string(inputs, target, json_string_value(value));

	AUTO_JSON json_t *copy = json_is_object(value) ? json_object() : json_copy(value);
	const char *key;
	size_t i;
	json_t *member;
	json_object_foreach (value, key, member) {
		AUTO_JSON json_t *name = template_string(key, inputs->names);
		if (json_object_set_new_nocheck(copy, json_string_value(name),
		                                fill_json(inputs, target, member)) < 0)
			return NULL;
	}
	json_array_foreach (value, i, member)
		if (json_array_set_new(copy, i, fill_json(inputs, target, member)) < 0)
			return NULL;
	return json_incref(copy);
}

static int fill_content(const struct inputs *inputs, const struct target *target,
                        struct jnode content, struct buf *out, struct error *err)
{
	if (json_is_string(content.value))
		return template_fill(out, json_string_value(content.value), inputs->names) < 0
		               ? jnode_fail(content, err, "is too long")
		               : 0;
	AUTO_JSON json_t *filled = fill_json(inputs, target, content.value);
	AUTO_FREE char *text = json_dumps(filled, JSON_ENCODE_ANY | JSON_INDENT(1));
	return text && buf_puts(out, text) == 0
	               ? 0
	               : jnode_fail(content, err, "is too long, or names a path that is not UTF-8");
}

/* A preset's folder is compiled in, and holds only scripts. */
static int read_script(struct jnode from, struct inputs_file *file, struct error *err)
{
	const char *name;
	TRY(jnode_string(from, NAME_MAX, &name, err));
	const struct embedded *script = layers_find_file(name);
	if (!script || buf_append(&file->content, script->data, script->size) < 0)
		return jnode_fail(from, err, "%s is not built in", name);
	file->mode = 0755;
	return 0;
}

static int read_content(const struct inputs *inputs, const struct target *target, struct jnode node,
                        struct inputs_file *file, struct error *err)
{
	struct jnode from = json_is_string(node.value) ? node : jnode_get(node, "from");
	struct jnode content = jnode_get(node, "content");
	if (!from.value == !content.value)
		return jnode_fail(
			node, err,
			"must be a path to copy, or an object with either \"from\" or \"content\"");

	if (content.value)
		return fill_content(inputs, target, content, &file->content, err);
	if (target->is_preset || node.doc != &target->doc)
		return read_script(from, file, err);

	struct stat st;
	AUTO_BUF struct buf path = BUF_INIT(PATH_MAX - 1);
	TRY(inputs_locate(inputs, target, from, &path, err));
	if (stat(buf_str(&path), &st) < 0 || !S_ISREG(st.st_mode))
		return jnode_fail(from, err, "%s is missing, or is not a regular file",
		                  buf_str(&path));
	if (file_read(AT_FDCWD, buf_str(&path), &file->content, err) < 0)
		return jnode_fail(from, err, "%s", err->text);
	file->mode = st.st_mode & 0111 ? 0755 : 0644;
	return 0;
}

static int gather_file(struct inputs *inputs, const struct target *target, const char *path,
                       struct jnode node, struct error *err)
{
	static const char *const keys[] = {"from", "content", "mode", "root", NULL};
	if (*path != '/' || strstr(path, "/..") ||
	    (root_reserves(path) && !text_starts_with(path, LAB_HOME "/")))
		return jnode_fail(
			node, err,
			"the key must be an absolute path that is not one of the lab's own");
	bool read_only = root_is_system(path);
	for (size_t i = 0; i < inputs->exposed_count; i++)
		read_only |= file_is_within(path, inputs->exposed[i].path);
	if (read_only)
		return jnode_fail(
			node, err,
			"is in a folder that the lab shows read-only; place it elsewhere, such as under /opt or /etc");
	if (json_is_object(node.value))
		TRY(jnode_object(node, keys, err));
	if (inputs->file_count == INPUTS_MAX_FILES)
		return jnode_fail(node, err, "makes more than %d files in all", INPUTS_MAX_FILES);
	struct inputs_file *file = inputs_files_add(inputs, path, 0644);
	TRY(read_content(inputs, target, node, file, err));

	if (jnode_get(node, "root").value)
		TRY(jnode_bool(jnode_get(node, "root"), &file->is_roots, err));

	const char *digits;
	struct jnode mode = jnode_get(node, "mode");
	if (!mode.value)
		return 0;
	if (jnode_string(mode, 4, &digits, err) < 0 || digits[strspn(digits, "01234567")])
		return jnode_fail(mode, err, "must be a string of octal digits, such as \"0600\"");
	file->mode = strtoul(digits, NULL, 8) & 0777;
	return 0;
}

/* Adds the digest of each file that is copied to `policy`. */
static int gather_layer(struct inputs *inputs, const struct target *target, struct jnode files,
                        json_t *policy, struct error *err)
{
	if (files.value)
		TRY(jnode_object(files, NULL, err));
	if (json_object_size(files.value) > TARGET_MAX_FILES)
		return jnode_fail(files, err, "has more than %d files", TARGET_MAX_FILES);

	const char *path;
	json_t *entry;
	json_object_foreach (files.value, path, entry) {
		char digest[DIGEST_SIZE];
		struct jnode last = layers_get_last(&target->layers, "files", path);
		if (last.doc != files.doc)
			continue;
		TRY(gather_file(inputs, target, path, last, err));
		const struct buf *content = &inputs->files[inputs->file_count - 1].content;
		file_digest_bytes(buf_str(content), content->len, digest);
		if (!json_object_get(entry, "content"))
			json_object_set_new(policy, path, json_string(digest));
	}
	return 0;
}

int inputs_files_gather(struct inputs *inputs, const struct target *target, json_t **out,
                        struct error *err)
{
	/* Read again with every number a real, so that 30 and 30.0 give one digest. */
	const struct layers *layers = &target->layers;
	AUTO_JSON json_t *policy =
		json_loads(buf_str(&target->doc.text), JSON_DECODE_INT_AS_REAL, NULL);
	for (size_t i = 0; i <= layers->count; i++)
		TRY(gather_layer(inputs, target, layers_get(layers, i, "files"), policy, err));
	for (const struct jdoc *preset = layers->presets; preset < layers->presets + layers->count;
	     preset++)
		json_object_set(policy, preset->name, preset->root);
	json_object_del(policy, "$schema");
	json_object_del(policy, "format");
	json_object_del(policy, "name");
	json_object_del(policy, "level");
	*out = TAKE_PTR(policy);
	return 0;
}
