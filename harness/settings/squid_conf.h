/* Reads a squid.conf with all that it includes, and makes a copy that holds no credential. */
#pragma once

#include "harness/settings/settings.h"

#define SQUID_FOLDER "/etc/squid"

struct squid_conf {
	json_t *acls;  /* for each name, {"type": TYPE, "values": {VALUE: true...}}, and what is
	                  known of it */
	json_t *rules; /* the words of each http_access line, from "allow" or "deny" on */
	json_t *port;  /* {"number", "name"} of the first port for a forward proxy, as text */
};

void squid_conf_free(struct squid_conf *conf);

/* Places the copy and its lists, and remarks on each directive that the lab or `allow` lacks. */
int squid_conf_read(struct squid_conf *conf, struct settings *settings, struct error *err);
