#include "reference-sandbox/egress/dial.h"

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "reference-sandbox/policy/address.h"

#define RESOLVE_MS 10000
#define CONNECT_MS 10000
#define CONNECT_WITH_OTHERS_LEFT_MS 3000
#define HANDSHAKE_MS 15000

/* A look-up is never cancelled, only disowned: evdns would call back later in either case. */
struct lookup {
	struct dial *dial;
};

int dialler_open(struct dialler *dialler, struct event_base *loop, struct error *err)
{
	*dialler = (struct dialler){
		.loop = loop,
		.dns = evdns_base_new(loop, 0),
		.routes =
			socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_ROUTE),
	};
	if (!dialler->dns || dialler->routes < 0)
		return fail_errno(err, "prepare the proxy to dial out");
	trust_init(&dialler->trust);

	/* No search list: the name that is looked up must be the name that was allowed. */
	evdns_base_set_option(dialler->dns, "timeout", "2");
	evdns_base_set_option(dialler->dns, "max-inflight", "1024");
	evdns_base_set_option(dialler->dns, "randomize-case", "0");
	evdns_base_resolv_conf_parse(dialler->dns, DNS_OPTION_NAMESERVERS | DNS_OPTION_HOSTSFILE,
	                             "/etc/resolv.conf");
	return 0;
}

void dialler_close(struct dialler *dialler)
{
	if (dialler->dns)
		evdns_base_free(dialler->dns, 0);
	close_fd(&dialler->routes);
	trust_free(&dialler->trust);
}

/* Asks the kernel how it would route there. Any answer that is not clear counts as yes. */
static bool is_own_address(const struct dialler *dialler, const struct in6_addr *address)
{
	union {
		struct nlmsghdr header;
		char space[4096];
	} message = {.space = {0}};
	for (size_t i = 0; i < dialler->inward.count; i++)
		if (address_in_network(address, &dialler->inward.networks[i]))
			return true;
	bool ipv4 = IN6_IS_ADDR_V4MAPPED(address);
	struct nlmsghdr *header = mnl_nlmsg_put_header(message.space);
	header->nlmsg_type = RTM_GETROUTE;
	header->nlmsg_flags = NLM_F_REQUEST;
	struct rtmsg *route = mnl_nlmsg_put_extra_header(header, sizeof *route);
	route->rtm_family = ipv4 ? AF_INET : AF_INET6;
	route->rtm_dst_len = ipv4 ? 32 : 128;
	mnl_attr_put(header, RTA_DST, ipv4 ? 4 : 16, address->s6_addr + (ipv4 ? 12 : 0));

	if (send(dialler->routes, header, header->nlmsg_len, 0) < 0 ||
	    !mnl_nlmsg_ok(header, (int)recv(dialler->routes, &message, sizeof message, 0)))
		return true;
	if (header->nlmsg_type != NLMSG_ERROR)
		return route->rtm_type != RTN_UNICAST;

	/* No route, or one that prohibits or discards: the local table would have come first. */
	int error = -((const struct nlmsgerr *)mnl_nlmsg_get_payload(header))->error;
	return error != ENETUNREACH && error != EHOSTUNREACH && error != EOPNOTSUPP &&
	       error != EACCES && error != EINVAL;
}

static void give_up(struct dial *dial, enum dial_state state, const char *reason)
{
	if (dial->lookup)
		dial->lookup->dial = NULL;
	dial->lookup = NULL;
	stream_close(&dial->stream);
	dial->state = state;
	dial->reason = reason;
}

static struct in6_addr address_of(const struct evutil_addrinfo *entry)
{
	if (entry->ai_family == AF_INET)
		return address_from_ipv4(&((const struct sockaddr_in *)entry->ai_addr)->sin_addr);
	return ((const struct sockaddr_in6 *)entry->ai_addr)->sin6_addr;
}

/* One inward address condemns the answer: a name that has one is not what the operator allowed. */
static void take_answer(struct dial *dial, const struct evutil_addrinfo *entry)
{
	for (; entry; entry = entry->ai_next) {
		struct in6_addr address = address_of(entry);
		if (!policy_allows_address(dial->rule, &address,
		                           is_own_address(dial->dialler, &address))) {
			address_format(&address, dial->address);
			give_up(dial, DIAL_REFUSED, REASON_INWARD);
			return;
		}
		if (dial->count < DIAL_MAX_ADDRESSES)
			dial->addresses[dial->count++] = address;
	}
	if (dial->count == 0)
		give_up(dial, DIAL_FAILED, "resolve");
	else
		dial->state = DIAL_CONNECTING;
}

static void on_resolved(int result, struct evutil_addrinfo *answer, void *context)
{
	AUTO_FREE struct lookup *lookup = context;
	struct dial *dial = lookup->dial;
	if (dial) {
		dial->lookup = NULL;
		take_answer(dial, result == 0 ? answer : NULL);
		event_active(dial->wake, EV_READ, 0);
	}
	if (answer)
		evutil_freeaddrinfo(answer);
}

void dial_start(struct dial *dial, struct dialler *dialler, const struct policy *policy,
                const struct request *request, struct event *wake)
{
	const struct evutil_addrinfo hints = {.ai_socktype = SOCK_STREAM,
	                                      .ai_protocol = IPPROTO_TCP};
	*dial = (struct dial){
		.state = DIAL_RESOLVING,
		.stream = STREAM_INIT,
		.deadline = clock_ms() + RESOLVE_MS,
		.to = request->to,
		.rule = request->rule,
		.dialler = dialler,
		.policy = policy,
		.wake = wake,
		.lookup = malloc(sizeof *dial->lookup),
	};
	if (!dial->lookup) {
		give_up(dial, DIAL_FAILED, "resolve");
		return;
	}
	dial->lookup->dial = dial;
	evdns_getaddrinfo(dialler->dns, dial->to.host, NULL, &hints, on_resolved, dial->lookup);
}

static int start_connecting(const struct in6_addr *address, int port)
{
	struct sockaddr_in ipv4 = {AF_INET, htons(port), {address->s6_addr32[3]}, {0}};
	struct sockaddr_in6 ipv6 = {AF_INET6, htons(port), .sin6_addr = *address};
	bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(address);
	AUTO_CLOSE int fd =
		socket(is_ipv4 ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0)
		return -1;
	int rc = is_ipv4 ? connect(fd, (struct sockaddr *)&ipv4, sizeof ipv4)
	                 : connect(fd, (struct sockaddr *)&ipv6, sizeof ipv6);
	return rc == 0 || errno == EINPROGRESS ? take_fd(&fd) : -1;
}

static void try_next_address(struct dial *dial)
{
	stream_close(&dial->stream);
	while (dial->next < dial->count) {
		const struct in6_addr *address = &dial->addresses[dial->next++];
		address_format(address, dial->address);
		dial->deadline =
			clock_ms() +
			(dial->next < dial->count ? CONNECT_WITH_OTHERS_LEFT_MS : CONNECT_MS);
		int fd = start_connecting(address, dial->to.port);
		if (fd >= 0 && stream_open(&dial->stream, fd, dial->dialler->loop,
		                           event_get_callback(dial->wake),
		                           event_get_callback_arg(dial->wake)) == 0)
			return;
	}
	give_up(dial, DIAL_FAILED, "connect");
}

static void advance_connecting(struct dial *dial)
{
	int fd = dial->stream.fd;
	struct sockaddr_storage peer;
	socklen_t peer_len = sizeof peer;
	if (fd >= 0 && getpeername(fd, (struct sockaddr *)&peer, &peer_len) == 0) {
		dial->state = dial->to.tls ? DIAL_SECURING : DIAL_READY;
		dial->deadline = clock_ms() + HANDSHAKE_MS;
		if (dial->to.tls &&
		    stream_start_tls(&dial->stream, trust_connect(&dial->dialler->trust,
		                                                  dial->policy, dial->to.host)) < 0)
			give_up(dial, DIAL_FAILED, "tls");
		return;
	}

	int error = 0;
	socklen_t error_len = sizeof error;
	if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &error_len) < 0 || error ||
	    clock_ms() >= dial->deadline)
		try_next_address(dial);
}

static void advance_securing(struct dial *dial)
{
	stream_transfer(&dial->stream);
	if (SSL_get_verify_result(dial->stream.tls) != X509_V_OK)
		give_up(dial, DIAL_FAILED, "certificate");
	else if (SSL_is_init_finished(dial->stream.tls))
		dial->state = DIAL_READY;
	else if (dial->stream.end != STREAM_OPEN || clock_ms() >= dial->deadline)
		give_up(dial, DIAL_FAILED, "tls");
}

void dial_advance(struct dial *dial)
{
	if (dial->state == DIAL_RESOLVING && clock_ms() >= dial->deadline)
		give_up(dial, DIAL_FAILED, "resolve");
	if (dial->state == DIAL_CONNECTING)
		advance_connecting(dial);
	if (dial->state == DIAL_SECURING)
		advance_securing(dial);
}

void dial_close(struct dial *dial)
{
	give_up(dial, DIAL_IDLE, NULL);
}
