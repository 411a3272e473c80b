/* Private to egress/: what travels to the egress process. Both ends are the same build. */
#pragma once

#include "reference-sandbox/egress/egress.h"

enum command_type {
	COMMAND_POLICY, /* with policy_export()'s descriptor */
	COMMAND_LINK,   /* with LINK_SOCKETS descriptors */
	COMMAND_GRANT,
	COMMAND_EXCEPT,
	COMMAND_BARRIER,
	COMMAND_RELEASE,
};

struct command {
	uint32_t type;
	uint32_t allowlist;
	uint32_t secrets;
	uint32_t unused; /* so that no padding is sent */
	uint64_t number; /* a grant's policy version, or a barrier's cookie */
	char id[EGRESS_ID_SIZE];
	char tenant[POLICY_NAME_SIZE];
	uint8_t waived[POLICY_MAX_RULES / 8];
	struct egress_exception exception;
};
