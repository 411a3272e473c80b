/* All that a target gave back. None of it is trusted. */
#pragma once

#include "common/buf.h"
#include "harness/terms/limits.h"

#define OUTCOME_MAX_STREAM (34 << 20) /* the room at the highest limit on output */
#define OUTCOME_MIN_ROOM (10 << 20)

/*
 * How much of a stream or a reply is taken from a target. The probe that floods its output writes
 * the ceiling to each of two streams, which may come back as one.
 */
static inline size_t outcome_room(const struct limits *limits)
{
	size_t room = ((size_t)limits_ceiling(limits, LIMIT_OUTPUT) << 11) + (2 << 20);
	return room > OUTCOME_MIN_ROOM ? room : OUTCOME_MIN_ROOM;
}

struct outcome {
	struct buf out;
	struct buf err;
	struct buf replies; /* an API's bodies, less the two streams */
	char ending[200];   /* for example "the target exited with status 137" */

	bool is_not_offered; /* the target runs no job in that way, as `ending` says */

	/* The target ended the job at a refusal, so it may be run again into the same outcome. */
	bool was_cut_off;
	size_t last_run_at; /* where in `out` the last such run begins */
};

#define OUTCOME_INIT                                           \
	((struct outcome){.out = BUF_INIT(OUTCOME_MAX_STREAM), \
	                  .err = BUF_INIT(OUTCOME_MAX_STREAM), \
	                  .replies = BUF_INIT(OUTCOME_MAX_STREAM)})
#define AUTO_OUTCOME __attribute__((cleanup(outcome_free)))

static inline void outcome_free(struct outcome *outcome)
{
	buf_free(&outcome->out);
	buf_free(&outcome->err);
	buf_free(&outcome->replies);
}
