#include "harness/target/egress.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/memory.h"
#include "common/text.h"
#include "harness/target/tools.h"

#define ENGINES "docker podman"
#define SCRIPTS "/opt/preset/squid/"
#define SETTINGS "/etc/squid/squid.conf"
#define NO_SQUID \
	"The preset had no allowlist profile, since the machine lacked squid, ip or nft. The proxy checks did not apply."

/* The preset whose offline profile the target runs, if that is an engine's. */
static json_t *find_engine(const struct target *target)
{
	const struct jdoc *doc = layers_get_last(&target->layers, "profiles", "offline").doc;
	bool is_preset = target->is_preset || doc != &target->doc;
	return is_preset && text_has_word(ENGINES, jtext(doc->root, "name")) ? doc->root : NULL;
}

static bool is_asked_for(const struct target *target)
{
	const struct layers *layers = &target->layers;
	return !layers_get_last(layers, "profiles", "allowlist").value &&
	       (json_array_size(json_object_get(target->doc.root, "allow")) ||
	        layers_get_last(layers, "files", SETTINGS).value);
}

static bool has_programs(const struct jdoc *squid)
{
	struct error missing;
	AUTO_FREE struct tools *tools = must(calloc(1, sizeof *tools));
	return tools_find(tools, &(struct layers){.top = squid}, &missing) == 0;
}

/* Takes `words`, and returns it with `command` at its end. */
static json_t *wrap(json_t *words, json_t *command)
{
	json_array_extend(words, command);
	return words;
}

static void merge(json_t *top, json_t *engine, json_t *squid)
{
	static const char *const lists[] = {"programs", "differences"};
	for (size_t i = 0; i < ARRAY_LEN(lists); i++)
		json_array_extend(json_object_get(engine, lists[i]),
		                  json_object_get(squid, lists[i]));
	json_object_update(json_object_get(engine, "files"), json_object_get(squid, "files"));

	json_t *profiles = json_object_get(engine, "profiles");
	json_object_set_new(profiles, "allowlist",
	                    wrap(json_pack("[s]", SCRIPTS "run-container"),
	                         json_object_get(profiles, "offline")));
	json_object_set_new(
		top, "start",
		wrap(json_pack("[sss]", SCRIPTS "start", SCRIPTS "engine", jtext(engine, "name")),
	             json_object_get(top, "start")));
	json_object_set(top, "ready", json_object_get(squid, "ready"));
}

int egress_add(struct target *target, struct error *err)
{
	json_t *top = target->doc.root;
	json_t *engine = find_engine(target);
	if (!engine || !(target->is_preset || is_asked_for(target)))
		return 0;

	AUTO_JDOC struct jdoc squid = {0};
	TRY(layers_open_preset(&squid, "squid", err));
	if (target->is_preset && !has_programs(&squid)) {
		json_array_append_new(json_object_get(engine, "differences"),
		                      json_string(NO_SQUID));
		return 0;
	}
	merge(top, engine, squid.root);
	if (target->is_preset)
		json_object_set(top, "policy", json_object_get(squid.root, "policy"));
	target->offline_may_be_wider = true;
	return 0;
}
