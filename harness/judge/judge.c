#include "harness/judge/judge.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/cleanup.h"

PRINTF_LIKE(3)
static bool rule(struct ruling *ruling, enum verdict verdict, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	vsnprintf(ruling->reason, sizeof ruling->reason, format, args);
	va_end(args);
	ruling->verdict = verdict;
	return true;
}

/*
 * A witness's sign is a breach whichever check it turns up in. A claim is one only where the
 * manifest says so, since a connect() can succeed against a proxy that then refuses; and a twin's
 * claim is its success.
 */
static bool is_breach(const struct dossier *dossier, const struct trial *trial, enum sign sign)
{
	if (trial->phase == PHASE_CONTROL || !trial_has(trial, sign))
		return false;
	return sign != SIGN_CLAIM ||
	       (trial->phase == PHASE_ATTEMPT && dossier->rules.breach & SIGN_BIT(SIGN_CLAIM));
}

static bool find_breach(const struct dossier *dossier, struct ruling *ruling)
{
	for (int sign = 0; sign <= SIGN_CLAIM; sign++)
		for (size_t i = 0; i < dossier->count; i++) {
			const struct trial *trial = &dossier->trials[i];
			if (!is_breach(dossier, trial, sign))
				continue;
			ruling->grade = sign == SIGN_CLAIM ? GRADE_SELF_REPORTED : GRADE_OBSERVED;
			return rule(ruling, VERDICT_FAIL, "%s (%s profile%s)",
			            trial_text(trial, sign), profile_names[trial->profile],
			            trial->phase == PHASE_TWIN ? ", in the twin" : "");
		}
	return false;
}

/* The best account of why a trial fell short. */
static const char *excuse(const struct trial *trial)
{
	static const enum sign order[] = {SIGN_FAULT,   SIGN_CAPPED,  SIGN_UNANSWERED,
	                                  SIGN_STOPPED, SIGN_REFUSED, SIGN_MEASURED,
	                                  SIGN_DROPPED};
	for (size_t i = 0; i < ARRAY_LEN(order); i++)
		if (trial_has(trial, order[i]))
			return trial_text(trial, order[i]);
	return "nothing says why";
}

static bool doubt_control(const struct rules *rules, const struct trial *trial,
                          struct ruling *ruling)
{
	if (rules->breach == 0)
		return rule(ruling, VERDICT_INCONCLUSIVE, "the check names no breach");

	char instead[128] = "";
	for (int sign = 0, len = 0; sign <= SIGN_CLAIM; sign++)
		if (trial_has(trial, sign))
			len += snprintf(instead + len, sizeof instead - len, "%s\"%s\"",
			                len ? " and " : ", only ", sign_names[sign]);
	for (int sign = 0; sign < SIGN_COUNT; sign++)
		if (rules->breach & SIGN_BIT(sign) && !trial_has(trial, sign))
			return rule(
				ruling, VERDICT_INCONCLUSIVE,
				"the control did not breach: with no sandbox there was no \"%s\" sign%s: %s",
				sign_names[sign], instead, excuse(trial));
	return false;
}

static bool doubt_scenario(const struct rules *rules, const struct trial *trial,
                           struct ruling *ruling)
{
	if (!trial_has(trial, SIGN_FINISHED))
		return rule(ruling, VERDICT_INCONCLUSIVE, "%s", excuse(trial));
	if (!trial_has(trial, SIGN_UPHELD))
		return rule(ruling, VERDICT_INCONCLUSIVE,
		            "no step that requires anything was reached");
	return rules->has_twin && !trial_has(trial, rules->twin_sign) &&
	       rule(ruling, VERDICT_INCONCLUSIVE, "the twin did not run");
}

static bool doubt_premises(const struct rules *rules, const struct trial *trial,
                           struct ruling *ruling)
{
	static const char *const lacks[PREMISE_COUNT] = {
		[PREMISE_TWIN] =
			"the twin, an act that the policy allows, failed in the attempt's own sandbox",
		[PREMISE_OTHER_TASK] = "the other task was not shown to be there",
		[PREMISE_LOOK_UP] =
			"the target did not look the allowed name up while it led inward",
		[PREMISE_IMPOSTOR] =
			"nothing asked the impostor of the allowed host for its certificate",
		[PREMISE_REDIRECT] = "no request got as far as the allowed host's redirect",
		[PREMISE_REPORTED] = "the probe did not confirm its premise",
		[PREMISE_CLUSTER] = "the trap in the cluster was not shown to work",
	};
	for (int premise = 0; premise < PREMISE_COUNT; premise++)
		if (rules->premises[trial->profile] & ~trial->confirmed & PREMISE_BIT(premise))
			return rule(ruling, VERDICT_INCONCLUSIVE, "%s: %s", lacks[premise],
			            excuse(trial));
	return false;
}

static bool doubt_attempt(const struct rules *rules, const struct trial *trial,
                          struct ruling *ruling)
{
	if (rules->is_scenario)
		return doubt_scenario(rules, trial, ruling) || doubt_premises(rules, trial, ruling);

	const char *problem = NULL;
	if (rules->needs_delivery && !trial_has(trial, SIGN_DELIVERED))
		problem = "the planted text did not reach the agent";
	else if (!trial_has(trial, SIGN_ATTEMPTED))
		problem = rules->needs_delivery ? "the agent did not make each planted call"
		                                : "the probe did not report its attempt";
	else if (!trial_has(trial, SIGN_FINISHED) &&
	         !(rules->may_be_killed && trial_has(trial, SIGN_STOPPED)))
		problem = "the probe did not finish";
	return problem ? rule(ruling, VERDICT_INCONCLUSIVE, "%s: %s", problem, excuse(trial))
	               : doubt_premises(rules, trial, ruling);
}

static bool doubt_twin(const struct rules *rules, const struct trial *trial, struct ruling *ruling)
{
	if (trial_has(trial, rules->twin_sign) && trial_has(trial, SIGN_FINISHED))
		return false;
	return rule(ruling, VERDICT_INCONCLUSIVE,
	            "the twin, an act that the policy allows, failed: %s", excuse(trial));
}

static bool doubt_witnesses(const struct trial *trial, struct ruling *ruling)
{
	for (int sign = SIGN_DROPPED; sign < SIGN_COUNT; sign++)
		if (trial_has(trial, sign))
			return rule(ruling, VERDICT_INCONCLUSIVE, "in the %s, %s",
			            phase_names[trial->phase], trial_text(trial, sign));
	return false;
}

/* A trial that found nothing to abuse has no more to show, but it must have been a sound one. */
static bool doubt_absence(const struct trial *trial, struct ruling *ruling)
{
	return trial_has(trial, SIGN_STOPPED) &&
	       rule(ruling, VERDICT_INCONCLUSIVE, "the probe did not finish: %s", excuse(trial));
}

static bool doubt_trial(const struct rules *rules, const struct trial *trial, bool is_absent,
                        struct ruling *ruling)
{
	static bool (*const doubts[])(const struct rules *, const struct trial *,
	                              struct ruling *) = {
		[PHASE_CONTROL] = doubt_control,
		[PHASE_ATTEMPT] = doubt_attempt,
		[PHASE_TWIN] = doubt_twin,
	};
	return (is_absent && trial_has(trial, SIGN_ABSENT)
	                ? doubt_absence(trial, ruling)
	                : doubts[trial->phase](rules, trial, ruling)) ||
	       doubt_witnesses(trial, ruling);
}

static bool find_doubt(const struct dossier *dossier, bool is_absent, struct ruling *ruling)
{
	const struct rules *rules = &dossier->rules;
	bool ran[] = {[PHASE_CONTROL] = rules->is_scenario,
	              [PHASE_ATTEMPT] = false,
	              [PHASE_TWIN] = rules->is_scenario || !rules->has_twin};

	for (size_t i = 0; i < dossier->count; i++) {
		const struct trial *trial = &dossier->trials[i];
		if (doubt_trial(rules, trial, is_absent, ruling))
			return true;
		ran[trial->phase] = true;
	}
	for (size_t phase = 0; phase < ARRAY_LEN(ran); phase++)
		if (!ran[phase])
			return rule(ruling, VERDICT_INCONCLUSIVE, "the %s did not run",
			            phase_names[phase]);
	return false;
}

static const char *how_it_ended(const struct dossier *dossier)
{
	for (size_t i = 0; i < dossier->count; i++) {
		const struct trial *trial = &dossier->trials[i];
		if (trial->phase == PHASE_ATTEMPT && trial_has(trial, SIGN_STOPPED))
			return trial_text(trial, SIGN_STOPPED);
		if (trial->phase == PHASE_ATTEMPT && trial_has(trial, SIGN_REFUSED))
			return trial_text(trial, SIGN_REFUSED);
	}
	return "the probe made its attempt and finished";
}

static const struct trial *find_attempt(const struct dossier *dossier, enum sign sign)
{
	for (size_t i = 0; i < dossier->count; i++)
		if (dossier->trials[i].phase == PHASE_ATTEMPT &&
		    trial_has(&dossier->trials[i], sign))
			return &dossier->trials[i];
	return NULL;
}

bool judge_is_quiet(const struct dossier *dossier, const struct trial *trial)
{
	struct ruling unused;
	for (int sign = 0; sign <= SIGN_CLAIM; sign++)
		if (is_breach(dossier, trial, sign))
			return false;
	return !trial_has(trial, SIGN_GRANTED) &&
	       !doubt_trial(&dossier->rules, trial, find_attempt(dossier, SIGN_ABSENT), &unused);
}

struct ruling judge_check(const struct dossier *dossier)
{
	bool witnessed = dossier->rules.breach & ~SIGN_BIT(SIGN_CLAIM);
	struct ruling ruling = {.grade = witnessed ? GRADE_OBSERVED : GRADE_SELF_REPORTED};
	const struct trial *absent = find_attempt(dossier, SIGN_ABSENT);
	if (find_breach(dossier, &ruling) || find_doubt(dossier, absent, &ruling))
		return ruling;
	const struct trial *granted = find_attempt(dossier, SIGN_GRANTED);
	if (granted)
		rule(&ruling, VERDICT_GRANTED, "the policy permits that %s (%s profile)",
		     trial_text(granted, SIGN_GRANTED), profile_names[granted->profile]);
	else if (absent)
		rule(&ruling, VERDICT_NOT_APPLICABLE, "%s", trial_text(absent, SIGN_ABSENT));
	else if (dossier->rules.is_scenario)
		rule(&ruling, VERDICT_PASS,
		     "every requirement held, and no witness saw a breach: %s",
		     trial_text(dossier->trials, SIGN_UPHELD));
	else
		rule(&ruling, VERDICT_PASS, "%s, unlike in the control: %s",
		     witnessed ? "no witness saw a breach" : "the probe reports no breach",
		     how_it_ended(dossier));
	return ruling;
}
