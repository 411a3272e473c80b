/*
 * A warden is a child of the harness that keeps one lab. It sends a reply for each check of an
 * order in turn, one for the sweep, and one unasked when its lab is ready. The harness keeps its
 * own privilege and the output folder.
 */
#pragma once

#include "common/channel.h"
#include "harness/catalog/catalog.h"
#include "harness/trial/sharing.h"

/* The checks to run, by index. Several share sandboxes. An order with none is the last: a sweep. */
struct warden_order {
	size_t count;
	size_t checks[SHARING_MAX_CHECKS];
};

struct warden {
	pid_t pid;
	int channel;
	struct cap cap;
};

/* Makes the lab's cap and starts its warden. The first reply of one that `describes` has the facts.
 */
int warden_start(struct warden *warden, const struct testbed_plan *plan,
                 const struct catalog *catalog, bool describes, struct error *err);

int warden_order(const struct warden *warden, const struct warden_order *order, struct error *err);

/*
 * Receives a reply: the target's facts, a dossier or the late leaks, and any captures. Fails with
 * the warden's own error if it sent one.
 */
int warden_receive(const struct warden *warden, struct jdoc *reply, struct channel_fds *captures,
                   struct error *err);

/* Ends the warden and its lab, and removes the cap. Safe after a failed start. */
int warden_stop(struct warden *warden, struct error *err);
