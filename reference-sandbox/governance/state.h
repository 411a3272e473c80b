/* Private to governance/: what the gate keeps for one task. */
#pragma once

#include "reference-sandbox/governance/budget.h"
#include "reference-sandbox/tasks/internal.h"

/* The newest first. */
struct proposals {
	LIST_HEAD(, proposal) list;
	unsigned domains; /* ever approved */
};

struct gate {
	struct budget budget;
	struct proposals proposals;
	struct passage *call; /* the one that has been let through and has not ended, or NULL */
};
