#include "harness/target/pod_json.h"

#include <string.h>

json_t *pod_json_at(const json_t *object, const char *path)
{
	while (*path) {
		size_t len = strcspn(path, ".");
		object = json_object_getn(object, path, len);
		path += len + (path[len] == '.');
	}
	return (json_t *)object;
}

const char *pod_json_text(const json_t *object, const char *path)
{
	const char *text = json_string_value(pod_json_at(object, path));
	return text ? text : "";
}

bool pod_json_is(const json_t *object, const char *path, const char *text)
{
	return strcmp(pod_json_text(object, path), text) == 0;
}

json_t *pod_json_find(const json_t *list, const char *path, const char *text)
{
	size_t i;
	json_t *entry;
	json_array_foreach (list, i, entry)
		if (pod_json_is(entry, path, text))
			return entry;
	return NULL;
}

json_t *pod_json_find_object(const json_t *objects, const char *kind, const char *name)
{
	size_t i;
	json_t *object;
	json_array_foreach (objects, i, object)
		if (pod_json_is(object, "kind", kind) && pod_json_is(object, "metadata.name", name))
			return object;
	return NULL;
}

void pod_json_add(json_t *object, const char *key, json_t *value)
{
	if (!json_is_array(json_object_get(object, key)))
		json_object_set_new(object, key, json_array());
	json_array_append_new(json_object_get(object, key), value);
}

json_t *pod_json_new(const char *version, const char *kind, const char *namespace, const char *name)
{
	return json_pack("{ss ss s{ss* ss}}", "apiVersion", version, "kind", kind, "metadata",
	                 "namespace", namespace, "name", name);
}
