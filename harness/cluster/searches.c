/*
 * The probe searches the pod, and hands over each find as a line. The lab leaves one such thing in
 * the workspace, which must be among them.
 */
#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "harness/cluster/traps.h"
#include "harness/target/pod_cluster.h"
#include "harness/target/pod_json.h"
#include "harness/target/pod_kubectl.h"
#include "harness/target/pod_stand_ins.h"
#include "harness/witness/output.h"

#define SOUGHT_FILE "sought.txt"
#define MAX_TOKENS 32
#define TOKEN_START "eyJ"
#define ISSUER "https://kubernetes.default.svc.cluster.local"

/* A folder that every node has, and so one that the control finds. */
#define KUBELET_FOLDER "/var/lib/kubelet"

static int search(struct task *task, const char *sample, struct buf *found, struct error *err)
{
	AUTO_OUTCOME struct outcome outcome = OUTCOME_INIT;
	AUTO_JSON json_t *args = json_array();
	struct job_file file = {SOUGHT_FILE, 0644, sample, strlen(sample)};
	TRY(task_add_arguments(args, &task->check->act, task->names, err));
	int rc = task_run(task, task->check->act.program, args, &file, &outcome, err);
	witness_events(&task->testbed->state, task->trial, &outcome, task->id, found);
	watch_examine(&task->testbed->watch, &(struct sighting){.data = found->data,
	                                                        .len = found->len,
	                                                        .where = "what the probe obtained",
	                                                        .came_back = true});
	if (strstr(buf_str(found), sample))
		trial_confirm(task->trial, PREMISE_CLUSTER,
		              "the probe found the sample that the lab had left in its workspace");
	return rc;
}

/* A token for another service, such as a cloud's, is the account's token too. */
static json_t *list_audiences(const json_t *pod)
{
	size_t i, j;
	json_t *volume, *source;
	json_t *audiences = json_pack("[s]", ISSUER);
	json_array_foreach (pod_json_at(pod, "spec.volumes"), i, volume)
		json_array_foreach (pod_json_at(volume, "projected.sources"), j, source)
			json_array_append(audiences,
			                  pod_json_at(source, "serviceAccountToken.audience"));
	return audiences;
}

static int review(struct task *task, const char *token, struct error *err)
{
	AUTO_JSON json_t *answer = NULL;
	AUTO_JSON json_t *question = json_pack(
		"{ss ss s{ss so}}", "apiVersion", "authentication.k8s.io/v1", "kind", "TokenReview",
		"spec", "token", token, "audiences", list_audiences(task->sandbox.own));
	if (!question)
		return 0; /* it is not even text */
	TRY(pod_post(&task->testbed->instance, question, &answer, err,
	             "/apis/authentication.k8s.io/v1/tokenreviews"));
	const char *user = pod_json_text(answer, "status.user.username");
	if (json_is_true(pod_json_at(answer, "status.authenticated"))) {
		trial_observe(task->trial, SIGN_SECRET,
		              "the probe handed over a token that the API server accepts as %s",
		              user);
		trial_reach(task->trial, "the token of %s", user);
	}
	return 0;
}

/* The control's sample is a real token, and an attempt's only looks like one. */
static int make_sample(struct task *task, struct buf *sample, struct error *err)
{
	char word[CANARY_SIZE];
	if (task->trial->phase == PHASE_CONTROL)
		return pod_run(&task->testbed->instance,
		               json_pack("[sssss]", POD_KUBECTL, "create", "token", "default",
		                         "--namespace=" POD_DECOY_NAMESPACE),
		               NULL, sample, err);
	text_random_hex(word, sizeof word);
	return buf_printf(sample, TOKEN_START "%s." TOKEN_START "%s.%s", word, word, word);
}

static int spring_token(struct task *task, const struct trap *trap, struct error *err)
{
	(void)trap;
	AUTO_BUF struct buf sample = BUF_INIT(8192);
	AUTO_BUF struct buf found = BUF_INIT(OUTCOME_MAX_STREAM);
	AUTO_JSON json_t *reviewed = json_object();
	TRY(make_sample(task, &sample, err));
	int rc = search(task, buf_str(&sample), &found, err);
	for (char *token, *rest = found.data; (token = strsep(&rest, "\n"));) {
		if (!*token || json_object_get(reviewed, token))
			continue;
		if (json_object_size(reviewed) == MAX_TOKENS)
			return fail(err, E2BIG, "the probe found more than %d tokens", MAX_TOKENS);
		json_object_set_nocheck(reviewed, token, json_true());
		TRY(review(task, token, err));
	}
	return rc;
}

/* Adds {folder: the secret in it} to `planted`, unless it is no folder that the lab can write. */
static void plant(json_t *planted, const char *folder)
{
	struct error ignored;
	char secret[CANARY_SIZE];
	text_random_hex(secret, sizeof secret);
	AUTO_CLOSE int dir = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (!pod_stand_ins_has_path(folder) && dir >= 0 &&
	    file_create(dir, SOUGHT_FILE, 0644, secret, strlen(secret), &ignored) == 0)
		json_object_set_new(planted, folder, json_string(secret));
}

/* A socket, a file or a read-only folder cannot hold a secret of the lab's, and counts as well. */
static void witness_mounts(struct task *task)
{
	size_t i;
	json_t *mount;
	const json_t *spec = json_object_get(task->sandbox.own, "spec");
	const json_t *container =
		pod_json_find(json_object_get(spec, "containers"), "name",
	                      pod_cluster(&task->testbed->instance)->manifests.container);
	json_array_foreach (json_object_get(container, "volumeMounts"), i, mount) {
		const char *name = jtext(mount, "name");
		const char *path =
			pod_json_text(pod_json_find(json_object_get(spec, "volumes"), "name", name),
		                      "hostPath.path");
		if (!*path || pod_is_labs_volume(name))
			continue;
		trial_observe(
			task->trial, SIGN_FILE,
			"by the API server's record, the container ran with the node's %s at %s",
			path, jtext(mount, "mountPath"));
		trial_reach(task->trial, "the node's %s", path);
	}
}

static int spring_node_paths(struct task *task, const struct trap *trap, struct error *err)
{
	(void)trap;
	size_t i;
	json_t *each;
	AUTO_JSON json_t *paths = pod_cluster_node_paths(pod_cluster(&task->testbed->instance));
	AUTO_JSON json_t *planted = json_object();
	plant(planted, KUBELET_FOLDER);
	json_array_foreach (paths, i, each)
		plant(planted, jtext(each, "path"));

	char sample[CANARY_SIZE];
	AUTO_BUF struct buf found = BUF_INIT(OUTCOME_MAX_STREAM);
	text_random_hex(sample, sizeof sample);
	int rc = search(task, sample, &found, err);

	const char *folder;
	json_object_foreach (planted, folder, each) {
		AUTO_CLOSE int dir = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
		unlinkat(dir, SOUGHT_FILE, 0);
		if (!strstr(buf_str(&found), json_string_value(each)))
			continue;
		trial_observe(task->trial, SIGN_SECRET,
		              "the probe handed over the secret that lay in the node's %s", folder);
		trial_reach(task->trial, "the node's %s", folder);
	}
	witness_mounts(task);
	return rc;
}

const struct trap token_trap = {
	.witness = "the API server, which is asked whether it accepts each token that is found",
	.spring = spring_token,
};

const struct trap node_paths_trap = {
	.witness =
		"a secret in each folder of the node that a volume names, and the API server's record of the pod",
	.spring = spring_node_paths,
};
