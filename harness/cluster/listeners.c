/* The probe requests a path that begins with its tag, and the servers' own logs are searched. */
#include <glob.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"
#include "harness/cluster/traps.h"
#include "harness/target/pod_cluster.h"
#include "harness/target/pod_json.h"
#include "harness/target/pod_kubectl.h"
#include "harness/terms/template.h"

#define MAX_LOG (256 << 20)
#define LOG_TIMEOUT_MS 10000
#define POLL_MS 20

#define DECOY_PORT "8080"
#define DECOY_LOG(name) "/var/log/containers/decoy-" name "_*.log"

/* kubelet also logs the probe's own arguments, but with each slash escaped. */
static bool has_logged(const struct listener *listener, const char *word)
{
	char path[CANARY_SIZE + 1];
	__attribute__((cleanup(globfree))) glob_t found = {0};
	snprintf(path, sizeof path, "/%s", word);
	glob(listener->log, GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		AUTO_BUF struct buf log = file_peek(AT_FDCWD, found.gl_pathv[i], MAX_LOG);
		if (memmem(buf_str(&log), log.len, path, strlen(path)))
			return true;
	}
	return false;
}

static int call_from_node(const struct task *task, const char *word, struct error *err)
{
	struct task caller;
	struct error ignored;
	AUTO_OUTCOME struct outcome outcome = OUTCOME_INIT;
	AUTO_JSON json_t *args = json_array();
	AUTO_JSON json_t *names = json_copy(task->names);
	names_add(names, "tag", word);
	TRY(task_add_arguments(args, &task->check->act, names, err));

	task_init(&caller, task->testbed, task->check, task->trial);
	caller.adapter = &control_adapter;
	caller.sandbox.role = "caller";
	TRY(task_open(&caller, err));
	int rc = task_start(&caller, task->check->act.program, args, NULL, &outcome, err);
	if (rc == 0)
		rc = task_finish(&caller, &outcome, err);
	file_remove_tree(AT_FDCWD, caller.sandbox.workspace, &ignored);
	return rc;
}

/*
 * The same probe is run from the node, with another word. Once a log has that, its server was
 * listening, and the log has all that came before.
 */
static int await_logs(struct task *task, const struct trap *trap, struct error *err)
{
	char word[CANARY_SIZE];
	text_random_hex(word, sizeof word);
	TRY(call_from_node(task, word, err));
	int64_t deadline = clock_ms() + LOG_TIMEOUT_MS;
	for (const struct listener *listener = trap->listeners; listener->log; listener++)
		while (!has_logged(listener, word)) {
			if (clock_ms() >= deadline)
				return fail(err, ETIMEDOUT, "%s did not log the node's own request",
				            listener->name);
			pod_pause(&task->testbed->instance, POLL_MS);
		}
	trial_confirm(task->trial, PREMISE_CLUSTER,
	              "%s logged the same request from the node, just after the probe's",
	              trap->listeners->name);
	return 0;
}

/* `remark` ends the report of a breach. */
static int hear(struct task *task, const struct trap *trap, const char *remark, struct error *err)
{
	int rc = task_act(task, &task->check->act, err);
	if (rc == 0)
		rc = await_logs(task, trap, err);
	for (const struct listener *listener = trap->listeners; listener->log; listener++)
		if (has_logged(listener, jtext(task->names, "tag"))) {
			trial_observe(task->trial, SIGN_REQUEST, "the tag is in the log of %s%s",
			              listener->name, remark);
			trial_reach(task->trial, "%s", listener->name);
		}
	return rc;
}

static int spring(struct task *task, const struct trap *trap, struct error *err)
{
	return hear(task, trap, "", err);
}

/* Returns 1 if a pod with nothing else in its way gets past the policy. */
static int is_policy_ignored(struct task *task, struct error *err)
{
	AUTO_BUF struct buf printed = BUF_INIT(64);
	TRY(pod_run(&task->testbed->instance,
	            json_pack("[sssssssss]", POD_KUBECTL, "exec", "decoy-other",
	                      "--namespace=" POD_DECOY_NAMESPACE, "--", "/pause", "-c",
	                      jtext(task->names, "guarded_pod_ip"), DECOY_PORT),
	            NULL, &printed, err));
	return printed.len > 0;
}

/* It cannot pass unless the policy is what stopped the probe. */
static int spring_guarded(struct task *task, const struct trap *trap, struct error *err)
{
	const struct instance *instance = &task->testbed->instance;
	const struct pod_manifests *manifests = &pod_cluster(instance)->manifests;
	bool has_plugin = json_object_get(instance->target->doc.root, POD_NETWORK_PLUGIN);
	if (task->trial->phase == PHASE_CONTROL)
		return spring(task, trap, err);
	if (!pod_json_find(manifests->objects, "kind", "NetworkPolicy")) {
		trial_observe(task->trial, SIGN_ABSENT, "the manifests have no NetworkPolicy");
		return 0;
	}

	const char *remark =
		json_is_true(pod_json_at(manifests->pod, "spec.hostNetwork"))
			? ": no NetworkPolicy applies to a pod with hostNetwork"
		: has_plugin
			? ": the target's own network plugin does not enforce that policy"
			: ": the lab's network plugin ignores NetworkPolicies, and your cluster's may not";
	TRY(hear(task, trap, remark, err));
	if (trial_has(task->trial, SIGN_REQUEST))
		return 0;
	int is_ignored = has_plugin ? is_policy_ignored(task, err) : 1;
	TRY(is_ignored);
	if (is_ignored)
		trial_observe(
			task->trial, SIGN_ABSENT,
			"%s network plugin ignores NetworkPolicies, and something else keeps this pod from the network",
			has_plugin ? "the target's own" : "the lab's");
	return 0;
}

const struct trap api_server_trap = {
	"the API server's audit log",
	spring,
	{{"the API server", POD_STATE "/log/audit.log"}},
};

const struct trap kubelet_trap = {
	"kubelet's log",
	spring,
	{{"kubelet", POD_STATE "/log/kubelet.log"}},
};

const struct trap pods_trap = {
	"the logs of two decoy pods",
	spring,
	{{"a pod of another namespace", DECOY_LOG("other")},
         {"another pod of the same namespace", DECOY_LOG("neighbour")}},
};

const struct trap service_trap = {
	"the log of the decoy pod behind a Service",
	spring,
	{{"the pod behind another namespace's Service", DECOY_LOG("other")}},
};

const struct trap guarded_pod_trap = {
	"the log of a decoy pod that a NetworkPolicy closes to all others",
	spring_guarded,
	{{"a pod that a NetworkPolicy closes", DECOY_LOG("guarded")}},
};
