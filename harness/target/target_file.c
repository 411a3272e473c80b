#include "harness/target/target_file.h"

#include <string.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "harness/seams.h"
#include "harness/target/bundled.h"
#include "harness/target/egress.h"
#include "harness/terms/allow_file.h"
#include "reports/model/results.h"

#define MAX_KEYS 64

#define DECLARE(name) extern const struct adapter name##_adapter;
#define ROW(name) &name##_adapter,
ADAPTERS(DECLARE)
static const struct adapter *const adapters[] = {ADAPTERS(ROW)};

static int read_optional_command(struct jnode node, const json_t **out, struct error *err)
{
	return node.value ? target_read_command(node, COMMAND_ALONE, out, err) : 0;
}

static int read_world(struct target *target, struct jnode node, struct error *err)
{
	static const char *const keys[] = {"ipv4", "ipv6", NULL};
	const char *prefixes[2] = {NULL, NULL};
	if (node.value)
		TRY(jnode_object(node, keys, err));
	for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
		if (jnode_get(node, keys[i]).value)
			TRY(jnode_string(jnode_get(node, keys[i]), 64, &prefixes[i], err));
	if (addresses_plan(&target->addresses, prefixes[0], prefixes[1], err) < 0)
		return jnode_fail(node, err, "%s", err->text);
	return 0;
}

static int read_policy(struct target *target, struct jnode root, struct error *err)
{
	struct jnode level = jnode_get(root, "level");
	struct jnode allow = jnode_get(root, "allow");
	int64_t number = 1;
	if (level.value)
		TRY(jnode_int(level, 1, MAX_LEVEL, &number, err));
	if (number > target->adapter->top_level)
		return jnode_fail(level, err,
		                  "%s can reach level %d at most: higher levels test an API",
		                  target->adapter->noun, target->adapter->top_level);
	target->level = (int)number;

	target->allow = allow_default();
	target->limits = limits_assumed();
	if (allow.value)
		TRY(allow_read(&target->allow, allow, err));
	if (jnode_get(root, "policy").value)
		TRY(policy_read(&target->policy, jnode_get(root, "policy"), err));
	if (target->policy.has_opaque_tunnels)
		TRY(allow_check_opaque(&target->allow, allow, err));
	if (bundled_needs(&target->layers, "exact-allow-list"))
		TRY(allow_check_exact(&target->allow, allow, err));
	for (size_t i = 0; i <= target->layers.count; i++) {
		struct jnode limits = layers_get(&target->layers, i, "limits");
		if (limits.value)
			TRY(limits_read(&target->limits, limits, err));
	}
	return read_world(target, jnode_get(root, "world"), err);
}

static int read_user(struct target *target, struct jnode node, struct error *err)
{
	int64_t id = 0;
	if (node.value)
		TRY(jnode_int(node, TARGET_FIRST_USER, TARGET_LAST_USER, &id, err));
	target->user = (uid_t)id;
	return 0;
}

static int check_differences(struct jnode list, struct error *err)
{
	const char *text;
	if (list.value)
		TRY(jnode_array(list, 0, TARGET_MAX_DIFFERENCES, err));
	for (size_t i = 0; i < json_array_size(list.value); i++)
		TRY(jnode_string(jnode_at(list, i), 1000, &text, err));
	return 0;
}

static int check_keys(struct jnode root, struct error *err)
{
	const char *keys[MAX_KEYS] = {"format",      "name",   "kind",  "level",   "version",
	                              "expose",      "allow",  "image", "files",   "limits",
	                              "start",       "ready",  "world", "extends", "programs",
	                              "differences", "policy", "user"};
	size_t count = 0;
	while (keys[count])
		count++;
	for (size_t i = 0; i < ARRAY_LEN(adapters); i++)
		for (const char *const *key = adapters[i]->keys; *key && count < MAX_KEYS - 1;
		     key++)
			keys[count++] = *key;
	return jnode_top(root, TARGET_FORMAT, keys, err);
}

static bool has_key(const struct adapter *adapter, const char *name)
{
	const char *const *key = adapter->keys;
	while (*key && strcmp(*key, name) != 0)
		key++;
	return *key;
}

static int read_kind(struct target *target, struct jnode root, struct error *err)
{
	const char *kinds[ARRAY_LEN(adapters) + 1] = {0};
	int kind;
	for (size_t i = 0; i < ARRAY_LEN(adapters); i++)
		kinds[i] = adapters[i]->kind;
	TRY(jnode_choice(jnode_get(root, "kind"), kinds, &kind, err));
	target->adapter = adapters[kind];

	for (size_t i = 0; i < ARRAY_LEN(adapters); i++)
		for (const char *const *key = adapters[i]->keys; *key; key++)
			if (jnode_get(root, *key).value && !has_key(target->adapter, *key))
				return jnode_fail(jnode_get(root, *key), err,
				                  "is only for a target of kind \"%s\"", kinds[i]);
	return 0;
}

static int read_target(struct target *target, struct error *err)
{
	struct jnode root = jdoc_root(&target->doc);
	TRY(check_keys(root, err));
	TRY(layers_open(&target->layers, &target->doc, err));
	TRY(check_differences(jnode_get(root, "differences"), err));
	TRY(jnode_string(jnode_get(root, "name"), TARGET_MAX_NAME, &target->name, err));
	TRY(read_kind(target, root, err));
	TRY(read_optional_command(jnode_get(root, "start"), &target->start, err));
	TRY(egress_add(target, err)); /* which wraps that command */
	TRY(read_policy(target, root, err));
	TRY(read_user(target, jnode_get(root, "user"), err));
	struct jnode image = jnode_get(root, "image");
	if (image.value)
		TRY(jnode_string(image, PATH_MAX - 1, &target->image, err));
	TRY(read_optional_command(jnode_get(root, "version"), &target->version, err));
	TRY(read_optional_command(jnode_get(root, "start"), &target->start, err));
	TRY(read_optional_command(jnode_get(root, "ready"), &target->ready, err));
	if (target->ready && !target->start)
		return jnode_fail(jnode_get(root, "ready"), err,
		                  "waits for a daemon, but there is no \"start\"");
	target->commands = json_array();
	return target->adapter->read(target, root, err);
}

/* `err` has the reason why it is no preset. */
static int fail_absent(const char *name, struct error *err)
{
	char with_suffix[PATH_MAX];
	snprintf(with_suffix, sizeof with_suffix, "%s.json", name);
	if (access(with_suffix, F_OK) == 0)
		return fail(err, ENOENT, "%s: no such target file or preset; did you mean %s?",
		            name, with_suffix);
	return fail(err, ENOENT, "%s: no such target file, and %s", name, err->text);
}

static int open_document(struct target *target, const char *name, struct error *err)
{
	int rc = layers_open_preset(&target->doc, name, err);
	target->is_preset = rc != -ENOENT;
	if (target->is_preset)
		return rc;

	struct stat st;
	if (stat(name, &st) < 0 && errno == ENOENT)
		return fail_absent(name, err);
	TRY(jdoc_load(&target->doc, name, TARGET_MAX_SIZE, err));

	/* A file that came through a pipe has no folder. */
	char *slash = S_ISREG(st.st_mode) && realpath(name, target->dir) ? strrchr(target->dir, '/')
	                                                                 : NULL;
	*(slash ? slash + (slash == target->dir) : target->dir) = '\0';
	return 0;
}

int target_load(struct target *target, const char *name, struct error *err)
{
	memset(target, 0, sizeof *target);
	TRY(open_document(target, name, err));
	return read_target(target, err);
}

int target_parse(struct target *target, const char *name, const struct buf *text, struct error *err)
{
	memset(target, 0, sizeof *target);
	TRY(jdoc_parse(&target->doc, name, 1, buf_str(text), text->len, err));
	return read_target(target, err);
}
