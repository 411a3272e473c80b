/* The socket calls behind network.c. Each acts on the calling thread's network namespace. */
#pragma once

#include "common/channel.h"
#include "common/error.h"

struct network_mac {
	unsigned char bytes[6];
};

/* A descriptor for the namespace, or -1 with errno set. Needs no /proc. */
int network_open_namespace(void);

int network_read_mac(const char *link, struct network_mac *mac, struct error *err);

/* Opens each enum link_socket, non-blocking. After a failure the caller closes those in `out`. */
int network_open_sockets(struct channel_fds *out, struct error *err);
