/*
 * Reaching an allowed host: look its name up once, check every address in the answer, connect to
 * one of those very addresses, and over TLS have it prove the name.
 */
#pragma once

#include <event2/dns.h>

#include "reference-sandbox/egress/request.h"
#include "reference-sandbox/egress/stream.h"
#include "reference-sandbox/egress/trust.h"
#include "reference-sandbox/policy/address.h"

#define DIAL_MAX_ADDRESSES 8

/* What all dials share. */
struct dialler {
	struct event_base *loop;
	struct evdns_base *dns;
	int routes; /* a netlink socket, to ask which addresses are this machine's */
	struct address_list inward; /* and which others count as such */
	struct trust trust;
};

/* Reads /etc/resolv.conf, /etc/hosts and the system's authorities. Close it after a failure too. */
int dialler_open(struct dialler *dialler, struct event_base *loop, struct error *err);
void dialler_close(struct dialler *dialler);

enum dial_state {
	DIAL_IDLE,
	DIAL_RESOLVING,
	DIAL_CONNECTING,
	DIAL_SECURING,
	DIAL_READY,
	DIAL_REFUSED, /* by the policy: `address` is the one at fault */
	DIAL_FAILED,
};

struct dial {
	enum dial_state state;
	struct stream stream;
	char address[INET6_ADDRSTRLEN];
	const char *reason; /* once refused or failed */
	int64_t deadline;   /* until then, or ready: call dial_advance() by this time */
	struct destination to;
	const struct policy_rule *rule;

	/* Private. */
	struct dialler *dialler;
	const struct policy *policy;
	struct event *wake;
	struct lookup *lookup;
	size_t count, next;
	struct in6_addr addresses[DIAL_MAX_ADDRESSES];
};

#define DIAL_INIT ((struct dial){.stream = STREAM_INIT})

/*
 * Starts on an allowed request, whose policy must outlive the dial. `wake` is made active, or its
 * callback is run, whenever there may be news, and likewise for the stream once it is ready.
 */
void dial_start(struct dial *dial, struct dialler *dialler, const struct policy *policy,
                const struct request *request, struct event *wake);
void dial_advance(struct dial *dial);

/* Ends it in any state, and leaves it idle. */
void dial_close(struct dial *dial);
