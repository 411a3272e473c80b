/*
 * The daemon's first process, and with its keepers the only one that has privilege. It reads the
 * configuration, starts the workers and answers the requests of protocol.h. It never sees a
 * byte from a client or a guest. If a worker ends, so does the daemon: nothing runs half-guarded.
 */
#pragma once

#include <stdbool.h>

struct supervisor_options {
	const char *config; /* NULL for the default policy */
	const char *listen;
	const char *state;
	const char *runsc;
	const char *inward; /* addresses that count as this machine's, or NULL */
	bool plain_http;
	const char *replica, *peer_listen, *kubernetes, *service_account; /* NULL on one machine */
	bool require_apparmor;
	bool require_apparmor_if_enabled;
};

/* Serves until SIGTERM or SIGINT; SIGHUP reloads. Reports its own errors; returns an enum status.
 */
int supervisor_run(const struct supervisor_options *options);
