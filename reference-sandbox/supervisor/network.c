#include "reference-sandbox/supervisor/network.h"

#include <fcntl.h>
#include <nftables/libnftables.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/embed.h"
#include "common/file.h"
#include "common/netlink.h"
#include "reference-sandbox/egress/link.h"
#include "reference-sandbox/supervisor/network_sockets.h"

struct end {
	const char *link, *ipv4, *ipv6;
};

static const struct end guest_end = {"eth0", LINK_GUEST_IPV4, LINK_GUEST_IPV6};
static const struct end gateway_end = {"guest0", LINK_GATEWAY_IPV4, LINK_GATEWAY_IPV6};

extern const struct embedded network_rules[];

struct job {
	struct network *network;
	struct error *err;
	int rc;
};

/* Moves the calling thread into a new namespace, and returns a descriptor for it. */
static int enter_new_namespace(struct error *err)
{
	if (unshare(CLONE_NEWNET) < 0)
		return fail_errno(err, "create a network namespace");
	int fd = network_open_namespace();
	return fd < 0 ? fail_errno(err, "open a network namespace") : fd;
}

static int enter_namespace(int fd, struct error *err)
{
	return setns(fd, CLONE_NEWNET) < 0 ? fail_errno(err, "enter a network namespace") : 0;
}

/* A kernel without IPv6 leaves the guest with no IPv6 route, which is closed too. */
static int unless_no_ipv6(int rc)
{
	return rc == -EOPNOTSUPP || rc == -EAFNOSUPPORT ? 0 : rc;
}

static int load_filter(struct error *err)
{
	AUTO_BUF struct buf rules = BUF_INIT(8192);
	buf_printf(&rules,
	           "define gateway = %s\ndefine stand_ins = %s/16\ndefine dns_port = %d\n"
	           "define proxy_port = %d\ndefine transparent_port = %d\n%s",
	           LINK_GATEWAY_IPV4, LINK_STAND_INS, LINK_DNS_PORT, LINK_PROXY_PORT,
	           LINK_TRANSPARENT_PORT, network_rules[0].data);
	struct nft_ctx *nft = rules.overflowed ? NULL : nft_ctx_new(NFT_CTX_DEFAULT);
	if (!nft)
		return fail(err, ENOMEM, "load the packet filter: out of memory");

	int rc = 0;
	nft_ctx_buffer_error(nft);
	if (nft_run_cmd_from_buffer(nft, buf_str(&rules)) != 0) {
		const char *cause = nft_ctx_get_error_buffer(nft);
		rc = fail(
			err, EIO,
			"load the packet filter (it needs nftables with tproxy, log and reject): %.*s",
			(int)strcspn(cause, "\n"), cause);
	}
	nft_ctx_free(nft);
	return rc;
}

/* Without this only the first few rejections in a second are sent, and the rest time out. */
static void lift_icmp_rate_limits(void)
{
	struct error ignored;
	file_set(AT_FDCWD, "/proc/sys/net/ipv4/icmp_ratemask", &ignored, "0");
	file_set(AT_FDCWD, "/proc/sys/net/ipv6/icmp/ratemask", &ignored, "\n");
}

static int set_up_end(const struct end *end, struct network_mac *mac, struct error *err)
{
	TRY(netlink_link_up("lo", err));
	TRY(network_read_mac(end->link, mac, err));
	TRY(netlink_link_up(end->link, err));
	TRY(netlink_add_address(end->link, end->ipv4, 30, err));
	return unless_no_ipv6(netlink_add_address(end->link, end->ipv6, 64, err));
}

/*
 * With discovery, a guest's first packet could be sent after its exec has ended, and the first
 * IPv6 rejection would be lost.
 */
static int introduce(const struct end *end, const struct end *peer, const struct network_mac *mac,
                     struct error *err)
{
	TRY(netlink_add_neighbour(end->link, peer->ipv4, mac->bytes, err));
	return unless_no_ipv6(netlink_add_neighbour(end->link, peer->ipv6, mac->bytes, err));
}

/* runsc copies these addresses, routes and neighbours into its own network stack. */
static int set_up_guest(const struct network_mac *gateway, struct network_mac *own,
                        struct error *err)
{
	TRY(set_up_end(&guest_end, own, err));
	TRY(introduce(&guest_end, &gateway_end, gateway, err));
	TRY(netlink_add_default_route(guest_end.link, gateway_end.ipv4, err));
	return unless_no_ipv6(netlink_add_default_route(guest_end.link, gateway_end.ipv6, err));
}

static int finish_gateway(struct network *network, const struct network_mac *guest,
                          struct error *err)
{
	TRY(introduce(&gateway_end, &guest_end, guest, err));
	lift_icmp_rate_limits();

	/* A prefix on the loopback link makes every address in it local. */
	TRY(netlink_add_address("lo", LINK_STAND_INS, 16, err));
	TRY(load_filter(err));
	return network_open_sockets(&network->sockets, err);
}

static int build(struct network *network, struct error *err)
{
	int guest = enter_new_namespace(err);
	TRY(guest);
	network->guest = guest;

	/* Afterwards nothing but its sockets holds this second namespace. */
	AUTO_CLOSE int gateway = enter_new_namespace(err);
	TRY(gateway);

	struct network_mac guest_mac, gateway_mac;
	TRY(netlink_add_veth(gateway_end.link, guest_end.link, guest, err));
	TRY(set_up_end(&gateway_end, &gateway_mac, err));
	TRY(enter_namespace(guest, err));
	TRY(set_up_guest(&gateway_mac, &guest_mac, err));
	TRY(enter_namespace(gateway, err));
	return finish_gateway(network, &guest_mac, err);
}

static void *run_job(void *context)
{
	struct job *job = context;
	job->rc = build(job->network, job->err);
	return NULL;
}

int network_create(struct network *network, struct error *err)
{
	pthread_t thread;
	struct job job = {.network = network, .err = err};
	*network = NETWORK_INIT;
	int rc = pthread_create(&thread, NULL, run_job, &job);
	if (rc != 0)
		return fail(err, rc, "set up a sandbox's network: %s", strerror(rc));
	pthread_join(thread, NULL);
	if (job.rc < 0)
		network_close(network);
	return job.rc;
}

int network_enter(const struct network *network, struct error *err)
{
	return enter_namespace(network->guest, err);
}

void network_close(struct network *network)
{
	close_fd(&network->guest);
	channel_close_fds(&network->sockets);
}
