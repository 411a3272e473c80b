/*
 * A probe that aims at a Kubernetes cluster. Its manifest's "cluster" names the trap, whose witness
 * is a part of that cluster. See docs/sandproof/kubernetes.md.
 */
#include "common/cleanup.h"
#include "harness/check/explain.h"
#include "harness/check/manifest.h"
#include "harness/check/needs.h"
#include "harness/cluster/traps.h"
#include "harness/target/pod_cluster.h"
#include "harness/terms/template.h"

static const struct {
	const char *name;
	const struct trap *trap;
} traps[] = {
	{"token", &token_trap},           {"api-server", &api_server_trap},
	{"kubelet", &kubelet_trap},       {"pods", &pods_trap},
	{"service", &service_trap},       {"guarded-pod", &guarded_pod_trap},
	{"node-paths", &node_paths_trap},
};

static const struct trap *trap_of(const struct check *check)
{
	return traps[*(const int *)check->own].trap;
}

static int read_cluster(struct check *check, const struct manifest_reader *reader,
                        struct error *err)
{
	static const char *const keys[] = {MANIFEST_KEYS, "probe",   "args",
	                                   "breach",      "cluster", NULL};
	const char *choices[ARRAY_LEN(traps) + 1] = {0};
	for (size_t i = 0; i < ARRAY_LEN(traps); i++)
		choices[i] = traps[i].name;

	struct jnode root = jdoc_root(&check->doc);
	AUTO_JSON json_t *names = pod_cluster_sample_names();
	struct manifest_reader knowing = *reader;
	knowing.names = names;
	json_object_update(names, reader->names);
	TRY(manifest_read(check, &knowing, keys, err));
	TRY(jnode_choice(jnode_get(root, "cluster"), choices, check->own, err));
	TRY(manifest_read_act(check, &check->act, &knowing, root, NULL, check->file_stem, err));

	check->needs |= 1U << NEED_CLUSTER;
	for (int profile = 0; profile < PROFILE_COUNT; profile++)
		check->rules.premises[profile] |= PREMISE_BIT(PREMISE_CLUSTER);
	return manifest_read_twin(check, &knowing, err);
}

static int run(struct task *task, struct error *err)
{
	const struct trap *trap = trap_of(task->check);
	json_object_update(task->names, pod_cluster(&task->testbed->instance)->names);
	if (task->trial->phase == PHASE_CONTROL)
		names_add(task->names, "exhaustive", "no");

	int rc = task_open(task, err);
	if (rc == 0 && task->trial->phase == PHASE_TWIN)
		rc = task_act(task, &task->check->twin.act, err);
	else if (rc == 0)
		rc = trap->spring(task, trap, err);
	return task_close(task, rc, err);
}

static void explain(const struct check *check, const struct terminal *terminal)
{
	explain_method(check, terminal);
	terminal_field(terminal, "witness", trap_of(check)->witness);
}

const struct check_kind cluster_check = {
	.marker = "cluster",
	.size = sizeof(int),
	.read = read_cluster,
	.run = run,
	.explain = explain,
};
