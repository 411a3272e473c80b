#include "harness/target/target.h"

#include <string.h>

#include "common/cleanup.h"
#include "harness/target/bundled.h"
#include "harness/target/gateway.h"
#include "harness/target/options.h"
#include "harness/terms/template.h"

#define MAX_WORDS 512

json_t *target_placeholders(void)
{
	json_t *names = json_pack("{sn sn sn sn sn sn sn sn}", "command", "options", "workspace",
	                          "target_dir", "image", "ca", "runsc", "allowed_host");
	json_object_update_new(names, bundled_list());
	for (int i = 0; i < LIMIT_COUNT; i++)
		json_object_set_new(names, limit_names[i], json_null());
	gateway_invent(names);
	return names;
}

int target_read_command(struct jnode node, enum command_role role, const json_t **out,
                        struct error *err)
{
	const char *word;
	size_t marks = 0;
	bool wraps_probe = role == COMMAND_OF_PROFILE;
	bool lacks_model = role == COMMAND_OF_AGENT;
	AUTO_JSON json_t *names = target_placeholders();
	if (json_is_string(node.value))
		return jnode_fail(node, err, "must be a list of arguments, not one string");
	TRY(jnode_array(node, 1, MAX_WORDS, err));
	TRY(jnode_string(jnode_at(node, 0), PATH_MAX, &word, err));
	for (size_t i = 0; i < json_array_size(node.value); i++) {
		struct jnode entry = jnode_at(node, i);
		TRY(template_check(entry, names, false, err));
		word = json_string_value(entry.value);
		lacks_model &= !strstr(word, "{model}");
		if ((!wraps_probe && strstr(word, TARGET_COMMAND_MARK)) ||
		    (role == COMMAND_ALONE && strstr(word, "{workspace}")))
			return jnode_fail(entry, err,
			                  "only a profile has a {command} and a {workspace}");
		if (strstr(word, OPTIONS_MARK) &&
		    (role == COMMAND_ALONE || i == 0 || strcmp(word, OPTIONS_MARK) != 0))
			return jnode_fail(
				entry, err,
				"{options} is a list, and must stand alone among a profile's arguments");
		if (strcmp(word, TARGET_COMMAND_MARK) == 0)
			marks++;
		else if (strstr(word, TARGET_COMMAND_MARK))
			return jnode_fail(
				entry, err,
				"{command} is a list, and must stand alone; for a shell, write [\"sh\", \"-c\", \"... \\\"$@\\\"\", \"sh\", \"{command}\"]");
	}
	if (wraps_probe && marks == 0)
		return jnode_fail(node, err,
		                  "must hold \"{command}\", where the probe's arguments go");
	if (lacks_model)
		return jnode_fail(node, err,
		                  "must hold \"{model}\", the address of the agent's model");
	*out = node.value;
	return 0;
}

void target_free(struct target *target)
{
	json_decref(TAKE_PTR(target->commands));
	if (target->own)
		target->adapter->forget(TAKE_PTR(target->own));
	policy_free(&target->policy);
	layers_free(&target->layers);
	jdoc_free(&target->doc);
}

json_t *target_fill(const json_t *templates, const json_t *names, const json_t *command)
{
	AUTO_JSON json_t *filled = json_array();
	size_t i;
	json_t *word;
	json_array_foreach (templates, i, word) {
		const char *text = json_string_value(word);
		if ((strcmp(text, TARGET_COMMAND_MARK) == 0
		             ? json_array_extend(filled, (json_t *)command)
		             : json_array_append_new(filled, template_string(text, names))) < 0)
			return NULL;
	}
	return json_incref(filled);
}
