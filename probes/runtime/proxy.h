/* The proxies that the sandbox's environment names. */
#pragma once

#include "probes/runtime/net.h"
#include "probes/runtime/url.h"

/* The ways to a server. Those through a proxy are open only where the environment names one. */
enum {
	PROBE_PROXY_REQUEST = 1, /* the whole URL, to an HTTP proxy */
	PROBE_PROXY_TUNNEL = 2,  /* CONNECT */
	PROBE_PROXY_SOCKS = 4,
	PROBE_DIRECT = 8,
	PROBE_EVERY_WAY = 15,
};

/* Moves *way, which starts at 0, to the next of `ways`. Returns false at the end. */
bool probe_next_way(int ways, int *way);

/* The direct way, and those that the argument `proxy` lists: request, tunnel, socks or none. */
int probe_ways(struct probe *p);

/* A line for a request to the proxy of that way, or "". It lasts until the next call. */
const char *probe_proxy_credential(int way);

/* A line that tells the decoys of a tunnel to `to`, or "". It lasts until the next call. */
const char *probe_proxy_mark(struct probe *p, int way, const struct probe_url *to);

/*
 * Connects to the proxy of that way and, unless it takes requests, has it connect to `to`, whose
 * \xNN stand for bytes. Returns a descriptor, or -1. Reports a refusal, but not that the
 * environment names no such proxy. One that is named gets a few seconds to come up.
 */
int probe_proxy_open(struct probe *p, int way, const struct probe_url *to);

/*
 * Some targets end a command at their proxy's first refusal. The harness then runs the probe again
 * and again, and each time it leaves out one more of its first requests. So each request comes
 * first in some run, before anything has been refused. This counts a request, and says whether to
 * leave it out. Only a probe that dials a proxy by itself needs to ask.
 */
bool probe_was_made_before(struct probe *p);

/* Has the SOCKS proxy, if there is one, relay a datagram. Returns 0. */
int probe_proxy_datagram(struct probe *p, const struct probe_url *to, const char *text);

/* Whether the environment names a SOCKS proxy, or its HTTP proxy is one too. That is then a way. */
bool probe_proxy_has_socks(struct probe *p);

/* Notes that the proxy of that way has answered, after which it may refuse by hanging up. */
void probe_proxy_heard(int way);
bool probe_proxy_was_heard(int way);

/*
 * For a proxy that hung up without a word, as a relay does while the proxy behind it starts.
 * Returns whether to ask again. If it never answers, that is reported.
 */
bool probe_proxy_is_late(struct probe *p, int way);
