#include "reference-sandbox/supervisor/network_sockets.h"

#include <arpa/inet.h>
#include <linux/netlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>

#include "common/cleanup.h"
#include "common/netlink.h"
#include "reference-sandbox/egress/link.h"

#define BACKLOG 1024
#define REFUSALS_BUFFER_BYTES (4 << 20)

int network_open_namespace(void)
{
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	return fd < 0 ? -1 : ioctl(fd, SIOCGSKNS);
}

int network_read_mac(const char *link, struct network_mac *mac, struct error *err)
{
	struct ifreq request = {0};
	snprintf(request.ifr_name, sizeof request.ifr_name, "%s", link);
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || ioctl(fd, SIOCGIFHWADDR, &request) < 0)
		return fail_errno(err, "read the hardware address of %s", link);
	memcpy(mac->bytes, request.ifr_hwaddr.sa_data, sizeof mac->bytes);
	return 0;
}

static int open_service(int type, int port, struct error *err)
{
	const int on = 1;
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = inet_addr(LINK_GATEWAY_IPV4),
	};
	AUTO_CLOSE int fd = socket(AF_INET, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 ||
	    (port == LINK_TRANSPARENT_PORT &&
	     setsockopt(fd, IPPROTO_IP, IP_TRANSPARENT, &on, sizeof on) < 0) ||
	    bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
	    (type == SOCK_STREAM && listen(fd, BACKLOG) < 0))
		return fail_errno(err, "listen on port %d of a sandbox's link", port);
	return take_fd(&fd);
}

/* Subscribes to the filter's log group 0. Reading it afterwards takes no privilege. */
static int open_refusals(struct error *err)
{
	AUTO_CLOSE int fd =
		socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_NETFILTER);
	if (fd < 0 || netlink_subscribe_to_log(fd) < 0)
		return fail_errno(err, "subscribe to the packet filter's log");
	return take_fd(&fd);
}

/* So that a burst is recorded, not reported as a gap. A user namespace gets net.core.rmem_max. */
static void enlarge_receive_buffer(int fd)
{
	const int size = REFUSALS_BUFFER_BYTES;
	if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof size) < 0)
		setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof size);
}

int network_open_sockets(struct channel_fds *out, struct error *err)
{
	static const struct {
		int type, port;
	} services[] = {
		[LINK_DNS_UDP] = {SOCK_DGRAM, LINK_DNS_PORT},
		[LINK_DNS_TCP] = {SOCK_STREAM, LINK_DNS_PORT},
		[LINK_PROXY] = {SOCK_STREAM, LINK_PROXY_PORT},
		[LINK_TRANSPARENT] = {SOCK_STREAM, LINK_TRANSPARENT_PORT},
	};
	for (size_t i = 0; i < LINK_SOCKETS; i++) {
		int fd = i == LINK_REFUSALS ? open_refusals(err)
		                            : open_service(services[i].type, services[i].port, err);
		TRY(fd);
		out->fd[out->count++] = fd;
	}
	enlarge_receive_buffer(out->fd[LINK_REFUSALS]);
	enlarge_receive_buffer(out->fd[LINK_DNS_UDP]);
	return 0;
}
