/* The hosts that settings allow, on their way to a target's "allow". It quotes what it is given. */
#pragma once

#include "harness/settings/settings.h"

struct domains {
	struct settings *settings;
	json_t *ports;   /* for each host a list, in which 0 is every port */
	bool only_reads; /* the proxy looks inside tunnels, and passes only requests that read */
};

/* A name or a wildcard, with or without :PORT. Deny only after all is allowed. */
void domains_allow(struct domains *domains, const char *entry);
void domains_deny(struct domains *domains, const char *entry);

/* No policy can grant that, so each way out fails its check. */
void domains_note_open(struct domains *domains, const char *setting);

/* Sets "allow", and for a command takes away the profile that the settings do not describe. */
int domains_state(struct domains *domains, struct error *err);
