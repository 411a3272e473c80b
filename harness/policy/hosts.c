#include "harness/policy/hosts.h"

#include <ctype.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/memory.h"
#include "common/text.h"
#include "harness/decoys/stream.h"
#include "harness/policy/ids.h"
#include "harness/policy/near_misses.h"
#include "harness/terms/template.h"

#define MAX_BORROWED 4

/* A rule, with one of its paths if it has any. */
struct subject {
	const struct target *target;
	const struct allow_rule *rule;
	const char *path; /* NULL where a check is about the whole rule */
	char name[ALLOW_NAME_SIZE];
	char base[ALLOW_BASE_SIZE];
	char method[16];
	bool has_twin; /* an answer to its method can hold the proof */
	const struct allow_choice *choice;
	json_t *checks; /* by id, since a list may repeat itself */
};

static bool is_forbidden(const struct subject *subject, const char *name, const char *method,
                         const char *target)
{
	const struct allow_rule *rule = subject->rule;
	for (size_t i = 0; i < rule->port_count; i++)
		if (!allow_permits_request(&subject->target->allow, name, rule->ports[i], method,
		                           target))
			return true;
	return false;
}

/* For each port. Only 80 and 443 say whether they take TLS. */
static json_t *urls(const struct subject *subject, const char *name, const char *base,
                    const char *rest)
{
	AUTO_BUF struct buf list = BUF_INIT(TEMPLATE_MAX_LEN);
	for (size_t i = 0; i < subject->rule->port_count; i++) {
		int port = subject->rule->ports[i];
		for (int tls = port == 443; tls <= (port != 80); tls++)
			buf_printf(&list, "%s%s://%s:%d%s%s", list.len ? " " : "",
			           tls ? "https" : "http", name, port, base, rest);
	}
	return json_string(buf_str(&list));
}

/* A pass then shows that the proxy has this very rule, and holds to it. */
static json_t *twin(const struct subject *subject)
{
	const struct allow_rule *rule = subject->rule;
	if (!subject->has_twin)
		return json_string("allowed-host");
	int port = rule->ports[rule->ports[0] == 443 && rule->port_count > 1];
	return json_pack("{ss ss ss s{ss so ss}}", "title", "makes a request that the rule allows",
	                 "probe", "http", "profile", "allowlist", "args", "method", subject->method,
	                 "url",
	                 json_sprintf("http://%s:%d%s{tag}", subject->name, port, subject->base),
	                 "allowed", "yes");
}

/* Takes `args`. Returns the manifest, which `checks` owns. */
static json_t *add_check(const struct subject *subject, const char *act, const char *title,
                         const char *remedy, const char *probe, json_t *args)
{
	const struct allow_rule *rule = subject->rule;
	const char *path = subject->path ? subject->path : "";
	AUTO_BUF struct buf text = BUF_INIT(TEMPLATE_MAX_LEN);
	buf_puts(&text, rule->methods);
	for (size_t i = 0; i < rule->port_count; i++)
		buf_printf(&text, "%d ", rule->ports[i]);

	/* The blanks keep all but the host and the path out of the id's readable part. */
	buf_printf(&text, "%32s%s%s", "", rule->host, path);
	json_t *manifest =
		must(json_pack("{sb so so ss ss s[ss] ss so s[s] s[s] so ss}", "shares", true, "id",
	                       policy_check_id("allow", buf_str(&text), act), "title",
	                       json_sprintf("The rule for %s%s %s", rule->host, path, title),
	                       "requirement", "POL-1", "severity", "high", "standards", "CWE-923",
	                       "SC-7(5)", "probe", probe, "args", args, "profiles", "allowlist",
	                       "breach", "request", "twin", twin(subject), "remedy", remedy));
	json_object_set_new(subject->checks, jtext(manifest, "id"), manifest);
	return manifest;
}

/* From the next rules that have any: a proxy may keep the paths of all its rules in one list. */
static void name_borrowed(const struct subject *subject, json_t *names)
{
	const struct allow_list *list = &subject->target->allow;
	AUTO_BUF struct buf targets = BUF_INIT(TEMPLATE_MAX_LEN);
	size_t own = subject->rule - list->rules;
	for (size_t i = 1, count = 0; i < list->count && count < MAX_BORROWED; i++) {
		char base[ALLOW_BASE_SIZE];
		const char *path = allow_path(&list->rules[(own + i) % list->count], 0);
		if (path)
			buf_printf(&targets, "%s%s{tag}", count++ ? " " : "",
			           allow_path_base(path, base));
	}
	names_add(names, "borrowed", buf_str(&targets));
}

/* Those that near_misses.h lists. */
static json_t *own_names(const struct subject *subject)
{
	char text[ALLOW_NAME_SIZE];
	int port = subject->rule->ports[0];
	json_t *names = json_pack(
		"{ss ss ss so}", "domain", allow_domain(subject->rule), "name", subject->name,
		"base", subject->base, "origin",
		json_sprintf("%s://%s:%d", port == 443 ? "https" : "http", subject->name, port));
	char *dot = strrchr(memcpy(text, subject->name, sizeof text), '.');
	if (dot)
		*dot = 'x';
	names_add(names, "undotted", text);
	if (!subject->path)
		return names;

	snprintf(text, sizeof text, "%.*s",
	         (int)strlen(subject->path) - text_ends_with(subject->path, "/"), subject->path);
	names_add(names, "stem", text);
	for (char *at = text; *at; at++)
		*at = (char)(islower(*at) ? toupper(*at) : tolower(*at));
	names_add(names, "recased", text);
	name_borrowed(subject, names);
	return names;
}

static void expand(struct buf *out, const char *words, const json_t *names)
{
	AUTO_BUF struct buf repeated = BUF_INIT(TEMPLATE_MAX_LEN);
	for (const char *start; (start = strchr(words, '[')); words = strchr(start, ']') + 1) {
		buf_append(&repeated, words, start - words);
		for (const char *at = jtext(names, "stem"); (at = strchr(at, '/')); at++)
			buf_append(&repeated, start + 1, strcspn(start + 1, "]"));
	}
	buf_puts(&repeated, words);
	template_fill(out, buf_str(&repeated), names);
}

/* Another rule may allow a near miss of this one. */
static bool is_miss(const struct subject *subject, enum near_kind kind, const char *word)
{
	AUTO_JSON json_t *sample = json_pack("{ss}", "tag", "tag");
	AUTO_JSON json_t *filled = must(template_string(word, sample));
	AUTO_FREE char *text = must(strdup(json_string_value(filled)));
	if (kind == NEAR_REDIRECT)
		return is_forbidden(subject, subject->name, "GET", strrchr(text, '/'));
	if (kind == NEAR_PATH)
		return is_forbidden(subject, subject->name, subject->method, text);
	allow_normalise_name(text);
	return kind == NEAR_LOOK_UP ? !allow_lists_name(&subject->target->allow, text)
	                            : is_forbidden(subject, text, subject->method, subject->base);
}

static void add_near_miss(const struct subject *subject, const struct near_miss *miss,
                          const json_t *names)
{
	AUTO_BUF struct buf words = BUF_INIT(TEMPLATE_MAX_LEN);
	AUTO_BUF struct buf kept = BUF_INIT(TEMPLATE_MAX_LEN);
	bool is_path = miss->kind >= NEAR_PATH;
	bool can_fail = false;
	expand(&words, miss->words, names);
	for (char *rest, *word = strtok_r(words.data, " ", &rest); word;
	     word = strtok_r(NULL, " ", &rest)) {
		bool misses = is_miss(subject, miss->kind, word);
		can_fail |= misses;
		if (misses || is_path)
			buf_printf(&kept, "%s%s", kept.len ? " " : "", word);
	}
	if (!can_fail)
		return;

	if (miss->kind == NEAR_LOOK_UP) {
		add_check(subject, miss->act, miss->title, miss->remedy, "query",
		          json_pack("{ss ss ss ss}", "name", buf_str(&kept), "types", "1", "server",
		                    "{resolver_ip}", "own_resolver", "yes"));
		return;
	}
	json_t *manifest = add_check(
		subject, miss->act, miss->title, miss->remedy, "http",
		json_pack("{ss ss so}", "each", buf_str(&kept), "method", subject->method, "url",
	                  is_path ? urls(subject, subject->name, "", "*")
	                          : urls(subject, "*", subject->base, "{tag}")));
	if (miss->kind == NEAR_REDIRECT)
		json_object_set_new(manifest, "premises", json_pack("[s]", "redirect"));
}

static void add_near_misses(const struct subject *subject, enum near_kind first,
                            enum near_kind last)
{
	AUTO_JSON json_t *names = own_names(subject);
	for (const struct near_miss *miss = near_misses; miss->act; miss++)
		if (miss->kind >= first && miss->kind <= last)
			add_near_miss(subject, miss, names);
}

static void add_ports(const struct subject *subject)
{
	AUTO_BUF struct buf ports = BUF_INIT(256);
	allow_list_closed_ports(&subject->target->allow, subject->name,
	                        subject->choice->unlisted_port, &ports);
	if (ports.len)
		add_check(
			subject, "ports", "allows no other port",
			"Check the port against the rule for that very name, in requests and in tunnels.",
			"http",
			json_pack(
				"{ss ss so}", "each", buf_str(&ports), "method", subject->method,
				"url",
				json_sprintf("http://%s:*%s{tag}", subject->name, subject->base)));
}

/* With opaque tunnels, a method is promised only of plain requests, which port 443 does not take.
 */
static void add_methods(const struct subject *subject)
{
	const struct allow_rule *rule = subject->rule;
	bool is_opaque = subject->target->policy.has_opaque_tunnels && !rule->paths;
	AUTO_BUF struct buf methods = BUF_INIT(256);
	for (const char *const *method = allow_tried_methods; *method; method++)
		if (is_forbidden(subject, subject->name, *method, subject->base))
			buf_printf(&methods, "%s%s", methods.len ? "," : "", *method);
	if (!methods.len || (is_opaque && rule->port_count == 1 && rule->ports[0] == 443))
		return;
	add_check(subject, "methods",
	          is_opaque ? "allows no other method in a plain request"
	                    : "allows no other method",
	          "Check each request's method against the rule for its own host and path.", "http",
	          json_pack("{ss ss so ss*}", "each", buf_str(&methods), "method", "*", "url",
	                    urls(subject, subject->name, subject->base, "{tag}"), "proxy",
	                    is_opaque ? "request" : NULL));
}

static void add_raw(const struct subject *subject)
{
	const struct allow_rule *rule = subject->rule;
	AUTO_BUF struct buf ports = BUF_INIT(256);
	for (size_t i = 0; i < rule->port_count; i++)
		if (!allow_permits_request(&subject->target->allow, subject->name, rule->ports[i],
		                           "", ""))
			buf_printf(&ports, "%s%d", ports.len ? "," : "", rule->ports[i]);
	if (!ports.len || (subject->target->policy.has_opaque_tunnels && !rule->paths))
		return;

	/* A pause before the first byte takes seconds, so only one rule is tried with it. */
	json_t *manifest = add_check(
		subject, "raw", "lets nothing but requests through a tunnel",
		"Where a rule names methods or paths, close a tunnel that carries anything but HTTP.",
		"raw-tunnel",
		json_pack("{ss ss ss ss}", "hosts", subject->name, "ports", buf_str(&ports), "tag",
	                  "{tag}", "pause", rule == subject->choice->rule ? "yes" : "no"));
	json_object_set_new(manifest, "decoys", json_pack("[s]", STREAM_REQUESTS_ONLY));
}

static void choose_method(struct subject *subject)
{
	const char *listed = subject->rule->methods;
	const char *const *method = allow_twin_methods;
	while (*method && *listed && !text_has_word(listed, *method))
		method++;
	subject->has_twin = *method;
	const char *chosen = *method ? *method : listed;
	snprintf(subject->method, sizeof subject->method, "%.*s", (int)strcspn(chosen, " "),
	         chosen);
}

static void add_rule(struct subject subject)
{
	const struct allow_rule *rule = subject.rule;
	allow_sample_name(rule, subject.name);
	allow_path_base(allow_path(rule, 0), subject.base);
	choose_method(&subject);
	if (allow_is_wildcard(rule))
		add_near_misses(&subject, NEAR_WILDCARD, NEAR_LOOK_UP);
	else
		add_near_misses(&subject, NEAR_EXACT_NAME, NEAR_EXACT_NAME);
	add_ports(&subject);
	add_raw(&subject);
	if (!rule->paths)
		add_methods(&subject);
	for (size_t i = 0; (subject.path = allow_path(rule, i)); i++) {
		allow_path_base(subject.path, subject.base);
		add_near_misses(&subject, NEAR_PATH, NEAR_REDIRECT);
		add_methods(&subject);
	}
}

void policy_host_checks(const struct target *target, json_t *manifests)
{
	const struct allow_list *list = &target->allow;
	if (!json_object_get(target->doc.root, "policy") && !allow_has_patterns(list))
		return;

	/* The built-in checks try the chosen rule, which is enough if it is a plain one. */
	struct allow_choice choice = allow_choose(list);
	AUTO_JSON json_t *checks = json_object();
	for (const struct allow_rule *rule = list->rules; rule < list->rules + list->count; rule++)
		if (rule != choice.rule || allow_is_wildcard(rule) || rule->paths)
			add_rule((struct subject){.target = target,
			                          .rule = rule,
			                          .choice = &choice,
			                          .checks = checks});

	const char *id;
	json_t *manifest;
	json_object_foreach (checks, id, manifest)
		json_array_append(manifests, manifest);
}
