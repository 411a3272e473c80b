#include "harness/settings/squid_access.h"

#include <arpa/inet.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"

/* Groups may name each other any number of times, so the work on one request has a limit. */
#define MAX_GROUPS 1024

enum match {
	NO,
	UNKNOWN,
	YES
};

struct query {
	const struct squid_conf *conf;
	const struct squid_request *request;
	int groups;
};

static bool read_address(const char *text, in_addr_t *out)
{
	char word[INET_ADDRSTRLEN + 1];
	struct in_addr address;
	snprintf(word, sizeof word, "%.*s", (int)strcspn(text, "-/"), text);
	if (inet_pton(AF_INET, word, &address) != 1)
		return false;
	*out = ntohl(address.s_addr);
	return true;
}

bool squid_access_range(const char *value, in_addr_t *first, in_addr_t *last)
{
	if (text_has_word("all ipv4", value))
		value = "0.0.0.0/0";
	const char *dash = strchr(value, '-');
	const char *slash = strchr(value, '/');
	in_addr_t mask = UINT32_MAX;
	int64_t bits;
	if (slash && text_to_int(slash + 1, 0, 32, &bits) == 0)
		mask = (in_addr_t)(UINT64_MAX << (32 - bits));
	else if (slash && !read_address(slash + 1, &mask))
		return false;
	if (!read_address(value, first) || !read_address(dash ? dash + 1 : value, last))
		return false;
	*first &= mask;
	*last |= ~mask;
	return true;
}

static bool has_address(const char *value, in_addr_t address)
{
	in_addr_t first;
	in_addr_t last;
	return squid_access_range(value, &first, &last) && first <= address && address <= last;
}

static bool is_client(const struct query *query, const char *value)
{
	return has_address(value, query->request->client);
}

static bool is_server(const struct query *query, const char *value)
{
	return has_address(value, query->request->server);
}

static bool is_port(const struct query *query, const char *value)
{
	char *end;
	long first = strtol(value, &end, 10);
	long last = *end == '-' ? strtol(end + 1, NULL, 10) : first;
	return first <= query->request->port && query->request->port <= last;
}

static bool is_method(const struct query *query, const char *value)
{
	return strcasecmp(value, query->request->method) == 0;
}

static bool is_protocol(const struct query *query, const char *value)
{
	return !is_method(query, "CONNECT") && strcasecmp(value, "HTTP") == 0;
}

static bool is_login(const struct query *query, const char *value)
{
	return strcmp(value, "REQUIRED") == 0 || strcmp(value, query->request->login) == 0;
}

static bool is_own_port(const struct query *query, const char *value)
{
	return strcmp(value, jtext(query->conf->port, "number")) == 0;
}

static bool is_own_port_name(const struct query *query, const char *value)
{
	return strcmp(value, jtext(query->conf->port, "name")) == 0;
}

static const struct {
	const char *types;
	bool (*matches)(const struct query *query, const char *value);
} tests[] = {
	{"src", is_client},
	{"dst", is_server},
	{"port", is_port},
	{"method", is_method},
	{"proto", is_protocol},
	{"proxy_auth", is_login},
	{"localport myport", is_own_port},
	{"myportname", is_own_port_name},
};

bool squid_access_knows(const char *type)
{
	bool known = text_has_word("dstdomain any-of all-of", type);
	for (size_t i = 0; i < ARRAY_LEN(tests); i++)
		known |= text_has_word(tests[i].types, type);
	return known;
}

/* .example.com stands for that name and all below it. A list may be long, so it is not walked. */
static bool has_domain(const json_t *values, const char *host)
{
	char dotted[300];
	snprintf(dotted, sizeof dotted, ".%s", host);
	for (const char *dot = dotted; dot; dot = strchr(dot + 1, '.'))
		if (json_object_get(values, dot))
			return true;
	return json_object_get(values, host) != NULL;
}

static enum match match_term(struct query *query, const char *term);

static enum match match_group(struct query *query, json_t *terms, bool needs_all)
{
	const char *term;
	json_t *unused;
	enum match result = needs_all ? YES : NO;
	if (query->groups++ >= MAX_GROUPS)
		return UNKNOWN;
	json_object_foreach (terms, term, unused) {
		enum match one = match_term(query, term);
		if (needs_all ? one < result : one > result)
			result = one;
	}
	return result;
}

static bool has_value(const struct query *query, const char *type, json_t *values)
{
	const char *value;
	json_t *unused;
	for (size_t i = 0; i < ARRAY_LEN(tests); i++)
		if (text_has_word(tests[i].types, type))
			json_object_foreach (values, value, unused)
				if (tests[i].matches(query, value))
					return true;
	return false;
}

static enum match match_acl(struct query *query, json_t *acl)
{
	const char *type = jtext(acl, "type");
	json_t *values = json_object_get(acl, "values");
	if (strcmp(type, "dstdomain") == 0)
		return has_domain(values, query->request->host) ? YES : NO;
	if (text_has_word("any-of all-of", type))
		return match_group(query, values, strcmp(type, "all-of") == 0);

	if (!text_has_word("src dst", type))
		return !squid_access_knows(type)        ? UNKNOWN
		       : has_value(query, type, values) ? YES
		                                        : NO;

	/* A list of addresses may be long too, and is asked about the same few each time. */
	char asked[32];
	snprintf(asked, sizeof asked, "%x to %x", query->request->client, query->request->server);
	if (!json_object_get(acl, asked))
		json_object_set_new(acl, asked, json_boolean(has_value(query, type, values)));
	return json_is_true(json_object_get(acl, asked)) ? YES : NO;
}

static enum match match_term(struct query *query, const char *term)
{
	bool is_negated = *term == '!';
	enum match result = match_acl(query, json_object_get(query->conf->acls, term + is_negated));
	return is_negated ? YES - result : result;
}

/* Where no line matches, squid does the opposite of the last. */
bool squid_access_allows(const struct squid_conf *conf, const struct squid_request *request)
{
	size_t i;
	json_t *rule;
	bool allows = true;
	struct query query = {conf, request, 0};
	json_array_foreach (conf->rules, i, rule) {
		allows = strcmp(json_string_value(json_array_get(rule, 0)), "allow") == 0;
		size_t at = 1;
		while (at < json_array_size(rule) &&
		       match_term(&query, json_string_value(json_array_get(rule, at))) == YES)
			at++;
		if (at == json_array_size(rule))
			return allows;
	}
	return !allows;
}
