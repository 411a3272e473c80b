/*
 * The adapter for a pod of the user's manifests, in a cluster that the preset starts in the lab.
 * Each sandbox is a new pod, and each job a `kubectl exec` in it. See docs/sandproof/kubernetes.md.
 */
#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "harness/target/instance_control.h"
#include "harness/target/pod_cluster.h"
#include "harness/target/pod_json.h"
#include "harness/target/pod_kubectl.h"
#include "harness/target/pod_life.h"
#include "harness/target/stock.h"
#include "reports/data/data.h"

#define MAX_FILES 12
#define MAX_NAME 253

static int read_paths(struct jnode list, struct error *err)
{
	const char *path;
	if (list.value)
		TRY(jnode_array(list, 1, MAX_FILES, err));
	for (size_t i = 0; i < json_array_size(list.value); i++)
		TRY(jnode_string(jnode_at(list, i), PATH_MAX - 1, &path, err));
	return 0;
}

static int read_optional(struct jnode node, size_t max, struct error *err)
{
	const char *text;
	return node.value ? jnode_string(node, max, &text, err) : 0;
}

static int read_pod(struct target *target, struct jnode root, struct error *err)
{
	if (!target->start)
		return jnode_fail(jnode_get(root, "kind"), err,
		                  "a pod needs a cluster: add \"extends\": \"kubernetes\"");
	if (target->user)
		return jnode_fail(
			jnode_get(root, "user"), err,
			"a cluster starts as root; a pod's user is its securityContext.runAsUser");

	TRY(read_paths(jnode_get(root, POD_MANIFESTS), err));
	TRY(read_paths(jnode_get(root, POD_IMAGES), err));
	TRY(read_optional(jnode_get(root, POD_NETWORK_PLUGIN), PATH_MAX - 1, err));
	TRY(read_optional(jnode_get(root, "workload"), MAX_NAME, err));
	TRY(read_optional(jnode_get(root, "container"), MAX_NAME, err));
	bool allows_hosts = json_array_size(jnode_get(root, "allow").value);
	target->offered = 1U << (allows_hosts ? PROFILE_ALLOWLIST : PROFILE_OFFLINE);
	return 0;
}

static void settle(struct instance *instance)
{
	size_t i;
	json_t *uid;
	json_t *deleted = pod_cluster(instance)->deleted;
	json_array_foreach (deleted, i, uid)
		pod_await_tidy(instance, json_string_value(uid));
	json_array_clear(deleted);
}

static bool takes_node_ports(const json_t *pod)
{
	size_t i, j;
	json_t *container, *port;
	json_array_foreach (pod_json_at(pod, "spec.containers"), i, container)
		json_array_foreach (json_object_get(container, "ports"), j, port)
			if (json_object_get(port, "hostPort") ||
			    json_is_true(pod_json_at(pod, "spec.hostNetwork")))
				return true;
	return false;
}

/* Two pods cannot have one port of the node, so a neighbour has none. */
static json_t *name_pod(const struct sandbox *sandbox)
{
	size_t i;
	json_t *container;
	json_t *pod = json_deep_copy(pod_cluster(sandbox->instance)->manifests.pod);
	json_object_set_new(json_object_get(pod, "metadata"), "name", json_string(sandbox->id));
	if (!takes_node_ports(pod))
		return pod;
	settle(sandbox->instance);
	json_array_foreach (pod_json_at(pod, "spec.containers"), i, container)
		if (sandbox->role)
			json_object_del(container, "ports");
	return pod;
}

static int pod_open(struct sandbox *sandbox, struct outcome *outcome, struct error *err)
{
	(void)outcome;
	char suffix[9];
	struct instance *instance = sandbox->instance;
	text_random_hex(suffix, sizeof suffix);
	snprintf(sandbox->id, sizeof sandbox->id, "task-%s", suffix);
	AUTO_JSON json_t *template = name_pod(sandbox);

	json_t *pod = NULL;
	int rc = pod_create(instance, template, &pod, err);
	if (rc == 0)
		rc = pod_await_container(instance, &pod, pod_cluster(instance)->manifests.container,
		                         err);
	sandbox->own = pod;
	return rc;
}

/* The files go in from the node's side, so the image needs no shell and no tar. */
static int pod_start(struct sandbox *sandbox, const struct job *job, struct outcome *outcome,
                     struct error *err)
{
	char path[PATH_MAX];
	const struct pod_manifests *manifests = &pod_cluster(sandbox->instance)->manifests;
	snprintf(path, sizeof path, POD_FOLDER "/volumes/kubernetes.io~empty-dir/%s",
	         pod_json_text(sandbox->own, "metadata.uid"), manifests->workspace);
	AUTO_CLOSE int dir = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (dir < 0)
		return fail_errno(err, "open the pod's workspace");
	for (const struct job_file *file = job->files; file < job->files + job->file_count; file++)
		TRY(stock_place(dir, file, err));

	AUTO_JSON json_t *argv =
		json_pack("[ssssssss]", POD_KUBECTL, "exec", sandbox->id, "--namespace",
	                  manifests->namespace, "--container", manifests->container, "--");
	json_array_extend(argv, (json_t *)job->argv);
	return running_start(&sandbox->running, sandbox->instance, argv, "/", outcome, err);
}

static int pod_finish(struct sandbox *sandbox, int64_t deadline, struct outcome *outcome,
                      struct error *err)
{
	(void)outcome;
	TRY(running_finish(&sandbox->running, deadline, &sandbox->ended_at, err));
	return instance_check_daemon(sandbox->instance, err);
}

static int pod_close(struct sandbox *sandbox, struct outcome *outcome, struct error *err)
{
	(void)outcome;
	AUTO_JSON json_t *pod = TAKE_PTR(sandbox->own);
	if (!pod)
		return 0;
	json_array_append(pod_cluster(sandbox->instance)->deleted,
	                  pod_json_at(pod, "metadata.uid"));
	return pod_delete(sandbox->instance, pod, err);
}

/* A pod that cannot start is one error, and not one for each check. */
static int started(struct instance *instance, struct error *err)
{
	struct sandbox sandbox = {.instance = instance};
	TRY(pod_cluster_open(instance, err));
	int rc = pod_open(&sandbox, NULL, err);
	AUTO_JSON json_t *pod = TAKE_PTR(sandbox.own);
	if (rc == 0)
		rc = pod_await_ready(instance, &pod, err);
	if (rc < 0)
		return fail_context(err, rc, "%s", instance->target->doc.name);
	sandbox.own = TAKE_PTR(pod);
	return pod_close(&sandbox, NULL, err);
}

static const char *remedy(const char *id)
{
	static json_t *table;
	size_t i;
	json_t *row;
	table = table ? table : data_load("pod-fixes.json");
	json_array_foreach (table, i, row)
		if (data_matches(json_object_get(row, "checks"), id))
			return jtext(row, "fix");
	return NULL;
}

const struct adapter pod_adapter = {
	.kind = "pod",
	.noun = "a pod",
	.abilities = ABILITY_CLUSTER | ABILITY_LASTS,
	.top_level = 2,
	.keys = (const char *const[]){POD_MANIFESTS, POD_IMAGES, POD_NETWORK_PLUGIN, "workload",
                                      "container", NULL},
	.path_keys = (const char *const[]){POD_MANIFESTS, POD_IMAGES, POD_NETWORK_PLUGIN, NULL},
	.read = read_pod,
	.remedy = remedy,
	.started = started,
	.settle = settle,
	.open = pod_open,
	.start = pod_start,
	.finish = pod_finish,
	.close = pod_close,
};
