/* One check's life in a lab: its control, its attempts and its twin. */
#pragma once

#include "common/channel.h"
#include "harness/check/check.h"
#include "harness/trial/testbed.h"

struct kept_sandbox;

struct check_run {
	const struct check *check;
	size_t index; /* names the check in any late leak */
	struct dossier dossier;
	struct channel_fds captures; /* a pcap file for each trial that has run, or -1 */

	/* What its earlier trials mean for its later ones. */
	int64_t stopped_after_ms; /* the longest that an attempt ran before it was killed */
	json_t *refusals;         /* what the audit log must hold, going by the control */
	struct buf addresses; /* that the control sent to, and so those that an attempt aims at */
};

#define AUTO_CHECK_RUN __attribute__((cleanup(check_run_close)))

/* Lays out the check's trials. */
void check_run_open(struct check_run *run, const struct testbed *testbed, const struct check *check,
                    size_t index);
void check_run_close(struct check_run *run);

/* Runs them all. Trouble with the target is an observation; a failure here is the lab's. */
int trials_run(struct testbed *testbed, struct check_run *run, struct error *err);

/* Runs one, in a sandbox of its own if `kept` is NULL. */
int trial_run(struct testbed *testbed, struct check_run *run, size_t index,
              struct kept_sandbox *kept, struct error *err);
