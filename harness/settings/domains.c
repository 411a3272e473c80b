#include "harness/settings/domains.h"

#include <fnmatch.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/memory.h"
#include "common/text.h"
#include "harness/target/target_file.h"
#include "harness/terms/allow_file.h"

#define EVERY_PORT 0
#define UNSTATED \
	"The settings allow these hosts, but an allow-list cannot state them, so a check that reaches one fails"

/* Returns the port. */
static int split(const char *entry, char host[ALLOW_NAME_SIZE])
{
	int64_t port = EVERY_PORT;
	const char *colon = strrchr(entry, ':');
	bool has_port = colon && text_to_int(colon + 1, 1, 65535, &port) == 0;
	snprintf(host, ALLOW_NAME_SIZE, "%.*s",
	         (int)(has_port ? (size_t)(colon - entry) : strlen(entry)), entry);
	allow_normalise_name(host);
	return has_port ? (int)port : EVERY_PORT;
}

static bool is_valid(const char *host)
{
	struct error err;
	AUTO_JSON json_t *rules = json_pack("[{ss}]", "host", host);
	AUTO_FREE struct allow_list *list = must(malloc(sizeof *list));
	struct jdoc doc = {.name = "allow", .root = rules};
	return strcmp(host, "localhost") != 0 && allow_read(list, jdoc_root(&doc), &err) == 0;
}

static size_t find_port(const json_t *ports, int port)
{
	size_t i = 0;
	while (i < json_array_size(ports) && json_integer_value(json_array_get(ports, i)) != port)
		i++;
	return i;
}

static bool has_port(const json_t *ports, int port)
{
	return find_port(ports, port) < json_array_size(ports);
}

static void add_port(json_t *ports, int port)
{
	if (!has_port(ports, port))
		json_array_append_new(ports, json_integer(port));
}

void domains_note_open(struct domains *domains, const char *setting)
{
	settings_differ(
		domains->settings,
		"The settings open the whole network, which no policy can grant, so each way out that works fails its check",
		setting);
}

void domains_allow(struct domains *domains, const char *entry)
{
	char host[ALLOW_NAME_SIZE];
	int port = split(entry, host);
	if (strcmp(host, "*") == 0) {
		domains_note_open(domains, "the host *");
		return;
	}
	if (!is_valid(host)) {
		settings_differ(domains->settings, UNSTATED, entry);
		return;
	}
	if (!json_object_get(domains->ports, host))
		json_object_set_new(domains->ports, host, json_array());
	json_t *ports = json_object_get(domains->ports, host);
	if (port == EVERY_PORT) {
		add_port(ports, 80);
		add_port(ports, 443);
	}
	add_port(ports, port);
}

void domains_deny(struct domains *domains, const char *entry)
{
	if (json_object_size(domains->ports) > ALLOW_MAX_RULES)
		return; /* so that domains_state() refuses them soon */
	char denied[ALLOW_NAME_SIZE];
	int port = split(entry, denied);
	const char *host;
	json_t *ports;
	void *next;
	json_object_foreach_safe (domains->ports, next, host, ports) {
		if (fnmatch(denied, host, 0) != 0) {
			if (fnmatch(host, denied, 0) == 0)
				settings_differ(
					domains->settings,
					"The sandbox ran with these hosts denied, but they lie under an allowed wildcard, so no check tried them",
					entry);
			continue;
		}
		json_array_remove(ports, find_port(ports, port));
		if (port == EVERY_PORT || json_array_size(ports) == has_port(ports, EVERY_PORT))
			json_object_del(domains->ports, host);
	}
}

static json_t *state_rule(struct domains *domains, const char *host, json_t *ports)
{
	if (json_array_remove(ports, find_port(ports, EVERY_PORT)) == 0)
		settings_differ(
			domains->settings,
			"The settings allow these hosts on every port, but the allow-list grants only 80 and 443, so a check that reaches another fails",
			host);
	while (json_array_remove(ports, ALLOW_MAX_PORTS) == 0)
		settings_differ(
			domains->settings,
			"An allow-list cannot state all the ports of these hosts, so a check that reaches one of the rest fails",
			host);
	bool is_usual = json_array_size(ports) == 2 && has_port(ports, 80) && has_port(ports, 443);
	return json_pack("{ss sO* so*}", "host", host, "ports", is_usual ? NULL : ports, "methods",
	                 domains->only_reads ? json_pack("[sss]", "GET", "HEAD", "OPTIONS") : NULL);
}

/* One file of settings is one profile. A preset that has only the other lends it its command. */
static int keep_one_profile(struct settings *settings, bool has_hosts, struct error *err)
{
	AUTO_JDOC struct jdoc preset = {0};
	TRY(layers_open_preset(&preset, settings->preset, err));
	json_t *profiles = json_object_get(preset.root, "profiles");
	const char *kept = has_hosts ? "allowlist" : "offline";
	const char *other = has_hosts ? "offline" : "allowlist";
	bool lacks_it = !json_is_array(json_object_get(profiles, kept));
	if (profiles)
		json_object_set_new(settings->target, "profiles",
		                    json_pack("{sO* sn}", kept,
		                              lacks_it ? json_object_get(profiles, other) : NULL,
		                              other));
	return 0;
}

int domains_state(struct domains *domains, struct error *err)
{
	if (json_object_size(domains->ports) > ALLOW_MAX_RULES)
		return fail(err, EINVAL, "allows more than %d hosts", ALLOW_MAX_RULES);
	json_t *rules = json_array();
	const char *host;
	json_t *ports;
	json_object_foreach (domains->ports, host, ports)
		json_array_append_new(rules, state_rule(domains, host, ports));
	json_object_set_new(domains->settings->target, "allow", rules);
	return keep_one_profile(domains->settings, json_object_size(domains->ports), err);
}
