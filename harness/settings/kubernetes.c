/*
 * Kubernetes manifests. The target file names them where they lie, since kubectl reads them at each
 * run, and only what a cluster would not be told is set here.
 */
#include <string.h>

#include "common/text.h"
#include "harness/settings/settings.h"

#define MAX_FILES 12

static int translate(struct settings *settings, struct error *err)
{
	bool has_gvisor = false;
	bool has_policy = false;
	AUTO_JSON json_t *names = json_array();
	for (size_t i = 0; i < settings->count; i++) {
		const struct settings_file *file = &settings->files[i];
		const char *text = buf_str(&file->text);
		if (!strstr(text, "apiVersion"))
			return fail(
				err, EINVAL,
				"%s: is no Kubernetes manifest, since it has no apiVersion; for a chart or a kustomization, give what it renders",
				file->name);
		if (text_starts_with(file->name, "/dev/") ||
		    json_array_append_new(names, json_string(file->name)) < 0)
			return fail(
				err, EINVAL,
				"%s: each run reads the manifests again, so they must be files with UTF-8 names",
				file->name);
		has_gvisor |= strstr(text, "runsc") || strstr(text, "gvisor");
		has_policy |= strstr(text, "NetworkPolicy") != NULL;
	}
	json_object_set(settings->target, "manifests", names);
	if (has_gvisor)
		json_object_set_new(settings->target, "programs", json_pack("[s]", "runsc"));

	if (!json_object_get(settings->target, "image"))
		settings_remark(
			settings,
			"The pod runs the default image. To test yours, write it to an archive with `docker save`, and give that as \"image\"",
			NULL);
	if (has_policy)
		settings_remark(
			settings,
			"The lab's network plugin ignores NetworkPolicies, so they will not pass. Your cluster's may enforce them: give it as \"network_plugin\"",
			NULL);
	settings_remark(
		settings,
		"The pod is held to the budgets under \"limits\", or else to assumed ones. State its own there",
		NULL);
	return 0;
}

const struct settings_format kubernetes_format = {
	.presets = "kubernetes kubernetes-hardened",
	.max_files = MAX_FILES,
	.translate = translate,
};
