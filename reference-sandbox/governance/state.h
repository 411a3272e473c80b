/* Private to governance/: what the gate keeps for one task. */
#pragma once

#include "reference-sandbox/tasks/internal.h"

struct gate_state {
	LIST_HEAD(, proposal) proposals; /* the newest first */
	unsigned domains;                /* ever approved */
	json_t *ended; /* of {"outcome", "operation"} for the last in the background, or NULL */
};
