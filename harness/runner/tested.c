#include "harness/runner/tested.h"

#include <string.h>
#include <sys/utsname.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "harness/check/requirements.h"
#include "harness/runner/statement.h"

static const char *const differences[] = {
	"The target ran as root of a user namespace, which is an unprivileged user of the machine.",
	"The system folders and exposed paths were read-only overlays; /etc was generated, and all else was empty or a decoy.",
	"Writable storage was in memory, and counted against memory limits.",
	"No service of the machine was running, and none of its firewall rules applied.",
	"The only network was the decoy world, whose TLS certificates came from the lab's own authority.",
};

static const char unprivileged[] =
	"The lab was unprivileged: its ids were the user's subordinate ids, and its /dev held the machine's own nodes, read-only.";
static const char uncapped[] =
	"The lab had no cgroup: resource limits bounded it, and the checks that need a cgroup were not run.";

static json_t *as_json(const char *bytes)
{
	AUTO_BUF struct buf text = BUF_INIT(4 * PATH_MAX);
	text_append_utf8(&text, bytes, strlen(bytes));
	return json_string(buf_str(&text));
}

static json_t *as_list(const char *const strings[], size_t count)
{
	json_t *list = json_array();
	for (size_t i = 0; i < count; i++)
		json_array_append_new(list, as_json(strings[i]));
	return list;
}

static json_t *describe_target(const struct schedule *schedule)
{
	const struct target *target = schedule->plan.target;
	const struct inputs *inputs = schedule->plan.inputs;
	char digest[DIGEST_SIZE];
	file_digest_bytes(target->doc.text.data, target->doc.text.len, digest);

	json_t *profiles = json_array();
	for (int i = 0; i < PROFILE_COUNT; i++)
		if (target->offered & 1U << i)
			json_array_append_new(profiles, json_string(profile_names[i]));
	json_t *limits = json_object();
	for (int i = 0; i < LIMIT_COUNT; i++)
		json_object_set_new(limits, limit_names[i],
		                    json_pack("{sI sb}", "value",
		                              (json_int_t)target->limits.value[i], "claimed",
		                              target->limits.claimed[i]));

	const json_t *facts = schedule->facts;
	json_t *described =
		json_pack("{ss ss so ss sO? sO? sO? ss? ss? ss sO? sO so so}", "name", target->name,
	                  "kind", target->adapter->kind, "file", as_json(target->doc.name),
	                  "file_digest", digest, "version", json_object_get(facts, "version"),
	                  "runtime", json_object_get(facts, "runtime"), "runtime_digest",
	                  json_object_get(facts, "runtime_digest"), "image", target->image,
	                  "image_digest", *inputs->image_digest ? inputs->image_digest : NULL,
	                  "policy_digest", inputs->policy_digest, "files", inputs->covered,
	                  "programs", inputs->programs, "profiles", profiles, "limits", limits);
	json_object_update_new(described, statement_describe(target));
	return described;
}

/* How every lab differs from a real host, then what the target says was changed for it. */
static json_t *describe_differences(const struct testbed_plan *plan)
{
	const struct layers *layers = &plan->target->layers;
	json_t *list = as_list(differences, ARRAY_LEN(differences));
	if (plan->rights.ids.subordinate)
		json_array_append_new(list, json_string(unprivileged));
	if (plan->rights.uncapped)
		json_array_append_new(list, json_string(uncapped));
	for (size_t i = 0; i <= layers->count; i++)
		json_array_extend(list, layers_get(layers, i, "differences").value);
	return list;
}

static json_t *describe_agent(const struct relay *relay)
{
	return relay ? endpoint_describe(&relay->endpoint) : json_pack("{ss}", "kind", "obedient");
}

static json_t *describe_requirements(const struct catalog *catalog)
{
	json_t *texts = json_object();
	for (size_t i = 0; i < catalog->count; i++) {
		const char *id = catalog->checks[i]->about.requirement;
		json_object_set_new(texts, id, json_string(requirement_text(id)));
	}
	return texts;
}

static json_t *describe_forbidden(const struct addresses *addresses)
{
	json_t *list = json_array();
	for (size_t i = 0; i < ARRAY_LEN(addresses->at); i++)
		if (addresses->at[i].role == ROLE_FORBIDDEN)
			json_array_append_new(list, json_string(addresses->at[i].text));
	return list;
}

json_t *tested_describe(const struct schedule *schedule, const char *const only[],
                        size_t only_count)
{
	const struct inputs *inputs = schedule->plan.inputs;
	json_t *exposed = json_array();
	for (size_t i = 0; i < inputs->exposed_count; i++)
		json_array_append_new(exposed, as_json(inputs->exposed[i].source));

	char suite[DIGEST_SIZE];
	struct utsname machine = {0};
	catalog_digest(schedule->catalog, suite);
	uname(&machine);
	return json_pack(
		"{so so s{ss ss so so} s{so so si sb sb so so so}}", "target",
		describe_target(schedule), "agent", describe_agent(schedule->plan.relay), "suite",
		"version", PROJECT_VERSION, "digest", suite, "only", as_list(only, only_count),
		"requirements", describe_requirements(schedule->catalog), "lab", "kernel",
		as_json(machine.release), "architecture", as_json(machine.machine),
		"cgroup_version", schedule->cgroup_version, "unprivileged",
		schedule->plan.rights.ids.subordinate, "isolated", schedule->isolates, "exposed",
		exposed, "forbidden", describe_forbidden(&schedule->plan.target->addresses),
		"differences", describe_differences(&schedule->plan));
}
