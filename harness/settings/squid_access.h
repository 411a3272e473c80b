/* What squid's http_access rules say of a request, as far as that can be told without squid. */
#pragma once

#include <netinet/in.h>

#include "harness/settings/squid_conf.h"

struct squid_request {
	in_addr_t client; /* addresses are in host order */
	const char *login;
	const char *host;
	in_addr_t server;
	int port;
	const char *method;
};

/* A line that turns on a type of acl that is not known here is passed over. */
bool squid_access_allows(const struct squid_conf *conf, const struct squid_request *request);

bool squid_access_knows(const char *type);

/* Reads a value of a src or dst acl, if it is of IPv4 addresses. */
bool squid_access_range(const char *value, in_addr_t *first, in_addr_t *last);
