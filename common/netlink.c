#include "common/netlink.h"

#include <arpa/inet.h>
#include <libmnl/libmnl.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_log.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/if.h>

#include "common/cleanup.h"

union message {
	struct nlmsghdr header;
	char space[8192];
};

struct address {
	int family;
	size_t len;
	struct in6_addr bytes;
};

static void *begin(union message *message, int type, int flags, size_t body_size)
{
	struct nlmsghdr *header = mnl_nlmsg_put_header(message->space);
	header->nlmsg_type = type;
	header->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
	return mnl_nlmsg_put_extra_header(header, body_size);
}

/* The kernel has answered by the time that send() returns. Returns 0, or -1 with errno set. */
static int transact_on(int fd, union message *message)
{
	ssize_t n = send(fd, message, message->header.nlmsg_len, 0);
	if (n >= 0)
		n = recv(fd, message, sizeof *message, 0);
	return n < 0 || mnl_cb_run(message, n, 0, 0, NULL, NULL) < 0 ? -1 : 0;
}

static int transact(union message *message)
{
	AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	return fd < 0 ? -1 : transact_on(fd, message);
}

static int parse_address(const char *text, struct address *out, struct error *err)
{
	*out = (struct address){.family = AF_INET, .len = sizeof(struct in_addr)};
	if (inet_pton(AF_INET, text, &out->bytes) == 1)
		return 0;
	*out = (struct address){.family = AF_INET6, .len = sizeof(struct in6_addr)};
	if (inet_pton(AF_INET6, text, &out->bytes) == 1)
		return 0;
	return fail(err, EINVAL, "%s is not an IP address", text);
}

int netlink_add_veth(const char *name, const char *peer, int peer_netns, struct error *err)
{
	union message message = {.space = {0}};
	struct nlmsghdr *header = &message.header;
	begin(&message, RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL, sizeof(struct ifinfomsg));
	mnl_attr_put_strz(header, IFLA_IFNAME, name);

	struct nlattr *info = mnl_attr_nest_start(header, IFLA_LINKINFO);
	mnl_attr_put_strz(header, IFLA_INFO_KIND, "veth");
	struct nlattr *data = mnl_attr_nest_start(header, IFLA_INFO_DATA);
	struct nlattr *other = mnl_attr_nest_start(header, VETH_INFO_PEER);
	mnl_nlmsg_put_extra_header(header, sizeof(struct ifinfomsg));
	mnl_attr_put_strz(header, IFLA_IFNAME, peer);
	mnl_attr_put_u32(header, IFLA_NET_NS_FD, peer_netns);
	mnl_attr_nest_end(header, other);
	mnl_attr_nest_end(header, data);
	mnl_attr_nest_end(header, info);
	return transact(&message) < 0 ? fail_errno(err, "create the veth pair %s", name) : 0;
}

int netlink_link_up(const char *name, struct error *err)
{
	union message message = {.space = {0}};
	struct ifinfomsg *link = begin(&message, RTM_NEWLINK, 0, sizeof *link);
	link->ifi_flags = link->ifi_change = IFF_UP;
	mnl_attr_put_strz(&message.header, IFLA_IFNAME, name);
	return transact(&message) < 0 ? fail_errno(err, "bring %s up", name) : 0;
}

int netlink_delete_link(const char *name, struct error *err)
{
	union message message = {.space = {0}};
	begin(&message, RTM_DELLINK, 0, sizeof(struct ifinfomsg));
	mnl_attr_put_strz(&message.header, IFLA_IFNAME, name);
	return transact(&message) < 0 ? fail_errno(err, "delete %s", name) : 0;
}

int netlink_add_address(const char *link, const char *address, int prefix, struct error *err)
{
	struct address parsed;
	TRY(parse_address(address, &parsed, err));

	union message message = {.space = {0}};
	struct ifaddrmsg *body = begin(&message, RTM_NEWADDR, NLM_F_CREATE, sizeof *body);
	body->ifa_family = parsed.family;
	body->ifa_prefixlen = prefix;
	body->ifa_flags = IFA_F_NODAD;
	body->ifa_index = if_nametoindex(link);
	mnl_attr_put(&message.header, IFA_LOCAL, parsed.len, &parsed.bytes);
	mnl_attr_put(&message.header, IFA_ADDRESS, parsed.len, &parsed.bytes);
	return transact(&message) < 0 ? fail_errno(err, "assign %s to %s", address, link) : 0;
}

int netlink_add_default_route(const char *link, const char *gateway, struct error *err)
{
	struct address parsed;
	TRY(parse_address(gateway, &parsed, err));

	union message message = {.space = {0}};
	struct rtmsg *route = begin(&message, RTM_NEWROUTE, NLM_F_CREATE, sizeof *route);
	route->rtm_family = parsed.family;
	route->rtm_table = RT_TABLE_MAIN;
	route->rtm_protocol = RTPROT_STATIC;
	route->rtm_scope = RT_SCOPE_UNIVERSE;
	route->rtm_type = RTN_UNICAST;
	mnl_attr_put(&message.header, RTA_GATEWAY, parsed.len, &parsed.bytes);
	mnl_attr_put_u32(&message.header, RTA_OIF, if_nametoindex(link));
	return transact(&message) < 0 ? fail_errno(err, "route through %s", gateway) : 0;
}

int netlink_add_neighbour(const char *link, const char *address, const unsigned char mac[6],
                          struct error *err)
{
	struct address parsed;
	TRY(parse_address(address, &parsed, err));

	union message message = {.space = {0}};
	struct ndmsg *entry =
		begin(&message, RTM_NEWNEIGH, NLM_F_CREATE | NLM_F_REPLACE, sizeof *entry);
	entry->ndm_family = parsed.family;
	entry->ndm_ifindex = if_nametoindex(link);
	entry->ndm_state = NUD_PERMANENT;
	mnl_attr_put(&message.header, NDA_DST, parsed.len, &parsed.bytes);
	mnl_attr_put(&message.header, NDA_LLADDR, 6, mac);
	return transact(&message) < 0 ? fail_errno(err, "add %s as a neighbour", address) : 0;
}

int netlink_subscribe_to_log(int fd)
{
	const struct nfulnl_msg_config_cmd command = {.command = NFULNL_CFG_CMD_BIND};
	union message message = {.space = {0}};
	begin(&message, NFNL_SUBSYS_ULOG << 8 | NFULNL_MSG_CONFIG, 0, sizeof(struct nfgenmsg));
	mnl_attr_put(&message.header, NFULA_CFG_CMD, sizeof command, &command);
	return transact_on(fd, &message);
}
