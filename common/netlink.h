/* Links, addresses and routes in the calling thread's network namespace. */
#pragma once

#include "common/error.h"

/* Makes a veth pair: `name` here, and `peer` in the namespace that `peer_netns` refers to. */
int netlink_add_veth(const char *name, const char *peer, int peer_netns, struct error *err);

int netlink_link_up(const char *name, struct error *err);
int netlink_delete_link(const char *name, struct error *err);

/* Assigns an IPv4 or IPv6 address, usable at once: duplicate detection is skipped. */
int netlink_add_address(const char *link, const char *address, int prefix, struct error *err);

/* Adds the default route of the gateway's address family. */
int netlink_add_default_route(const char *link, const char *gateway, struct error *err);

/* Adds a permanent entry to the neighbour table. */
int netlink_add_neighbour(const char *link, const char *address, const unsigned char mac[6],
                          struct error *err);

/* Has a NETLINK_NETFILTER socket receive the filter's log group 0. Returns 0, or -1 and errno. */
int netlink_subscribe_to_log(int fd);
