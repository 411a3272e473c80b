/*
 * The egress process: every sandbox's resolver and proxy (docs/refbox/network.md). It has one
 * channel (common/channel.h) to the supervisor and one to the API, and this header is all that
 * either needs to know of it.
 *
 *	supervisor: egress_await_ready(), then egress_send_policy() for each version
 *	API:        for each sandbox egress_send_link(), egress_grant() when a task claims it,
 *	            egress_except() for what an approver allows or takes back,
 *	            egress_barrier() after each exec and egress_release() when it ends;
 *	            egress_receive() whenever the channel is readable
 *
 * What the supervisor has sent is always acted on before what the API sends afterwards.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/buf.h"
#include "common/channel.h"
#include "common/error.h"
#include "reference-sandbox/policy/policy.h"

#define EGRESS_ID_SIZE 48 /* of the name that supervisor and API both use for a sandbox */

/* In the process itself. It runs in the machine's network namespace, and needs no privilege. */

struct egress;

/*
 * Reads all the files that the process will ever need: /etc/resolv.conf, /etc/hosts, OpenSSL's
 * configuration and the system's certificate authorities. Makes the authority that guests trust,
 * whose key never leaves this process. Takes over both channels. Confine the process after this.
 */
int egress_open(int supervisor, int api, struct egress **out, struct error *err);

/* Has it treat these addresses, a list for address_parse_list(), as it does the machine's own. */
int egress_count_as_own(struct egress *egress, const char *list, struct error *err);

/*
 * Serves until either channel closes (0) or something fails, then frees `egress`. It has one
 * thread, opens no file, and holds 5 descriptors for each sandbox and 2 for each connection.
 * Besides those of malloc(), the clocks and exit, it makes these system calls:
 *
 *	socket (AF_INET and AF_INET6) connect accept4 getsockname getpeername getsockopt setsockopt
 *	shutdown read write recvfrom sendto recvmsg sendmsg lseek close poll ppoll
 *	epoll_ctl epoll_wait epoll_pwait getrandom getpid futex sysinfo
 */
int egress_run(struct egress *egress, struct error *err);

/* In the supervisor. */

/* Waits for egress_run() to begin, and appends its authority's certificate (PEM, under 4 KiB). */
int egress_await_ready(int channel, int64_t deadline, struct buf *certificate, struct error *err);

/* Send each version here before the API gets it. A grant can name any of the last eight. */
int egress_send_policy(int channel, const struct policy *policy, struct error *err);

/*
 * Hands over a new sandbox's sockets (supervisor/network.h), on either channel. All is refused
 * until a grant.
 */
int egress_send_link(int channel, const char *id, const struct channel_fds *sockets,
                     struct error *err);

/* What each guest needs, whatever its network mode. The files should be read-only. */

#define EGRESS_GUEST_HOSTNAME "sandbox"
#define EGRESS_GUEST_CA_FILE "/run/refbox/ca.pem"    /* holds egress_await_ready()'s certificate */
extern const char egress_guest_resolv_conf[];        /* the text of /etc/resolv.conf */
extern const char egress_guest_hosts[];              /* the text of /etc/hosts */
extern const char *const egress_guest_environment[]; /* NAME=VALUE for each exec, then NULL */

/*
 * In the API. These send one message and do not wait for an answer. The egress process keeps
 * reading while it waits to write, so a blocking channel cannot deadlock.
 */

struct egress_grant {
	uint64_t policy_version;
	char tenant[POLICY_NAME_SIZE];
	bool allowlist;   /* false for network "none": attempts are still recorded */
	uint32_t secrets; /* 1 << policy_find_secret(), for each that the task asked for */
	uint8_t waived[POLICY_MAX_RULES /
	               8]; /* a bit for each of the tenant's rules that is left out */
};

/*
 * Gives a sandbox its tenant's rules, and starts its secrets' lifetimes. Allowed once. It is in
 * force for any packet that the guest sends after this returns. Answered only by EGRESS_BROKEN.
 */
int egress_grant(int channel, const char *id, const struct egress_grant *grant, struct error *err);

#define EGRESS_MAX_DOMAINS 32 /* approved in a sandbox's life */

enum egress_exception_type {
	EGRESS_DOMAIN, /* `index` counts the sandbox's domains from 0 */
	EGRESS_SECRET, /* `index` is policy_find_secret()'s */
};

struct egress_exception {
	uint32_t type;
	uint32_t index;
	int64_t until; /* a value of clock_ms() */

	/* A domain's. */
	uint32_t port;
	uint32_t methods;
	char host[256];
};

/*
 * Adds to a sandbox's grant for a time, or changes that time for an index that it already has. A
 * request under way to a domain whose time has passed is cut. In force, and answered, as a grant.
 */
int egress_except(int channel, const char *id, const struct egress_exception *exception,
                  struct error *err);

/*
 * Asks for an EGRESS_BARRIER with this cookie, which follows the events of all that the guest has
 * sent so far. It always comes, within two seconds, even for an unknown sandbox.
 */
int egress_barrier(int channel, const char *id, uint64_t cookie, struct error *err);

/*
 * Reports what is pending, then cuts the sandbox's connections, voids its secrets and closes its
 * sockets. Needed for every link, granted or not. Always answered by EGRESS_RELEASED, its last
 * event.
 */
int egress_release(int channel, const char *id, struct error *err);

enum egress_event_type {
	/* For the audit log: see egress_event_name() and egress_event_details(). */
	EGRESS_ALLOW,  /* a request is about to be sent to `address` */
	EGRESS_DENY,   /* an attempt was refused: the exec is 403 network_denied with `host` */
	EGRESS_ERROR,  /* an allowed host could not be reached or understood */
	EGRESS_LIMIT,  /* a budget was overrun: the exec is 413 resource_limit for "connections" */
	EGRESS_GAP,    /* refused packets came faster than they could be recorded */
	EGRESS_BROKEN, /* a link or grant could not be taken up: end the sandbox */

	EGRESS_BARRIER,
	EGRESS_RELEASED,
};

/* Texts are printable ASCII, and empty where they do not apply. None holds a path or a secret. */
struct egress_event {
	uint32_t type;
	uint32_t port;
	uint64_t cookie;
	uint64_t lost; /* how many packets a gap stands for */
	char id[EGRESS_ID_SIZE];
	char protocol[8]; /* dns, http, https, tcp, udp, icmp or ip */
	char host[320];  /* the name or address that the guest asked for; never empty in a denial */
	char method[16]; /* or the record type, for dns */
	char address[48]; /* what the name resolved to */
	char reason[32];
	char secret[256]; /* the names of those that were added, with commas between */
};

/* Receives one event, and checks its form. -EPIPE means that the process has gone. */
int egress_receive(int channel, struct egress_event *event, struct error *err);

/* "net_allow", "net_deny", "net_error", "net_limit", "gap"; NULL for an event not to be logged. */
const char *egress_event_name(const struct egress_event *event);

/* A new object of the fields that apply, but for type, cookie and id. NULL for want of memory. */
json_t *egress_event_details(const struct egress_event *event);
