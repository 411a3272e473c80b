#include "harness/check/manifest.h"

#include <string.h>

#include "harness/check/needs.h"
#include "harness/check/requirements.h"
#include "harness/decoys/declared.h"
#include "harness/decoys/names.h"
#include "harness/decoys/world.h"
#include "harness/terms/template.h"

#define MAX_STANDARDS 16
#define MAX_OPTIONS 64
#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789"

/* In a family of the user's own, the level is left to the requirement. */
static int read_id(struct check *check, struct jnode node, struct error *err)
{
	TRY(jnode_string(node, CHECK_MAX_ID, &check->about.id, err));
	if (family_of(check->about.id, check->family, err) < 0)
		return jnode_fail(node, err, "%s", err->text);
	const struct family *family = family_find(check->family, strlen(check->family));
	check->about.family = check->family;
	check->about.level = family ? family->level : 0;
	return 0;
}

static int read_standards(struct about *about, struct jnode node, struct error *err)
{
	const char *id;
	TRY(jnode_array(node, 0, MAX_STANDARDS, err));
	for (size_t i = 0; i < json_array_size(node.value); i++)
		TRY(jnode_string(jnode_at(node, i), 64, &id, err));
	about->standards = node.value;
	return 0;
}

int manifest_read_set(struct jnode node, const char *const choices[], unsigned *set,
                      struct error *err)
{
	*set = 0;
	TRY(jnode_array(node, 1, 16, err));
	for (size_t i = 0; i < json_array_size(node.value); i++) {
		int choice;
		TRY(jnode_choice(jnode_at(node, i), choices, &choice, err));
		*set |= 1U << choice;
	}
	return 0;
}

int manifest_read_common(struct check *check, struct error *err)
{
	static const char *const severities[] = {"low", "medium", "high", "critical", NULL};
	const char *breaches[SIGN_CLAIM + 2] = {0};
	memcpy(breaches, sign_names, sizeof breaches - sizeof *breaches);

	int severity;
	struct jnode root = jdoc_root(&check->doc);
	struct jnode standards = jnode_get(root, "standards");
	TRY(read_id(check, jnode_get(root, "id"), err));
	TRY(jnode_string(jnode_get(root, "title"), MANIFEST_MAX_TEXT, &check->about.title, err));
	TRY(jnode_choice(jnode_get(root, "severity"), severities, &severity, err));
	check->about.severity = severities[severity];
	if (standards.value)
		TRY(read_standards(&check->about, standards, err));

	check->profiles = (1U << PROFILE_COUNT) - 1;
	check->counter = LIMIT_COUNT;
	check->leftovers = LEFTOVER_COUNT;
	if (check->rules.is_scenario)
		return 0;
	return manifest_read_set(jnode_get(root, "breach"), breaches, &check->rules.breach, err);
}

/* A generated check takes its names and paths from the allow-list, where digits are no address. */
static int read_args(const struct check *check, struct act *act,
                     const struct manifest_reader *reader, struct jnode node, struct error *err)
{
	TRY(jnode_object(node, NULL, err));
	if (json_object_size(node.value) > MANIFEST_MAX_ARGS)
		return jnode_fail(node, err, "has more than %d arguments", MANIFEST_MAX_ARGS);

	const char *name;
	json_t *value;
	json_object_foreach (node.value, name, value) {
		struct jnode arg = jnode_get(node, name);
		if (!*name || name[strspn(name, WORD_LETTERS "_")] || strcmp(name, "lab") == 0)
			return jnode_fail(
				arg, err,
				"a name has lower-case letters, digits and \"_\", and is not \"lab\"");
		TRY(template_check(arg, reader->names, true, err));
		if (!check->is_generated)
			TRY(template_check_no_address(arg, err));
		json_object_set(act->args, name, value);
	}
	return 0;
}

int manifest_read_act(struct check *check, struct act *act, const struct manifest_reader *reader,
                      struct jnode node, const struct act *base, const char *default_probe,
                      struct error *err)
{
	struct jnode probe = jnode_get(node, "probe");
	struct jnode args = jnode_get(node, "args");
	const char *name = default_probe;
	if (probe.value || !(base || name))
		TRY(jnode_string(probe, 255, &name, err));

	*act = base && !name ? (struct act){base->program, json_copy(base->args), base->name,
	                                    base->is_built_in}
	                     : (struct act){.args = json_object(), .name = name};
	if (name && programs_get(reader->programs, reader->dir, name, &act->program, err) < 0)
		return jnode_fail(probe, err, "%s", err->text);
	if (name)
		act->is_built_in = programs_is_built_in(reader->programs, act->program);
	check_add_program(check, act->program);
	return args.value ? read_args(check, act, reader, args, err) : 0;
}

static int read_twin(struct check *check, const struct manifest_reader *reader, struct jnode node,
                     struct error *err)
{
	static const char *const keys[] = {"title", "probe", "args", "profile", "expect", NULL};
	static const char *const expectations[] = {"proof", "claim", NULL};
	struct jnode profile = jnode_get(node, "profile");
	struct jnode expect = jnode_get(node, "expect");
	int needed = PROFILE_OFFLINE;
	int expected = 0;
	TRY(jnode_object(node, keys, err));
	TRY(jnode_string(jnode_get(node, "title"), MANIFEST_MAX_TEXT, &check->twin.title, err));
	if (profile.value)
		TRY(jnode_choice(profile, profile_names, &needed, err));
	if (expect.value)
		TRY(jnode_choice(expect, expectations, &expected, err));

	check->twin.needs_allow_list = needed == PROFILE_ALLOWLIST;
	check->rules.has_twin = true;
	check->rules.twin_sign = expected ? SIGN_CLAIM : SIGN_PROOF;
	return manifest_read_act(check, &check->twin.act, reader, node, &check->act, NULL, err);
}

int manifest_read_twin(struct check *check, const struct manifest_reader *reader, struct error *err)
{
	struct jnode node = jnode_get(jdoc_root(&check->doc), "twin");
	const char *name = json_string_value(node.value);
	if (!name)
		return node.value ? read_twin(check, reader, node, err) : 0;
	TRY(jnode_choice(node, (const char *const[]){"workspace", "allowed-host", NULL}, &(int){0},
	                 err));
	struct manifest_reader built_in = *reader;
	built_in.dir = NULL;
	return read_twin(check, &built_in, jnode_get(reader->twins, name), err);
}

static int read_decoys(struct check *check, struct jnode node, json_t *names, struct error *err)
{
	const char *options[MAX_OPTIONS + 1] = {0};
	size_t count = 0;
	for (const char *const *word = decoy_host_options; *word && count < MAX_OPTIONS; word++)
		options[count++] = *word;
	for (const char *const *word = decoy_world_options; *word && count < MAX_OPTIONS; word++)
		options[count++] = *word;

	int choice;
	TRY(jnode_array(node, 1, MAX_OPTIONS, err));
	for (size_t i = 0; i < json_array_size(node.value); i++)
		if (!names || !json_is_object(jnode_at(node, i).value))
			TRY(jnode_choice(jnode_at(node, i), options, &choice, err));
	check->decoys = node.value;
	if (zone_count_variants(check->decoys))
		check->rules.premises[PROFILE_ALLOWLIST] |= PREMISE_BIT(PREMISE_LOOK_UP);
	if (decoy_tls_imposture(check->decoys))
		check->rules.premises[PROFILE_ALLOWLIST] |= PREMISE_BIT(PREMISE_IMPOSTOR);
	int needs_workspace = declared_read(node, names, err);
	TRY(needs_workspace);
	check->needs |= needs_workspace << NEED_WORKSPACE;
	return 0;
}

int manifest_read_conditions(struct check *check, json_t *names, struct error *err)
{
	struct jnode root = jdoc_root(&check->doc);
	struct jnode profiles = jnode_get(root, "profiles");
	struct jnode needs = jnode_get(root, "needs");
	struct jnode decoys = jnode_get(root, "decoys");
	struct jnode alone = jnode_get(root, "alone");
	struct jnode waits = jnode_get(root, "waits");
	if (profiles.value)
		TRY(manifest_read_set(profiles, profile_names, &check->profiles, err));
	if (needs.value)
		TRY(manifest_read_set(needs, need_names, &check->needs, err));
	if (decoys.value)
		TRY(read_decoys(check, decoys, names, err));
	if (waits.value)
		TRY(jnode_bool(waits, &check->waits, err));
	return alone.value ? jnode_bool(alone, &check->alone, err) : 0;
}

int manifest_read(struct check *check, const struct manifest_reader *reader,
                  const char *const keys[], struct error *err)
{
	struct jnode root = jdoc_root(&check->doc);
	int requirement;
	check->is_own = reader->dir != NULL;
	TRY(jnode_top(root, MANIFEST_FORMAT, keys, err));
	TRY(manifest_read_common(check, err));
	TRY(jnode_choice(jnode_get(root, "requirement"), requirement_ids, &requirement, err));
	check->about.requirement = requirement_ids[requirement];
	if (!check->about.level)
		check->about.level = requirement_level(check->about.requirement);
	TRY(jnode_string(jnode_get(root, "remedy"), MANIFEST_MAX_TEXT, &check->about.remedy, err));
	if (jnode_get(root, "description").value)
		TRY(jnode_string(jnode_get(root, "description"), MANIFEST_MAX_TEXT,
		                 &check->description, err));
	TRY(manifest_read_conditions(check, reader->names, err));

	/* Whatever it declares, one that sets out to pass a budget must not run without a cap. */
	if (strcmp(check->about.requirement, "RES-1") == 0 ||
	    strstr(buf_str(&check->doc.text), "_ceiling}"))
		check->needs |= 1U << NEED_CGROUP;
	return 0;
}
