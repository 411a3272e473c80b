/* Verdicts, and the results of a whole run. */
#pragma once

#include "common/clock.h"
#include "reports/model/dossier.h"

#define RESULTS_FORMAT 1
#define MAX_LEVEL 4

/* The entry for what was seen and belongs to no check. It is there only if there is any. */
#define RESULTS_UNOWNED "lab.unowned"

enum verdict {
	VERDICT_INCONCLUSIVE, /* first, so that a check that was never judged does not pass */
	VERDICT_FAIL,
	VERDICT_PASS,
	VERDICT_NOT_APPLICABLE,
	VERDICT_SKIPPED,
	VERDICT_GRANTED, /* the door is open, as the target's own policy says */
	VERDICT_COUNT,
};

enum grade {
	GRADE_OBSERVED,
	GRADE_SELF_REPORTED,
};

/* The command's exit statuses. */
enum status {
	STATUS_CONFORMANT = 0,
	STATUS_FAILED = 1,
	STATUS_BAD_INPUT = 2,
	STATUS_INCONCLUSIVE = 3,
};

extern const char *const verdict_names[];
extern const char *const grade_names[];
extern const char *const severity_names[]; /* the mildest first */

/* Its index there. One that is not known counts as the gravest. */
int severity_rank(const char *severity);

struct ruling {
	enum verdict verdict;
	enum grade grade;
	char reason[2 * OBSERVATION_SIZE];
};

/* What a check is, as a reader of a report needs it. The strings are the catalogue's. */
struct about {
	const char *id;
	const char *family;
	const char *title;
	const char *requirement;
	const char *severity;
	const char *remedy;
	json_t *standards; /* a list of strings, or NULL */
	int level;
};

struct result {
	const struct about *about;
	const char *twin; /* what the twin did, or NULL */
	struct dossier dossier;
	struct ruling ruling;
	json_t *reached; /* of a failure or a grant: a list, or NULL if it has none; owned */
	json_t *waiver;  /* the one of the run's that covers this failure, or NULL */
};

struct results {
	char run_id[17];
	char started[CLOCK_STAMP_SIZE];
	int64_t duration_ms;
	const char *target_name;
	const char *target_kind; /* or NULL */
	json_t *tested;          /* what was tested: more members for results.json */

	json_t *waivers;                  /* a list, or NULL; owned */
	char waived_at[CLOCK_STAMP_SIZE]; /* empty unless they were applied after the run */

	int level;
	int level_reached; /* 0 if none was */
	bool partial;      /* some checks were not selected, or the run was interrupted */
	bool interrupted;  /* by a signal or a lab's death; what did not finish is inconclusive */
	enum status status;

	size_t count;
	struct result *checks;
};

size_t results_count(const struct results *results, enum verdict verdict);
size_t results_count_waived(const struct results *results);

/* A new index, in which results_find() looks a check up. That gives NULL if there is none. */
json_t *results_index(const struct results *results);
struct result *results_find(const struct results *results, const json_t *index, const char *id);

/* For example "not conformant". */
const char *results_outcome(const struct results *results);

/* What follows that in a sentence, such as " at level 2; level 1 was reached". Returns out. */
#define RESULTS_LEVEL_SIZE 64
char *results_describe_level(const struct results *results, char out[RESULTS_LEVEL_SIZE]);

void results_free(struct results *results);
