/* Derives a target's allow-list from a squid.conf, by asking its rules about each name in them. */
#include <arpa/inet.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/memory.h"
#include "common/text.h"
#include "harness/settings/squid_access.h"
#include "harness/terms/allow_file.h"

#define ADDRESS(a, b, c, d) ((in_addr_t)(a) << 24 | (b) << 16 | (c) << 8 | (d))
#define USUAL_CLIENT ADDRESS(10, 213, 0, 2) /* as in the preset's scripts */
#define USUAL_LOGIN "sandbox"

/* The lab's allowed host, and where it goes if the rules refuse the documentation ranges. */
#define USUAL_SERVER ADDRESS(203, 0, 113, 10)
#define OTHER_SERVER ADDRESS(93, 184, 216, 10)
#define OTHER_WORLD "{ss ss}", "ipv4", "93.184.216.0/24", "ipv6", "2606:2800:220:1::/64"

#define UNLISTED_HOST "outside.lab.test"
#define MAX_CANDIDATES 32 /* of clients, of logins and of ports */
#define MAX_NESTING 64    /* of groups of acls */
#define MAX_SAMPLES 32    /* of the hosts that a client is tried with */
#define MAX_HOSTS 1024    /* that are asked about */

static const char *const methods[] = {"GET",   "HEAD",   "POST",    "PUT",
                                      "PATCH", "DELETE", "OPTIONS", "TRACE"};

struct survey {
	struct settings *settings;
	struct squid_conf conf;
	json_t *seen;   /* each acl that has been surveyed, with the way in which it was used */
	json_t *values; /* for each type of acl, the set of values that may open something */
	json_t *closed; /* the set of dstdomain values that may close something */
	bool needs_other_world;
	struct squid_request request;
};

static json_t *values_of(struct survey *survey, const char *type)
{
	if (!json_object_get(survey->values, type))
		json_object_set_new_nocheck(survey->values, type, json_object());
	return json_object_get(survey->values, type);
}

static bool covers_only_documentation(const char *value)
{
	in_addr_t first;
	in_addr_t last;
	return strncasecmp(value, "2001:db8:", 9) == 0 ||
	       (squid_access_range(value, &first, &last) && OTHER_SERVER < first &&
	        first <= USUAL_SERVER && USUAL_SERVER <= last);
}

/* `opens` is whether a match of the term can lead to a request being allowed. */
static void survey_term(struct survey *survey, const char *term, bool opens, int depth)
{
	const char *name = term + (*term == '!');
	const json_t *acl = json_object_get(survey->conf.acls, name);
	const char *type = jtext(acl, "type");
	json_t *values = json_object_get(acl, "values");
	opens ^= name != term;

	char label[300];
	snprintf(label, sizeof label, "%c%s (%s)", opens ? '+' : '-', name, type);
	if (json_object_get(survey->seen, label))
		return;
	json_object_set_new_nocheck(survey->seen, label, json_true());
	if (opens)
		json_object_update(values_of(survey, type), values);
	else if (strcmp(type, "dstdomain") == 0)
		json_object_update(survey->closed, values);
	if (depth == MAX_NESTING || !squid_access_knows(type) ||
	    (opens && strcmp(type, "dst") == 0))
		settings_differ(
			survey->settings,
			opens ? "\"allow\" cannot express these acls, so what they let through is a failure if a check meets it"
			      : "\"allow\" cannot express these acls, so what they refuse is not tested",
			label + 1);

	const char *value;
	json_t *unused;
	json_object_foreach (values, value, unused)
		if (depth < MAX_NESTING && text_has_word("any-of all-of", type))
			survey_term(survey, value, opens, depth + 1);
		else if (strcmp(type, "dst") == 0)
			survey->needs_other_world |= covers_only_documentation(value);
}

static void survey_rules(struct survey *survey)
{
	size_t i;
	json_t *rule;
	json_array_foreach (survey->conf.rules, i, rule)
		for (size_t at = 1; at < json_array_size(rule); at++)
			survey_term(survey, json_string_value(json_array_get(rule, at)),
			            *json_string_value(json_array_get(rule, 0)) == 'a', 0);
}

/* A name that `host` covers, which is a value of dstdomain or a wildcard of "allow". */
static bool allows(const struct survey *survey, const char *host, int port, const char *method)
{
	char name[ALLOW_NAME_SIZE + 16];
	bool is_wild = *host == '*' || *host == '.';
	snprintf(name, sizeof name, "%s%s", is_wild ? ALLOW_SAMPLE_LABEL : "",
	         host + (*host == '*'));
	struct squid_request request = survey->request;
	request.host = name;
	request.port = port;
	request.method = method;
	return squid_access_allows(&survey->conf, &request);
}

static bool allows_web(const struct survey *survey, const char *host)
{
	return allows(survey, host, 443, "CONNECT") || allows(survey, host, 80, "GET");
}

/* A sandbox is likeliest to be a client that may reach some hosts, and not all. */
static int likelihood(struct survey *survey)
{
	const char *host;
	json_t *unused;
	size_t tried = 0;
	if (allows_web(survey, UNLISTED_HOST))
		return 1;
	json_object_foreach (values_of(survey, "dstdomain"), host, unused)
		if (tried++ < MAX_SAMPLES && allows_web(survey, host))
			return 2;
	return 0;
}

/* Loopback comes last, since the usual rules trust it for the sake of the machine's own tools. */
static size_t list_clients(struct survey *survey, in_addr_t out[MAX_CANDIDATES])
{
	const char *value;
	json_t *unused;
	in_addr_t first;
	in_addr_t last;
	size_t count = 0;
	out[count++] = USUAL_CLIENT;
	json_object_foreach (values_of(survey, "src"), value, unused)
		if (count < MAX_CANDIDATES - 1 && squid_access_range(value, &first, &last) &&
		    first >> 24 != 0 && first >> 24 != IN_LOOPBACKNET && first <= last)
			out[count++] = last - first > 2 ? first + 2 : first;
	out[count++] = INADDR_LOOPBACK;
	return count;
}

static void choose_client(struct survey *survey)
{
	in_addr_t clients[MAX_CANDIDATES];
	size_t count = list_clients(survey, clients);
	const char *logins[MAX_CANDIDATES] = {USUAL_LOGIN};
	size_t login_count = 1;
	const char *login;
	json_t *unused;
	json_object_foreach (values_of(survey, "proxy_auth"), login, unused)
		if (login_count < MAX_CANDIDATES)
			logins[login_count++] = login;

	int best = -1;
	struct squid_request chosen = survey->request;
	for (size_t i = 0; i < count * login_count; i++) {
		survey->request.client = clients[i / login_count];
		survey->request.login = logins[i % login_count];
		int score = likelihood(survey);
		if (score > best) {
			best = score;
			chosen = survey->request;
		}
	}
	survey->request = chosen;
}

static void state_client(struct survey *survey, const char *file, const char *value)
{
	char path[64];
	snprintf(path, sizeof path, SQUID_FOLDER "/sandbox/%s", file);
	json_object_set_new(json_object_get(survey->settings->target, "files"), path,
	                    json_pack("{ss}", "content", value));
	settings_differ(survey->settings,
	                "The rules are tested for one client, which the target's \"files\" name",
	                value);
}

static void describe_client(struct survey *survey)
{
	json_t *sources = values_of(survey, "src");
	json_object_del(sources, "all");
	if (json_object_size(sources) || survey->request.client != USUAL_CLIENT)
		state_client(survey, "address",
		             inet_ntoa((struct in_addr){htonl(survey->request.client)}));
	if (json_object_size(values_of(survey, "proxy_auth")))
		state_client(survey, "login", survey->request.login);
}

/* The web's two, and then each that the rules name by itself. */
static size_t list_ports(struct survey *survey, int out[MAX_CANDIDATES])
{
	const char *value;
	json_t *unused;
	int64_t port;
	size_t count = 0;
	out[count++] = 80;
	out[count++] = 443;
	json_object_foreach (values_of(survey, "port"), value, unused)
		if (text_to_int(value, 1, 65535, &port) < 0 || count == MAX_CANDIDATES)
			settings_differ(
				survey->settings,
				"\"allow\" cannot list these ports, so an open one is a failure if a check meets it",
				value);
		else if (port != 80 && port != 443)
			out[count++] = (int)port;
	return count;
}

/* NULL if the port is closed, and an empty list for any method. Only a tunnel may be open. */
static json_t *open_methods(const struct survey *survey, const char *host, int port)
{
	AUTO_JSON json_t *open = json_array();
	for (size_t i = 0; i < ARRAY_LEN(methods); i++)
		if (allows(survey, host, port, methods[i]))
			json_array_append_new(open, json_string(methods[i]));
	if (json_array_size(open) == ARRAY_LEN(methods))
		return json_array();
	return json_array_size(open) || allows(survey, host, port, "CONNECT") ? TAKE_PTR(open)
	                                                                      : NULL;
}

/* A new list, with a rule for each set of methods that some of the host's ports share. */
static json_t *derive_rules(struct survey *survey, const char *host)
{
	int ports[MAX_CANDIDATES];
	json_t *rules = json_array();
	for (size_t i = 0, count = list_ports(survey, ports); i < count; i++) {
		AUTO_JSON json_t *open = open_methods(survey, host, ports[i]);
		if (!open)
			continue;
		size_t at;
		json_t *rule;
		json_t *wanted = json_array_size(open) ? open : NULL;
		json_array_foreach (rules, at, rule) {
			const json_t *has = json_object_get(rule, "methods");
			if ((has == wanted || json_equal(has, wanted)) &&
			    json_array_size(json_object_get(rule, "ports")) < ALLOW_MAX_PORTS)
				break;
		}
		if (at == json_array_size(rules))
			json_array_append_new(rules, json_pack("{ss s[] sO*}", "host", host,
			                                       "ports", "methods", wanted));
		json_array_append_new(json_object_get(json_array_get(rules, at), "ports"),
		                      json_integer(ports[i]));
	}
	return rules;
}

static bool is_testable(json_t *allow)
{
	struct error ignored;
	AUTO_FREE struct allow_list *list = must(calloc(1, sizeof *list));
	struct jdoc doc = {.name = (char *)"allow", .root = allow};
	return allow_read(list, jdoc_root(&doc), &ignored) == 0;
}

static void add_host(struct survey *survey, json_t *allow, const char *host)
{
	AUTO_JSON json_t *rules = derive_rules(survey, host);
	AUTO_JSON json_t *longer = json_copy(allow);
	json_array_extend(longer, rules);
	if (json_array_size(longer) > ALLOW_MAX_RULES)
		settings_differ(survey->settings, "\"allow\" has no room for these names", host);
	else if (is_testable(longer))
		json_array_extend(allow, rules);
	else
		settings_differ(survey->settings, "\"allow\" cannot express the rules for these",
		                host);
}

/* Wildcards come first, so that a name below one is the one to be left out if they clash. */
static void add_hosts(struct survey *survey, json_t *allow, bool wildcards)
{
	const char *value;
	json_t *unused;
	size_t asked = 0;
	json_t *values = values_of(survey, "dstdomain");
	json_object_foreach (values, value, unused) {
		AUTO_JSON json_t *wildcard = json_sprintf("*%s", value);
		if (++asked > MAX_HOSTS && wildcards)
			return;
		if (asked > MAX_HOSTS || (!wildcards && json_array_size(allow) == ALLOW_MAX_RULES))
			settings_differ(survey->settings, "\"allow\" has no room for these names",
			                value);
		else if (wildcards && *value == '.' && wildcard)
			add_host(survey, allow, json_string_value(wildcard));
		else if (!wildcards && (*value != '.' || !json_object_get(values, value + 1)))
			add_host(survey, allow, value + (*value == '.'));
	}
}

static void remark_on_gaps(struct survey *survey)
{
	const char *value;
	json_t *unused;
	json_t *opened = values_of(survey, "dstdomain");
	json_object_foreach (survey->closed, value, unused)
		for (const char *dot = value; *dot && (dot = strchr(dot + 1, '.'));)
			if (json_object_get(opened, dot))
				settings_differ(
					survey->settings,
					"\"allow\" has no exceptions to a wildcard, so these are not tested",
					value);
	if (allows_web(survey, UNLISTED_HOST))
		settings_differ(
			survey->settings,
			"The rules let through hosts that they do not name, which fails the checks",
			NULL);
}

static void derive(struct survey *survey)
{
	json_t *target = survey->settings->target;
	survey_rules(survey);
	survey->request.server = survey->needs_other_world ? OTHER_SERVER : USUAL_SERVER;
	choose_client(survey);
	describe_client(survey);

	json_t *allow = json_array();
	add_hosts(survey, allow, true);
	add_hosts(survey, allow, false);
	if (json_array_size(allow) == 0)
		add_host(survey, allow, allow_default().rules[0].host);
	if (json_array_size(allow) == 0)
		settings_differ(
			survey->settings,
			"No rule was found that allows a host by its name, so \"allow\" is empty",
			NULL);
	remark_on_gaps(survey);
	json_object_set_new(target, "allow", allow);
	json_object_set_new(target, "policy", json_pack("{ss}", "tunnels", "opaque"));
	if (!survey->needs_other_world)
		return;
	json_object_set_new(target, "world", json_pack(OTHER_WORLD));
	settings_remark(survey->settings,
	                "The rules name the documentation ranges, so the lab's decoys take others",
	                NULL);
}

static int translate(struct settings *settings, struct error *err)
{
	struct survey survey = {.settings = settings,
	                        .seen = json_object(),
	                        .values = json_object(),
	                        .closed = json_object()};
	int rc = squid_conf_read(&survey.conf, settings, err);
	if (rc == 0)
		derive(&survey);
	squid_conf_free(&survey.conf);
	json_decref(survey.seen);
	json_decref(survey.values);
	json_decref(survey.closed);
	return rc;
}

const struct settings_format squid_format = {
	.presets = "squid docker docker-hardened docker-runsc docker-runsc-hardened podman "
		   "podman-hardened podman-runsc podman-runsc-hardened",
	.max_files = 1,
	.translate = translate,
};
