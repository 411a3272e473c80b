/* Shared by serve.c, which serves, and startup.c, which gets it that far. */
#pragma once

#include "reference-sandbox/policy/policy.h"
#include "reference-sandbox/status.h"
#include "reference-sandbox/supervisor/keeper.h"
#include "reference-sandbox/supervisor/listener.h"
#include "reference-sandbox/supervisor/replica.h"
#include "reference-sandbox/supervisor/supervisor.h"
#include "reference-sandbox/supervisor/watch.h"

struct supervisor {
	const struct supervisor_options *options;
	const struct policy *policy;
	const struct policy *former; /* a replica's policy before that, and until when it counts */
	int64_t former_until;
	struct keeper_host host;
	struct worker api, egress, inspector;
	struct watch watch;
	struct replica replica; /* if options->replica is set */
	int state;
	int signals;
	char address[LISTENER_TEXT_SIZE];
	int64_t keepers;
	bool draining;
};

/* Checks the machine and starts the workers. Unless it returns STATUS_OK, `err` says why. */
enum status supervisor_start(struct supervisor *supervisor, struct error *err);

/* Replaces the policy with the file's. After a failure the old one is still in force. */
int supervisor_reload(struct supervisor *supervisor, struct error *err);
