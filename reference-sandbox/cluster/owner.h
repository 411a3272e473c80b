/* What a replica asks of the process that it is part of. */
#pragma once

#include "reference-sandbox/policy/policy.h"

struct cluster_owner {
	void (*enforce)(void *context, const struct policy *policy);
	void (*drain)(void *context);
	void *context;
};
