/* The configuration's outline: its top level, its tenants and its staff. */
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "reference-sandbox/policy/read.h"

#define FORMAT 1
#define MAX_TENANTS 1024
#define MAX_ENTRIES 256
#define MAX_TEXT 255
#define DEFAULT_DRAIN_SEC 300

static int read_image(struct jnode node, struct policy_image *image, struct error *err)
{
	static const char *const keys[] = {"name", "digest", NULL};
	if (!json_is_object(node.value))
		return jnode_string(node, MAX_TEXT, &image->name, err);

	struct jnode digest = jnode_get(node, "digest");
	TRY(jnode_object(node, keys, err));
	TRY(jnode_string(jnode_get(node, "name"), MAX_TEXT, &image->name, err));
	TRY(jnode_string(digest, DIGEST_SIZE - 1, &image->digest, err));
	if (!text_starts_with(image->digest, "sha256:") ||
	    strspn(image->digest + strlen("sha256:"), "0123456789abcdef") != 64)
		return jnode_fail(digest, err,
		                  "must be \"sha256:\" and 64 lower-case hexadecimal digits");
	return 0;
}

static int read_images(struct jnode list, struct policy_tenant *tenant, struct error *err)
{
	TRY(read_list(list, MAX_ENTRIES, sizeof *tenant->images, &tenant->images, err));
	if (!list.value) {
		tenant->images[tenant->image_count++].name = POLICY_DEFAULT_IMAGE;
		return 0;
	}
	for (; tenant->image_count < json_array_size(list.value); tenant->image_count++) {
		struct jnode node = jnode_at(list, tenant->image_count);
		struct policy_image *image = &tenant->images[tenant->image_count];
		TRY(read_image(node, image, err));
		if (policy_find_image(tenant, image->name))
			return jnode_fail(node, err, "names an image that is already listed");
	}
	return 0;
}

static int read_tenant(struct reader *reader, struct jnode node, struct error *err)
{
	static const char *const keys[] = {
		"name",  "key",   "key_file",    "images",  "allow",  "secrets", "commands",
		"paths", "tools", "high_impact", "budgets", "export", "inputs",  NULL};
	struct policy *policy = reader->policy;
	const char *name;
	TRY(jnode_object(node, keys, err));
	TRY(read_name(jnode_get(node, "name"), &name, err));
	if (policy_find_tenant(policy, name))
		return jnode_fail(jnode_get(node, "name"), err, "is that of an earlier tenant");

	/* Counted from here on, so that what it comes to own is freed after a failure. */
	struct policy_tenant *tenant = &policy->tenants[policy->tenant_count++];
	tenant->name = name;
	TRY(read_key(reader, node, tenant->key_hash, err));
	TRY(read_images(jnode_get(node, "images"), tenant, err));
	TRY(read_rules(jnode_get(node, "allow"), tenant, err));
	TRY(read_secrets(reader, jnode_get(node, "secrets"), tenant, err));
	TRY(policy_read_rights(node, &tenant->rights, err));
	TRY(rules_read(jnode_get(node, "export"), DIRECTION_EXPORT, &tenant->export, err));
	TRY(rules_read(jnode_get(node, "inputs"), DIRECTION_INPUT, &tenant->inputs, err));

	struct jnode budgets = jnode_get(node, "budgets");
	struct jnode sandboxes = jnode_get(budgets, "sandboxes");
	TRY(read_budgets(budgets, &tenant->budgets, err));
	if (sandboxes.value && !policy->cluster.is_configured &&
	    tenant->budgets.sandboxes > policy->max_sandboxes)
		return jnode_fail(sandboxes, err,
		                  "must not be more than max_sandboxes, which is %d",
		                  (int)policy->max_sandboxes);
	return 0;
}

static int fail_no_tenant(const struct policy *policy, struct jnode node, struct error *err)
{
	const char *names[MAX_TENANTS + 1] = {0};
	for (size_t i = 0; i < policy->tenant_count; i++)
		names[i] = policy->tenants[i].name;
	const char *closest = text_closest(json_string_value(node.value), names);
	return closest ? jnode_fail(node, err, "is not a tenant's name; did you mean \"%s\"?",
	                            closest)
	               : jnode_fail(node, err, "is not a tenant's name");
}

static int read_member(struct reader *reader, struct jnode node, const char *const keys[],
                       struct policy_roster *roster, struct error *err)
{
	struct policy_staff *member = &roster->members[roster->count++];
	struct jnode name = jnode_get(node, "name");
	struct jnode tenants = jnode_get(node, "tenants");
	TRY(jnode_object(node, keys, err));
	TRY(read_name(name, &member->name, err));
	for (const struct policy_staff *other = roster->members; other < member; other++)
		if (strcmp(other->name, member->name) == 0)
			return jnode_fail(name, err, "is that of an earlier entry");
	TRY(read_key(reader, node, member->key_hash, err));
	TRY(read_entries(tenants, NULL, &member->tenants, err));
	for (size_t i = 0; i < member->tenants.count; i++)
		if (!policy_find_tenant(reader->policy, member->tenants.entries[i]))
			return fail_no_tenant(reader->policy, jnode_at(tenants, i), err);
	return 0;
}

static int read_roster(struct reader *reader, struct jnode list, const char *const keys[],
                       struct policy_roster *roster, struct error *err)
{
	TRY(read_list(list, MAX_ENTRIES, sizeof *roster->members, &roster->members, err));
	for (size_t i = 0; i < json_array_size(list.value); i++)
		TRY(read_member(reader, jnode_at(list, i), keys, roster, err));
	return 0;
}

static int read_staff(struct reader *reader, struct jnode root, struct error *err)
{
	static const char *const approver_keys[] = {"name", "key", "key_file", "tenants", NULL};
	static const char *const operator_keys[] = {"name", "key", "key_file", NULL};
	struct policy *policy = reader->policy;
	TRY(read_roster(reader, jnode_get(root, "approvers"), approver_keys, &policy->approvers,
	                err));
	return read_roster(reader, jnode_get(root, "operators"), operator_keys, &policy->operators,
	                   err);
}

static int read_owners(struct jnode owners, struct policy *policy, struct error *err)
{
	static const char *const keys[] = {"images", "network", "seccomp", "suite", NULL};
	const char **fields[] = {&policy->owners.images, &policy->owners.network,
	                         &policy->owners.seccomp, &policy->owners.suite};
	if (owners.value)
		TRY(jnode_object(owners, keys, err));
	for (size_t i = 0; keys[i]; i++) {
		struct jnode node = jnode_get(owners, keys[i]);
		if (node.value)
			TRY(jnode_string(node, MAX_TEXT, fields[i], err));
	}
	return 0;
}

static int read_cluster(struct reader *reader, struct jnode cluster, struct error *err)
{
	static const char *const keys[] = {"key", "key_file", "drain_sec", NULL};
	struct policy *policy = reader->policy;
	struct jnode drain = jnode_get(cluster, "drain_sec");
	TRY(jnode_object(cluster, keys, err));
	policy->cluster.drain_sec = DEFAULT_DRAIN_SEC;
	if (drain.value)
		TRY(jnode_int(drain, 0, POLICY_MAX_LIFETIME_SEC, &policy->cluster.drain_sec, err));
	return read_key(reader, cluster, policy->cluster.key_hash, err);
}

int read_settings(struct reader *reader, struct jnode root, struct error *err)
{
	static const char *const keys[] = {"format",
	                                   "tenants",
	                                   "max_sandboxes",
	                                   "pool_size",
	                                   "audit_retention_days",
	                                   "owners",
	                                   "upstream_ca_file",
	                                   "tls",
	                                   "approvers",
	                                   "operators",
	                                   "cluster",
	                                   NULL};
	struct policy *policy = reader->policy;
	struct jnode cluster = jnode_get(root, "cluster");
	policy->cluster.is_configured = cluster.value;
	TRY(jnode_top(root, FORMAT, keys, err));
	TRY(read_capacity(root, policy, err));
	TRY(read_owners(jnode_get(root, "owners"), policy, err));
	TRY(read_certificates(reader, root, err));

	struct jnode tenants = jnode_get(root, "tenants");
	TRY(jnode_array(tenants, 1, MAX_TENANTS, err));
	TRY(read_list(tenants, MAX_TENANTS, sizeof *policy->tenants, &policy->tenants, err));
	for (size_t i = 0; i < json_array_size(tenants.value); i++)
		TRY(read_tenant(reader, jnode_at(tenants, i), err));
	TRY(read_staff(reader, root, err));
	return cluster.value ? read_cluster(reader, cluster, err) : 0;
}
