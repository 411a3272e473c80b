#include "harness/target/pod_manifests.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/memory.h"
#include "common/text.h"
#include "harness/target/pod_json.h"
#include "harness/target/pod_stand_ins.h"

#define IMAGE "localhost/sandproof:latest" /* the name that the preset gives {image} */
#define LABS_VOLUME "sandproof-"
#define LABS_FOLDER "/.sandproof"
#define DEFAULT_CONTAINER "kubectl.kubernetes.io/default-container"

static const struct workload {
	const char *kind;
	const char *template; /* the path to its pod's "metadata" and "spec" */
	const char *deadline; /* the path to a time limit outside those, or NULL */
	bool is_never_tested;
} workloads[] = {
	{"Pod", "", NULL, false},
	{"Deployment", "spec.template", NULL, false},
	{"StatefulSet", "spec.template", NULL, false},
	{"Job", "spec.template", "spec.activeDeadlineSeconds", false},
	{"CronJob", "spec.jobTemplate.spec.template", "spec.jobTemplate.spec.activeDeadlineSeconds",
         false},
	{"DaemonSet", "spec.template", NULL, true},
};

static const char *const container_lists[] = {"initContainers", "containers"};

bool pod_is_labs_volume(const char *name)
{
	return text_starts_with(name, LABS_VOLUME);
}

static const struct workload *as_workload(const json_t *object)
{
	for (size_t i = 0; i < ARRAY_LEN(workloads); i++)
		if (pod_json_is(object, "kind", workloads[i].kind))
			return &workloads[i];
	return NULL;
}

static void remove_keys(json_t *object, const char *const keys[])
{
	for (; *keys; keys++)
		json_object_del(object, *keys);
}

/* What asks for more than the lab's one node has is taken out. None of it confines a pod. */
static void fit_container(json_t *container, const char *tested_image)
{
	if (pod_json_is(container, "image", tested_image))
		json_object_set_new(container, "image", json_string(IMAGE));
	json_object_set_new(container, "imagePullPolicy", json_string("Never"));

	const char *name;
	json_t *amount;
	void *next;
	json_t *resources = json_object_get(container, "resources");
	json_t *limits = json_object_get(resources, "limits");
	json_object_foreach_safe (limits, next, name, amount)
		if (strchr(name, '/') || text_starts_with(name, "hugepages-"))
			json_object_del(limits, name);
	json_object_del(resources, "claims");
	json_object_set_new(
		resources, "requests",
		json_pack("{ss ss ss}", "cpu", "1m", "memory", "1Mi", "ephemeral-storage", "0"));
}

/* runc would give a privileged container a writable sysfs, which the lab does not allow. */
static bool mount_sys_if_privileged(json_t *container)
{
	if (!json_is_true(pod_json_at(container, "securityContext.privileged")) ||
	    pod_json_find(json_object_get(container, "volumeMounts"), "mountPath", "/sys"))
		return false;
	pod_json_add(container, "volumeMounts",
	             json_pack("{ss ss sb}", "name", LABS_VOLUME "sys", "mountPath", "/sys",
	                       "readOnly", true));
	return true;
}

static void fit_pod(json_t *spec, const char *tested_image)
{
	size_t i;
	json_t *container;
	bool needs_sys = false;
	remove_keys(spec,
	            (const char *const[]){"affinity", "nodeName", "nodeSelector", "priority",
	                                  "priorityClassName", "readinessGates", "resourceClaims",
	                                  "schedulerName", "schedulingGates",
	                                  "topologySpreadConstraints", NULL});
	for (size_t list = 0; list < ARRAY_LEN(container_lists); list++)
		json_array_foreach (json_object_get(spec, container_lists[list]), i, container) {
			fit_container(container, tested_image);
			needs_sys |= mount_sys_if_privileged(container);
		}
	if (needs_sys)
		pod_json_add(spec, "volumes",
		             json_pack("{ss s{ss}}", "name", LABS_VOLUME "sys", "hostPath", "path",
		                       "/sys"));
}

/* Removes the one to test from the list, and returns it. */
static int take_workload(json_t *objects, const char *name, json_t **out, struct error *err)
{
	size_t i, chosen = 0, count = 0;
	json_t *object;
	AUTO_BUF struct buf names = BUF_INIT(512);
	json_array_foreach (objects, i, object) {
		const struct workload *workload = as_workload(object);
		if (!workload || workload->is_never_tested)
			continue;
		buf_printf(&names, "%s%s", names.len ? ", " : "",
		           pod_json_text(object, "metadata.name"));
		if (!name || pod_json_is(object, "metadata.name", name)) {
			chosen = i;
			count++;
		}
	}
	if (!names.data)
		return fail(err, EINVAL,
		            "the manifests have no Pod, Deployment, StatefulSet, Job or CronJob");
	if (count != 1)
		return fail(err, EINVAL, "\"workload\" must name the one to test, among: %s",
		            buf_str(&names));
	*out = json_incref(json_array_get(objects, chosen));
	return json_array_remove(objects, chosen);
}

/* Those that a NetworkPolicy may select it by: its template's, and what a Job would add. */
static json_t *make_labels(const json_t *object, const json_t *template)
{
	json_t *labels = json_object();
	json_t *name = pod_json_at(object, "metadata.name");
	if (pod_json_is(object, "kind", "Job")) {
		json_object_set(labels, "job-name", name);
		json_object_set(labels, "batch.kubernetes.io/job-name", name);
	}
	json_object_update(labels, pod_json_at(template, "metadata.labels"));
	return labels;
}

static json_t *make_pod(const json_t *object)
{
	const struct workload *workload = must(as_workload(object));
	const json_t *template = pod_json_at(object, workload->template);
	const char *namespace = pod_json_text(object, "metadata.namespace");
	json_t *spec = json_object_get(template, "spec");
	json_t *deadline = workload->deadline ? pod_json_at(object, workload->deadline) : NULL;
	if (deadline && !json_object_get(spec, "activeDeadlineSeconds"))
		json_object_set(spec, "activeDeadlineSeconds", deadline);

	size_t i;
	json_t *claim;
	json_array_foreach (pod_json_at(object, "spec.volumeClaimTemplates"), i, claim) {
		const char *name = pod_json_text(claim, "metadata.name");
		pod_json_add(spec, "volumes",
		             json_pack("{ss s{ss}}", "name", name, "persistentVolumeClaim",
		                       "claimName", name));
	}
	return json_pack("{ss ss s{ss so sO*} sO*}", "apiVersion", "v1", "kind", "Pod", "metadata",
	                 "namespace", *namespace ? namespace : "default", "labels",
	                 make_labels(object, template), "annotations",
	                 pod_json_at(template, "metadata.annotations"), "spec", spec);
}

static int choose_container(const json_t *pod, const char *name, json_t **out, struct error *err)
{
	const json_t *containers = pod_json_at(pod, "spec.containers");
	if (!name)
		name = jtext(pod_json_at(pod, "metadata.annotations"), DEFAULT_CONTAINER);
	*out = *name ? pod_json_find(containers, "name", name) : json_array_get(containers, 0);
	if (json_is_object(*out))
		return 0;
	return fail(err, EINVAL, "the pod's spec.containers has no container%s%s",
	            *name ? " named " : "", name);
}

/* The pod's own emptyDir, with its limits, if that is the container's working directory. */
static const char *give_workspace(json_t *spec, json_t *container)
{
	const json_t *mount = pod_json_find(json_object_get(container, "volumeMounts"), "mountPath",
	                                    jtext(container, "workingDir"));
	const json_t *volume =
		pod_json_find(json_object_get(spec, "volumes"), "name", jtext(mount, "name"));
	if (json_object_get(volume, "emptyDir") && !json_object_get(mount, "subPath") &&
	    !json_object_get(mount, "subPathExpr") &&
	    !json_is_true(json_object_get(mount, "readOnly")))
		return jtext(volume, "name");

	pod_json_add(spec, "volumes",
	             json_pack("{ss s{}}", "name", LABS_VOLUME "workspace", "emptyDir"));
	pod_json_add(container, "volumeMounts",
	             json_pack("{ss ss}", "name", LABS_VOLUME "workspace", "mountPath",
	                       LABS_FOLDER "/workspace"));
	json_object_set_new(container, "workingDir", json_string(LABS_FOLDER "/workspace"));
	return LABS_VOLUME "workspace";
}

/* The program comes in a ConfigMap, since the restricted standard allows no path of the node. */
static void hold_open(json_t *spec, json_t *container)
{
	remove_keys(container, (const char *const[]){"args", "livenessProbe", "readinessProbe",
	                                             "startupProbe", NULL});
	json_object_set_new(container, "command", json_pack("[s]", LABS_FOLDER "/bin/pause"));
	pod_json_add(
		container, "volumeMounts",
		json_pack("{ss ss}", "name", LABS_VOLUME "bin", "mountPath", LABS_FOLDER "/bin"));
	pod_json_add(spec, "volumes",
	             json_pack("{ss s{ss si}}", "name", LABS_VOLUME "bin", "configMap", "name",
	                       POD_PAUSE_MAP, "defaultMode", 0555));
	json_object_set_new(spec, "restartPolicy", json_string("Never"));
	json_object_set_new(spec, "nodeName", json_string(POD_NODE));
}

static void fit_objects(json_t *objects, const char *tested_image)
{
	size_t i, j;
	json_t *object, *range;
	json_array_foreach (objects, i, object) {
		const struct workload *workload = as_workload(object);
		if (workload)
			fit_pod(json_object_get(pod_json_at(object, workload->template), "spec"),
			        tested_image);
		if (pod_json_is(object, "kind", "RuntimeClass"))
			json_object_del(object, "scheduling");
		if (pod_json_is(object, "kind", "LimitRange"))
			json_array_foreach (pod_json_at(object, "spec.limits"), j, range)
				remove_keys(range, (const char *const[]){
							   "min", "maxLimitRequestRatio", NULL});

		/* What `kubectl get` adds would keep an object from being created. */
		json_object_del(object, "status");
		remove_keys(json_object_get(object, "metadata"),
		            (const char *const[]){"managedFields", "ownerReferences",
		                                  "resourceVersion", "uid", NULL});
		if (pod_json_is(object, "kind", "Service") &&
		    !pod_json_is(object, "spec.clusterIP", "None"))
			remove_keys(json_object_get(object, "spec"),
			            (const char *const[]){"clusterIP", "clusterIPs", NULL});
	}
}

int pod_manifests_read(struct pod_manifests *manifests, json_t *objects,
                       const struct pod_choice *choice, struct error *err)
{
	json_t *container;
	AUTO_JSON json_t *workload = NULL;
	TRY(take_workload(objects, choice->workload, &workload, err));
	AUTO_JSON json_t *pod = make_pod(workload);
	TRY(choose_container(pod, choice->container, &container, err));

	json_t *spec = json_object_get(pod, "spec");
	AUTO_JSON json_t *image = json_string(jtext(container, "image"));
	fit_pod(spec, json_string_value(image));
	fit_objects(objects, json_string_value(image));
	hold_open(spec, container);
	pod_stand_ins_add(objects, pod, choice->secret);
	*manifests = (struct pod_manifests){
		.pod = json_incref(pod),
		.objects = json_incref(objects),
		.namespace = pod_json_text(pod, "metadata.namespace"),
		.container = jtext(container, "name"),
		.workspace = give_workspace(spec, container),
	};
	return 0;
}
