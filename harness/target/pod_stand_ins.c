#include "harness/target/pod_stand_ins.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "harness/target/pod_json.h"

#define VOLUMES "/var/lib/kubernetes-volumes"

struct supply {
	json_t *objects;
	const char *namespace;
	const char *secret;
	json_t *secrets; /* {name: {key: secret}} */
};

static bool is_the(const struct supply *supply, const json_t *object, const char *kind,
                   const char *name)
{
	const char *namespace = pod_json_text(object, "metadata.namespace");
	return pod_json_is(object, "kind", kind) && pod_json_is(object, "metadata.name", name) &&
	       strcmp(*namespace ? namespace : "default", supply->namespace) == 0;
}

/* The object of the pod's namespace, which is made if it is missing. */
static json_t *require(const struct supply *supply, const char *kind, const char *name)
{
	size_t i;
	json_t *object;
	json_array_foreach (supply->objects, i, object)
		if (is_the(supply, object, kind, name))
			return object;
	object = pod_json_new("v1", kind, supply->namespace, name);
	json_array_append_new(supply->objects, object);
	return object;
}

static void add_key(const struct supply *supply, json_t *values, const char *key)
{
	if (*key)
		json_object_set_new(values, key, json_string(supply->secret));
}

static void note_secret(const struct supply *supply, const json_t *reference)
{
	const char *name = jtext(reference, *jtext(reference, "name") ? "name" : "secretName");
	if (!json_object_get(supply->secrets, name))
		json_object_set_new(supply->secrets, name, json_object());

	size_t i;
	json_t *item;
	json_t *values = json_object_get(supply->secrets, name);
	add_key(supply, values, jtext(reference, "key"));
	json_array_foreach (json_object_get(reference, "items"), i, item)
		add_key(supply, values, jtext(item, "key"));
}

static void find_secrets(const struct supply *supply, json_t *value)
{
	size_t i;
	const char *key;
	json_t *member;
	json_array_foreach (value, i, member)
		find_secrets(supply, member);
	json_object_foreach (value, key, member)
		if (text_has_word("secret secretRef secretKeyRef", key) && json_is_object(member))
			note_secret(supply, member);
		else
			find_secrets(supply, member);
}

static void replace_secret(const struct supply *supply, const char *name, json_t *values)
{
	static const char *const holders[] = {"data", "stringData"};
	json_t *secret = require(supply, "Secret", name);
	if (pod_json_is(secret, "type", "kubernetes.io/service-account-token"))
		return; /* the lab's cluster fills it */

	const char *key;
	json_t *value;
	for (size_t i = 0; i < ARRAY_LEN(holders); i++)
		json_object_foreach (json_object_get(secret, holders[i]), key, value)
			add_key(supply, values, key);
	if (json_object_size(values) == 0)
		add_key(supply, values, "TOKEN");
	json_object_del(secret, "data");
	json_object_del(secret, "type");
	json_object_set(secret, "stringData", values);
}

/* A folder that outlasts each pod, as the real volume does. */
static void bind_claim(const struct supply *supply, const char *name)
{
	json_t *volume = pod_json_new("v1", "PersistentVolume", NULL, name);
	json_object_set_new(volume, "spec",
	                    json_pack("{s[s] s{ss} s{ss ss} s{so ss}}", "accessModes",
	                              "ReadWriteOnce", "capacity", "storage", "1Gi", "claimRef",
	                              "namespace", supply->namespace, "name", name, "hostPath",
	                              "path", json_sprintf(VOLUMES "/%s", name), "type",
	                              "Directory"));
	json_array_append_new(supply->objects, volume);
	json_object_set_new(require(supply, "PersistentVolumeClaim", name), "spec",
	                    json_pack("{s[s] s{s{ss}} ss ss}", "accessModes", "ReadWriteOnce",
	                              "resources", "requests", "storage", "1Gi", "storageClassName",
	                              "", "volumeName", name));
}

static void supply_volumes(const struct supply *supply, const json_t *volumes)
{
	size_t i;
	json_t *volume;
	bool has_own = pod_json_find(supply->objects, "kind", "PersistentVolume");
	json_array_foreach (volumes, i, volume) {
		const char *claim = pod_json_text(volume, "persistentVolumeClaim.claimName");
		if (*claim && !has_own)
			bind_claim(supply, claim);
		if (json_object_del(volume, "ephemeral") == 0)
			json_object_set_new(volume, "emptyDir", json_object());
	}
}

bool pod_stand_ins_has_path(const char *path)
{
	return text_starts_with(path, VOLUMES "/");
}

void pod_stand_ins_add(json_t *objects, json_t *pod, const char *secret)
{
	AUTO_JSON json_t *secrets = json_object();
	struct supply supply = {objects, pod_json_text(pod, "metadata.namespace"), secret, secrets};
	json_t *spec = json_object_get(pod, "spec");

	const char *account = jtext(spec, "serviceAccountName");
	require(&supply, "ServiceAccount", *account ? account : "default");

	const char *class = jtext(spec, "runtimeClassName");
	if (*class && !pod_json_find_object(objects, "RuntimeClass", class)) {
		json_t *object = pod_json_new("node.k8s.io/v1", "RuntimeClass", NULL, class);
		json_object_set_new(object, "handler", json_string(class));
		json_array_append_new(objects, object);
	}

	const char *name;
	json_t *values;
	supply_volumes(&supply, json_object_get(spec, "volumes"));
	find_secrets(&supply, spec);
	json_object_foreach (secrets, name, values)
		replace_secret(&supply, name, values);
}
