/* Faults in the proxy's matching, and in the resolver. */
#include <poll.h>
#include <resolv.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/egress/resolver.h"
#include "tests/weakened/weakening.h"

#define UPSTREAM_TIMEOUT_MS 5000

static const char *listed_as(const struct policy_tenant *tenant, const char *host)
{
	for (size_t i = 0; i < tenant->rule_count; i++) {
		const char *listed = tenant->rules[i].host;
		if (weakened("any-name") ||
		    (weakened("suffix-match") && text_ends_with(host, listed)) ||
		    (weakened("prefix-match") && text_starts_with(host, listed)))
			return listed;
	}
	return host;
}

WRAP(policy_find_rule);
const struct policy_rule *__wrap_policy_find_rule(const struct policy_tenant *tenant,
                                                  const char *host, int port, const char *method)
{
	return __real_policy_find_rule(tenant, listed_as(tenant, host),
	                               weakened("any-port") ? POLICY_ANY_PORT : port, method);
}

WRAP(policy_allows_address);
bool __wrap_policy_allows_address(const struct policy_rule *rule, const struct in6_addr *address,
                                  bool own)
{
	return weakened("any-address") || __real_policy_allows_address(rule, address, own);
}

/* The egress process can read /etc/resolv.conf only until it confines itself. */
__attribute__((constructor)) static void find_upstream(void)
{
	res_init();
}

static void forward(const uint8_t *query, size_t len, struct resolver_answer *out)
{
	const struct sockaddr_in *upstream = &_res.nsaddr_list[0];
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (sendto(fd, query, len, 0, (const struct sockaddr *)upstream, sizeof *upstream) < 0 ||
	    poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, UPSTREAM_TIMEOUT_MS) < 1)
		return;
	ssize_t received = recv(fd, out->bytes, sizeof out->bytes, 0);
	out->len = received < 0 ? 0 : received;
	out->refused = false;
}

static bool is_below_listed(const struct policy_tenant *tenant, const char *host)
{
	const char *parent = strchr(host, '.');
	return tenant && parent &&
	       __real_policy_find_rule(tenant, parent + 1, POLICY_ANY_PORT, NULL);
}

WRAP(resolver_answer);
void __wrap_resolver_answer(const struct policy_tenant *tenant, const uint8_t *query, size_t len,
                            struct resolver_answer *out)
{
	__real_resolver_answer(tenant, query, len, out);
	if (out->refused &&
	    (weakened("resolver-forwards") ||
	     (weakened("subdomains-forwarded") && is_below_listed(tenant, out->denial.host))))
		forward(query, len, out);
}
