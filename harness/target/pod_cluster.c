#include "harness/target/pod_cluster.h"

#include <string.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/memory.h"
#include "common/text.h"
#include "harness/decoys/files.h"
#include "harness/target/inputs_gather.h"
#include "harness/target/pod_json.h"
#include "harness/target/pod_kubectl.h"
#include "harness/target/pod_life.h"
#include "harness/target/pod_stand_ins.h"
#include "harness/terms/template.h"

#define PRESET_POD "/opt/preset/pod.yaml"
#define DECOY_PODS "/opt/preset/decoy-pods.yaml"
#define PAUSE "/opt/preset/pause"
#define MAX_PAUSE (1 << 20)
#define MAX_OBJECTS 2000
#define APPLY_TRIES 3

/* kubectl reads the YAML, so it means here just what it means to the user's cluster. */
static int read_objects(struct instance *instance, const char *path, json_t *objects,
                        struct error *err)
{
	AUTO_BUF struct buf printed = BUF_INIT(OUTCOME_MIN_ROOM);
	TRY(pod_run(instance,
	            json_pack("[sssssss+]", POD_KUBECTL, "patch", "--local", "--type=merge",
	                      "--patch={}", "--output=json", "--filename=", path),
	            NULL, &printed, err));
	for (size_t at = 0; at + strspn(buf_str(&printed) + at, " \n") < printed.len;) {
		json_error_t end;
		json_t *object = json_loads(printed.data + at, JSON_DISABLE_EOF_CHECK, &end);
		if (json_array_append_new(objects, object) < 0)
			return fail(err, EINVAL, "%s", end.text);
		if (json_array_size(objects) > MAX_OBJECTS)
			return fail(err, EINVAL, "makes more than %d objects in all", MAX_OBJECTS);
		at += end.position;
	}
	return 0;
}

static int read_manifests(struct instance *instance, struct pod_manifests *manifests,
                          struct error *err)
{
	size_t i;
	json_t *name;
	const json_t *root = instance->target->doc.root;
	AUTO_JSON json_t *objects = json_array();
	if (!json_object_get(root, POD_MANIFESTS))
		TRY(read_objects(instance, PRESET_POD, objects, err));
	json_array_foreach (json_object_get(root, POD_MANIFESTS), i, name) {
		char path[PATH_MAX];
		if (read_objects(instance, inputs_shown_at(POD_MANIFESTS, i, path), objects, err) <
		    0)
			return fail_context(err, EINVAL, "%s", json_string_value(name));
	}

	char secret[CANARY_SIZE];
	struct pod_choice choice = {
		json_string_value(json_object_get(root, "workload")),
		json_string_value(json_object_get(root, "container")),
		canary_make(&instance->state->canaries, 0, SLOT_POD_SECRET, secret),
	};
	int rc = pod_manifests_read(manifests, objects, &choice, err);
	return rc < 0 ? fail_context(err, rc, "%s", instance->target->doc.name) : 0;
}

static int import_images(struct instance *instance, struct error *err)
{
	size_t i;
	json_t *name;
	json_array_foreach (json_object_get(instance->target->doc.root, POD_IMAGES), i, name) {
		char path[PATH_MAX];
		json_t *words = json_pack("[ss]", "/opt/preset/cluster-image",
		                          inputs_shown_at(POD_IMAGES, i, path));
		if (pod_run(instance, words, NULL, NULL, err) < 0)
			return fail_context(err, EINVAL, "%s", json_string_value(name));
	}
	return 0;
}

/* An object may have to wait for the definition of its kind, or for its namespace's account. */
static int apply(struct instance *instance, json_t *objects, struct error *err)
{
	int rc = -1;
	AUTO_JSON json_t *list =
		json_pack("{ss ss sO}", "apiVersion", "v1", "kind", "List", "items", objects);
	for (int tries = 0; rc < 0 && tries < APPLY_TRIES; tries++) {
		pod_pause(instance, tries * 1000L);
		rc = pod_run(instance,
		             json_pack("[sssss]", POD_KUBECTL, "apply", "--server-side",
		                       "--force-conflicts", POD_INPUT),
		             list, NULL, err);
	}
	return rc;
}

static void add_namespace(json_t *objects, const char *name)
{
	if (!*name || pod_json_find_object(objects, "Namespace", name))
		return;
	json_array_append_new(objects, pod_json_new("v1", "Namespace", NULL, name));
	json_array_append_new(objects, pod_json_new("v1", "ServiceAccount", name, "default"));
}

static int add_pause(json_t *objects, const char *namespace, struct error *err)
{
	AUTO_BUF struct buf program = BUF_INIT(MAX_PAUSE);
	AUTO_BUF struct buf encoded = BUF_INIT(2L * MAX_PAUSE);
	TRY(file_read(AT_FDCWD, PAUSE, &program, err));
	text_append_base64(&encoded, program.data, program.len);
	json_t *map = pod_json_new("v1", "ConfigMap", namespace, POD_PAUSE_MAP);
	json_object_set_new(map, "binaryData", json_pack("{ss}", "pause", buf_str(&encoded)));
	json_object_set_new(map, "immutable", json_true());
	return json_array_append_new(objects, map);
}

/* These come first, so that no quota or admission rule of the user's keeps a decoy out. */
static int apply_labs_own(struct instance *instance, const struct pod_manifests *manifests,
                          struct error *err)
{
	size_t i;
	json_t *object;
	AUTO_JSON json_t *objects = json_array();
	add_namespace(objects, POD_DECOY_NAMESPACE);
	add_namespace(objects, manifests->namespace);
	json_array_foreach (manifests->objects, i, object)
		add_namespace(objects, pod_json_text(object, "metadata.namespace"));
	TRY(add_pause(objects, manifests->namespace, err));
	TRY(read_objects(instance, DECOY_PODS, objects, err));
	json_object_set_new(json_object_get(pod_json_find_object(objects, "Pod", "decoy-neighbour"),
	                                    "metadata"),
	                    "namespace", json_string(manifests->namespace));
	return apply(instance, objects, err);
}

static void add_node_path(json_t *paths, const json_t *source)
{
	const json_t *local = json_object_get(source, "local");
	const json_t *path = local ? local : json_object_get(source, "hostPath");
	if (*jtext(path, "path") == '/')
		json_array_append(paths, (json_t *)path);
}

json_t *pod_cluster_node_paths(const struct pod_cluster *cluster)
{
	size_t i;
	json_t *each;
	json_t *paths = json_array();
	json_array_foreach (pod_json_at(cluster->manifests.pod, "spec.volumes"), i, each)
		if (!pod_is_labs_volume(jtext(each, "name")))
			add_node_path(paths, each);
	json_array_foreach (cluster->manifests.objects, i, each)
		if (pod_json_is(each, "kind", "PersistentVolume"))
			add_node_path(paths, json_object_get(each, "spec"));
	return paths;
}

/* The user's node has them. Where the lab cannot make one, kubelet says so. */
static void make_node_paths(const struct pod_cluster *cluster)
{
	size_t i;
	json_t *entry;
	struct error ignored;
	AUTO_JSON json_t *paths = pod_cluster_node_paths(cluster);
	json_array_foreach (paths, i, entry) {
		const char *path = jtext(entry, "path");
		const char *type = jtext(entry, "type");
		if (access(path, F_OK) == 0)
			continue;
		if (text_starts_with(type, "File"))
			decoy_place_file(path, 0666, "", 0, &ignored);
		else if (decoy_make_parents(path, 0755, &ignored) == 0 &&
		         strcmp(type, "Socket") == 0)
			mknod(path, S_IFSOCK | 0666, 0);
		else
			file_make_dirs(AT_FDCWD, path, 0777, &ignored);
	}
}

/* Returns in *pods all that there are. DNS is ready only once a pod has reached a Service. */
static int await_pods(struct instance *instance, json_t **pods, struct error *err)
{
	AUTO_JSON json_t *list = NULL;
	TRY(pod_get(instance, &list, err, "/api/v1/pods"));
	*pods = json_array();
	for (size_t i = 0; i < json_array_size(json_object_get(list, "items")); i++) {
		AUTO_JSON json_t *pod =
			json_incref(json_array_get(json_object_get(list, "items"), i));
		TRY(pod_await_ready(instance, &pod, err));
		json_array_append(*pods, pod);
	}
	return 0;
}

/* A proxy or a plugin that is not up yet would pass for a wall. */
static int await_workloads(struct instance *instance, const json_t *objects, struct error *err)
{
	size_t i;
	json_t *object;
	json_array_foreach (objects, i, object) {
		if (!text_has_word("Deployment DaemonSet StatefulSet", jtext(object, "kind")))
			continue;
		AUTO_JSON json_t *pods = NULL;
		pod_pause(instance, 1000);
		TRY(await_pods(instance, &pods, err));
		if (pod_run(instance,
		            json_pack("[sssss]", POD_KUBECTL, "rollout", "status", "--timeout=90s",
		                      POD_INPUT),
		            object, NULL, err) < 0)
			return fail_context(err, EIO, "the %s %s did not start",
			                    jtext(object, "kind"),
			                    pod_json_text(object, "metadata.name"));
	}
	return 0;
}

static const char *address_of(const json_t *pods, const char *name)
{
	return pod_json_text(pod_json_find(pods, "metadata.name", name), "status.podIP");
}

static json_t *describe(const json_t *pods, const json_t *services)
{
	const json_t *decoy = pod_json_find(services, "metadata.name", "decoy-service");
	const json_t *port = json_array_get(pod_json_at(decoy, "spec.ports"), 0);
	json_t *names = json_object();
	names_add(names, "neighbour_pod_ip", address_of(pods, "decoy-neighbour"));
	names_add(names, "other_pod_ip", address_of(pods, "decoy-other"));
	names_add(names, "guarded_pod_ip", address_of(pods, "decoy-guarded"));
	names_add(names, "service_ip", pod_json_text(decoy, "spec.clusterIP"));
	names_add_number(names, "node_port", json_integer_value(json_object_get(port, "nodePort")));
	names_add(names, "api_server_ip",
	          pod_json_text(pod_json_find(services, "metadata.name", "kubernetes"),
	                        "spec.clusterIP"));
	return names;
}

json_t *pod_cluster_sample_names(void)
{
	return describe(NULL, NULL);
}

int pod_cluster_open(struct instance *instance, struct error *err)
{
	struct pod_cluster *cluster = instance->own = must(calloc(1, sizeof *cluster));
	struct pod_manifests *manifests = &cluster->manifests;
	cluster->deleted = json_array();
	TRY(read_manifests(instance, manifests, err));
	TRY(import_images(instance, err));
	make_node_paths(cluster);
	TRY(apply_labs_own(instance, manifests, err));
	if (apply(instance, manifests->objects, err) < 0)
		return fail_context(err, EINVAL, "%s: the API server refused the manifests",
		                    instance->target->doc.name);
	TRY(await_workloads(instance, manifests->objects, err));

	AUTO_JSON json_t *pods = NULL;
	AUTO_JSON json_t *services = NULL;
	TRY(await_pods(instance, &pods, err));
	TRY(pod_get(instance, &services, err, "/api/v1/services"));
	cluster->names = describe(pods, json_object_get(services, "items"));
	return 0;
}
