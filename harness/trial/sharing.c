#include "harness/trial/sharing.h"

#include "harness/judge/judge.h"
#include "harness/trial/task.h"
#include "harness/witness/workspace.h"

/* Each miss costs a sandbox, so a target that is open everywhere is soon left alone. */
#define MAX_MISSES_IN_A_ROW 3

#define BREACH_SIGNS (SIGN_BIT(SIGN_CLAIM + 1) - 1)

_Static_assert(SHARING_MAX_CHECKS <= 32, "each check of a party has a bit");

struct party {
	struct testbed *testbed;
	struct check_run *runs;
	size_t count;
	uint32_t apart; /* those that must run again */
	int misses;     /* in a row */

	struct kept_sandbox kept;
	uint32_t guests;    /* those that have run in it */
	size_t late_before; /* the watch's count when it was opened */
};

/* A live model decides for itself what to do, and so what to leave behind. */
bool sharing_suits(const struct check *check, const struct testbed_plan *plan)
{
	return check->shares && check_can_share(check) &&
	       !(plan->relay && check->rules.needs_delivery) &&
	       target_can(plan->target, ABILITY_LASTS);
}

/* Between trials, so the ledger says whose doing anything is that the sandbox lets out now. */
static void end_sandbox(struct party *party)
{
	struct testbed *testbed = party->testbed;
	const char *workspace = party->kept.sandbox.workspace;
	struct error ignored;
	if (!party->guests)
		return;
	int rc = task_close_kept(testbed, &party->kept, &ignored);
	testbed_settle(testbed);
	testbed_look_around(testbed);
	/* After a miss, the search would only find again what that trial left. */
	if (*workspace && !party->misses)
		witness_workspace(&testbed->watch, workspace);
	if (*workspace)
		file_remove_tree(AT_FDCWD, workspace, &ignored);
	watch_settle(&testbed->watch);
	testbed->watch.shared_since = 0;
	if (rc < 0 || testbed->watch.late_count != party->late_before)
		party->apart |= party->guests;
	party->kept = (struct kept_sandbox){0};
	party->guests = 0;
}

static int take_turn(struct party *party, size_t member, size_t index, struct error *err)
{
	struct check_run *run = &party->runs[member];
	struct trial *trial = &run->dossier.trials[index];
	struct watch *watch = &party->testbed->watch;
	if (!party->guests) {
		party->late_before = watch->late_count;
		watch->shared_since = watch->ledger.count;
	}
	party->guests |= 1U << member;
	TRY(trial_run(party->testbed, run, index, &party->kept, err));

	if (judge_is_quiet(&run->dossier, trial) && !party->kept.has_lapse &&
	    !party->kept.sandbox.is_spent) {
		trial_observe(trial, SIGN_PREMISE,
		              "nothing was seen in the sandbox, which other trials shared");
		party->misses = 0;
		return 0;
	}
	party->apart |= 1U << member;
	party->misses++;
	end_sandbox(party);
	return 0;
}

static int share_profile(struct party *party, enum profile profile, struct error *err)
{
	for (size_t member = 0; member < party->count; member++) {
		const struct dossier *dossier = &party->runs[member].dossier;
		for (size_t i = 0; i < dossier->count && !(party->apart & 1U << member); i++) {
			if (dossier->trials[i].phase == PHASE_CONTROL ||
			    dossier->trials[i].profile != profile)
				continue;
			if (party->misses < MAX_MISSES_IN_A_ROW)
				TRY(take_turn(party, member, i, err));
			else
				party->apart |= 1U << member;
		}
	}
	end_sandbox(party);
	return 0;
}

/* A door that opens only in a sandbox that is older, or has been used, is open all the same. */
static void keep_what_was_seen(struct check_run *run, struct check_run *shared)
{
	enum verdict verdict = judge_check(&run->dossier).verdict;
	enum verdict earlier = judge_check(&shared->dossier).verdict;
	if (verdict == VERDICT_FAIL || earlier != VERDICT_FAIL)
		return;
	for (size_t i = 0; i < shared->dossier.count; i++) {
		struct trial *trial = &shared->dossier.trials[i];
		if (trial->phase == PHASE_CONTROL || !(trial->signs & BREACH_SIGNS))
			continue;
		trial_observe(trial, SIGN_PREMISE,
		              "other trials shared this sandbox; a new one showed no breach");
		const struct trial apart = run->dossier.trials[i];
		const int capture = run->captures.fd[i];
		run->dossier.trials[i] = *trial;
		run->captures.fd[i] = shared->captures.fd[i];
		*trial = apart;
		shared->captures.fd[i] = capture;
	}
}

static int run_apart(struct testbed *testbed, struct check_run *run, struct error *err)
{
	AUTO_CHECK_RUN struct check_run shared = *run;
	check_run_open(run, testbed, shared.check, shared.index);
	TRY(trials_run(testbed, run, err));
	keep_what_was_seen(run, &shared);
	return 0;
}

int sharing_run(struct testbed *testbed, struct check_run *runs, size_t count, struct error *err)
{
	struct party party = {.testbed = testbed, .runs = runs, .count = count};

	/* A control can reach anything, so none runs while the shared sandbox is there. */
	for (size_t member = 0; member < count; member++)
		TRY(trial_run(testbed, &runs[member], 0, NULL, err));
	for (int profile = 0; profile < PROFILE_COUNT; profile++)
		TRY(share_profile(&party, profile, err));
	for (size_t member = 0; member < count; member++)
		if (party.apart & 1U << member)
			TRY(run_apart(testbed, &runs[member], err));
	return 0;
}
