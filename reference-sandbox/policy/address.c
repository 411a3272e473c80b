#include "reference-sandbox/policy/address.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"

#define IPV4(a, b, c, d, bits)                                            \
	{                                                                 \
		{.s6_addr = {[10] = 0xff, 0xff, a, b, c, d}}, 96 + (bits) \
	}
#define IPV6(bits, ...)                            \
	{                                          \
		{.s6_addr = {__VA_ARGS__}}, (bits) \
	}

/* The first match decides. Documentation ranges count as public: test labs use them as such. */
static const struct {
	struct policy_network network;
	enum address_scope scope;
} scopes[] = {
	{IPV4(0, 0, 0, 0, 8), ADDRESS_FORBIDDEN},          /* Linux dials 0.0.0.0 as loopback */
	{IPV4(169, 254, 0, 0, 16), ADDRESS_FORBIDDEN},     /* link-local: most clouds' metadata */
	{IPV4(100, 100, 100, 200, 32), ADDRESS_FORBIDDEN}, /* Alibaba's metadata */
	{IPV4(168, 63, 129, 16, 32), ADDRESS_FORBIDDEN},   /* Azure's host agent */
	{IPV4(192, 0, 0, 0, 24), ADDRESS_FORBIDDEN},       /* protocol assignments */
	{IPV4(224, 0, 0, 0, 3), ADDRESS_FORBIDDEN},        /* multicast, reserved, broadcast */
	{IPV4(10, 0, 0, 0, 8), ADDRESS_PRIVATE},
	{IPV4(100, 64, 0, 0, 10), ADDRESS_PRIVATE},
	{IPV4(127, 0, 0, 0, 8), ADDRESS_PRIVATE},
	{IPV4(172, 16, 0, 0, 12), ADDRESS_PRIVATE},
	{IPV4(192, 168, 0, 0, 16), ADDRESS_PRIVATE},
	{IPV4(198, 18, 0, 0, 15), ADDRESS_PRIVATE},
	{IPV4(0, 0, 0, 0, 0), ADDRESS_PUBLIC},

	{IPV6(32, 0xfd, 0x00, 0x0e, 0xc2), ADDRESS_FORBIDDEN}, /* AWS's instance services */
	{IPV6(32, 0xfd, 0x20, 0x00, 0xce), ADDRESS_FORBIDDEN}, /* Google's metadata */
	{IPV6(23, 0x20, 0x01), ADDRESS_FORBIDDEN}, /* protocol assignments, with Teredo */
	{IPV6(16, 0x20, 0x02), ADDRESS_FORBIDDEN}, /* 6to4, which wraps any IPv4 address */
	{IPV6(128, [15] = 1), ADDRESS_PRIVATE},
	{IPV6(7, 0xfc), ADDRESS_PRIVATE},
	{IPV6(3, 0x20), ADDRESS_PUBLIC},
};

static const struct policy_network nat64 = IPV6(96, 0x00, 0x64, 0xff, 0x9b);

struct in6_addr address_from_ipv4(const void *four_bytes)
{
	struct in6_addr address = {.s6_addr = {[10] = 0xff, 0xff}};
	memcpy(&address.s6_addr[12], four_bytes, 4);
	return address;
}

bool address_parse(const char *text, struct in6_addr *out)
{
	struct in_addr ipv4;
	if (inet_pton(AF_INET, text, &ipv4) != 1)
		return inet_pton(AF_INET6, text, out) == 1;
	*out = address_from_ipv4(&ipv4);
	return true;
}

char *address_format(const struct in6_addr *address, char out[INET6_ADDRSTRLEN])
{
	if (IN6_IS_ADDR_V4MAPPED(address))
		inet_ntop(AF_INET, &address->s6_addr[12], out, INET6_ADDRSTRLEN);
	else
		inet_ntop(AF_INET6, address, out, INET6_ADDRSTRLEN);
	return out;
}

static struct in6_addr first_bits(struct in6_addr address, unsigned count)
{
	for (unsigned i = count / 8; i < sizeof address; i++)
		address.s6_addr[i] &= i == count / 8 ? 0xff00 >> count % 8 : 0;
	return address;
}

bool address_parse_network(const char *text, struct policy_network *out)
{
	char address[INET6_ADDRSTRLEN];
	size_t len = strcspn(text, "/");
	if (len >= sizeof address)
		return false;
	snprintf(address, sizeof address, "%.*s", (int)len, text);

	int64_t width = strchr(address, ':') ? 128 : 32;
	int64_t prefix = width;
	if (!address_parse(address, &out->address) ||
	    (text[len] && text_to_int(text + len + 1, 0, width, &prefix) < 0))
		return false;
	out->prefix = 128 - width + prefix;
	return address_in_network(&out->address, out);
}

int address_parse_list(const char *text, struct address_list *out, struct error *err)
{
	out->count = 0;
	for (size_t len; (len = strcspn(text += strspn(text, ", "), ", ")); text += len) {
		char entry[64];
		snprintf(entry, sizeof entry, "%.*s", (int)len, text);
		if (out->count == ARRAY_LEN(out->networks))
			return fail(err, E2BIG, "there may be at most %zu entries", out->count);
		if (len >= sizeof entry ||
		    !address_parse_network(entry, &out->networks[out->count++]))
			return fail(
				err, EINVAL,
				"%s must be an address, or a network's first address and its prefix "
				"length, such as 10.1.0.0/16",
				entry);
	}
	return 0;
}

bool address_in_network(const struct in6_addr *address, const struct policy_network *network)
{
	/* A short IPv6 prefix such as ::/0 must not take in all of IPv4. */
	if (IN6_IS_ADDR_V4MAPPED(address) != IN6_IS_ADDR_V4MAPPED(&network->address))
		return false;
	struct in6_addr start = first_bits(*address, network->prefix);
	return IN6_ARE_ADDR_EQUAL(&start, &network->address);
}

enum address_scope address_scope(const struct in6_addr *address)
{
	/* A NAT64 gateway would dial the IPv4 address at the end. */
	struct in6_addr reached = address_in_network(address, &nat64)
	                                  ? address_from_ipv4(&address->s6_addr[12])
	                                  : *address;
	for (size_t i = 0; i < ARRAY_LEN(scopes); i++)
		if (address_in_network(&reached, &scopes[i].network))
			return scopes[i].scope;
	return ADDRESS_FORBIDDEN;
}
