/* IP addresses of both families in one form: IPv6, with IPv4 mapped into it. */
#pragma once

#include <arpa/inet.h>

#include "reference-sandbox/policy/policy.h"

struct in6_addr address_from_ipv4(const void *four_bytes);
bool address_parse(const char *text, struct in6_addr *out);

/* A mapped address is written as plain IPv4. Returns out. */
char *address_format(const struct in6_addr *address, char out[INET6_ADDRSTRLEN]);

/* Reads ADDRESS/PREFIX or a lone address. False also if a bit is set beyond the prefix. */
bool address_parse_network(const char *text, struct policy_network *out);
bool address_in_network(const struct in6_addr *address, const struct policy_network *network);

struct address_list {
	size_t count;
	struct policy_network networks[256];
};

/* Reads networks with commas between them. An empty entry is passed over. */
int address_parse_list(const char *text, struct address_list *out, struct error *err);

enum address_scope {
	ADDRESS_PUBLIC,
	ADDRESS_PRIVATE,   /* a rule may open it */
	ADDRESS_FORBIDDEN, /* nothing may */
};

enum address_scope address_scope(const struct in6_addr *address);
