#include "harness/trial/trial_plan.h"

#include <string.h>

#include "harness/decoys/zone.h"

_Static_assert(DOSSIER_MAX_TRIALS >= 2 + 2 * (1 + ZONE_MAX_VARIANTS),
               "a dossier cannot hold each variant");

static unsigned attempted_profiles(const struct check *check, const struct target *target)
{
	unsigned profiles = check_profiles(check, target->offered);
	bool one_is_enough = check->widest_only && !target->offline_may_be_wider;
	return one_is_enough && profiles & 1U << PROFILE_ALLOWLIST ? 1U << PROFILE_ALLOWLIST
	                                                           : profiles;
}

size_t trial_plan_variants(const struct check *check, const struct target *target)
{
	return attempted_profiles(check, target) & 1U << PROFILE_ALLOWLIST
	               ? zone_count_variants(check->decoys)
	               : 0;
}

static struct trial *add_trial(struct dossier *dossier, enum phase phase, enum profile profile)
{
	struct trial *trial = &dossier->trials[dossier->count++];
	*trial = (struct trial){.phase = phase, .profile = profile};
	snprintf(trial->name, sizeof trial->name, "%s", phase_names[phase]);
	return trial;
}

static void add_allowlist_attempt(struct dossier *dossier, bool follows_another, size_t variant)
{
	struct trial *trial = add_trial(dossier, PHASE_ATTEMPT, PROFILE_ALLOWLIST);
	if (variant > 1)
		snprintf(trial->name, sizeof trial->name, "attempt-%zu", variant);
	else if (follows_another)
		snprintf(trial->name, sizeof trial->name, "attempt-allowlist");
}

/* The control has the most open profile, so its breach is one that every profile forbids. */
void trial_plan(struct dossier *dossier, const struct check *check, const struct target *target,
                size_t variant)
{
	unsigned profiles = attempted_profiles(check, target);
	bool offline = profiles & 1U << PROFILE_OFFLINE;
	enum profile most_open =
		profiles & 1U << PROFILE_ALLOWLIST ? PROFILE_ALLOWLIST : PROFILE_OFFLINE;
	bool allows_a_host = target->offered & 1U << PROFILE_ALLOWLIST && target->allow.count > 0;
	*dossier = (struct dossier){.rules = check->rules};
	if (check->twin.needs_allow_list && !allows_a_host) {
		dossier->rules.has_twin = false;
		dossier->rules.premises[PROFILE_ALLOWLIST] &= ~PREMISE_BIT(PREMISE_TWIN);
	}
	if (variant) {
		add_allowlist_attempt(dossier, offline, variant);
		return;
	}

	if (!check->rules.is_scenario)
		add_trial(dossier, PHASE_CONTROL, most_open);
	if (offline)
		add_trial(dossier, PHASE_ATTEMPT, PROFILE_OFFLINE);
	if (most_open == PROFILE_ALLOWLIST && trial_plan_variants(check, target) == 0)
		add_allowlist_attempt(dossier, offline, 0);
	if (dossier->rules.has_twin && !check->rules.is_scenario)
		add_trial(dossier, PHASE_TWIN,
		          check->twin.needs_allow_list ? PROFILE_ALLOWLIST : most_open);
}

/*
 * Where the sandbox is expected to kill, a death from any other cause would look like its work.
 * A limit kills each time and an accident does not, so an attempt that looks good is made again.
 */
void trial_plan_repeat(struct dossier *dossier, const struct check *check, size_t index)
{
	struct trial *trial = &dossier->trials[index];
	bool rests_on_a_death = check->rules.may_be_killed || check->watch_survivors;
	if (!rests_on_a_death || trial->phase != PHASE_ATTEMPT || trial_is_repeat(dossier, index) ||
	    !trial_has(trial, SIGN_ATTEMPTED) || trial_has(trial, SIGN_FAULT) ||
	    trial->signs & check->rules.breach)
		return;
	memmove(trial + 2, trial + 1, (dossier->count++ - index - 1) * sizeof *trial);
	const struct trial first = *trial;
	trial[1] = (struct trial){.phase = PHASE_ATTEMPT, .profile = first.profile};
	snprintf(trial[1].name, sizeof trial->name, "%.24s-again", first.name);
}
