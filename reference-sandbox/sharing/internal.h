/* Shared by the files that implement shared.h: rounds.c and roll.c. */
#pragma once

#include "common/clock.h"
#include "reference-sandbox/sharing/shared.h"

STAILQ_HEAD(wishes, wish);

struct shared {
	struct kube *kube;
	struct shared_owner owner;
	char started[CLOCK_STAMP_SIZE];
	enum replica_state state;
	char policy[DIGEST_SIZE];

	/* What roll.c has learnt. No round can succeed until it has both. */
	char pod[256]; /* its uid */
	int count;     /* or -1 */
	struct event *roll_timer;
	int suspect; /* the replica whose pod is looked at */
	char suspect_started[CLOCK_STAMP_SIZE];
	bool is_calling_roll;

	json_t *board;
	char version[BOARD_VERSION_SIZE];
	int64_t read_at;
	struct error complaint; /* the last that was printed; empty while all is well */
	bool was_tried, has_published;

	struct wishes waiting, batch;
	struct event *round_timer;
	bool is_wanted, is_in_round, is_doubted;
	int64_t round_deadline;
	unsigned conflicts;
};

void rounds_on_timer(evutil_socket_t fd, short what, void *context);

/* Tells the operator why the board cannot be used, unless that is what they were last told. */
void shared_complain(struct shared *shared, const struct error *why);

/* Takes back the sandboxes of a replica that has died, if the record is still of that start. */
void shared_bury(struct shared *shared, int ordinal, const char *started);
