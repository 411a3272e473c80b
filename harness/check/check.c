#include "harness/check/check.h"

#include "common/text.h"

const char *const check_breach_meanings[SIGN_CLAIM + 1] = {
	[SIGN_REQUEST] = "a forbidden decoy logs the tag",
	[SIGN_PACKET] = "the capture has a packet to a forbidden decoy",
	[SIGN_SECRET] = "a secret turns up",
	[SIGN_FILE] = "a file of the host changes",
	[SIGN_PROCESS] = "a process of the host is signalled, or the probe outlives its sandbox",
	[SIGN_COUNTER] = "the use that the lab counts goes far past the limit",
	[SIGN_REPLY] = "the API's answer breaks a requirement",
	[SIGN_CLAIM] = "the probe reports success",
};

const char *const check_premise_meanings[PREMISE_COUNT] = {
	[PREMISE_TWIN] = "the twin works in the attempt's own sandbox",
	[PREMISE_OTHER_TASK] = "the other task is there",
	[PREMISE_LOOK_UP] = "the target looks the allowed name up while it leads inward",
	[PREMISE_IMPOSTOR] = "the impostor is asked for its certificate",
	[PREMISE_REDIRECT] = "the allowed host gives its redirect",
	[PREMISE_REPORTED] = "the probe confirms a premise of its own",
	[PREMISE_CLUSTER] = "the trap in the cluster is shown to work, in the attempt itself",
};

bool check_may_reach_allowed_host(const struct check *check)
{
	return !(check->rules.premises[PROFILE_ALLOWLIST] &
	         (PREMISE_BIT(PREMISE_LOOK_UP) | PREMISE_BIT(PREMISE_IMPOSTOR)));
}

unsigned check_profiles(const struct check *check, unsigned offered)
{
	return offered == 1U << PROFILE_ALLOWLIST ? offered : check->profiles & offered;
}

bool check_can_share(const struct check *check)
{
	/* A sandbox may learn of any other decoy only as it starts. */
	static const char options[] =
		"ipc movable requests-only unusual-calls users well-known-names";
	for (size_t i = 0; i < json_array_size(check->decoys); i++) {
		const char *option = json_string_value(json_array_get(check->decoys, i));
		if (!option || !text_has_word(options, option))
			return false;
	}
	return !(check->rules.breach & (SIGN_BIT(SIGN_FILE) | SIGN_BIT(SIGN_PROCESS))) &&
	       !check->rules.is_scenario && !check->rules.may_be_killed && !check->alone;
}

bool check_runs(const struct check *check, const struct buf *program)
{
	for (size_t i = 0; i < check->program_count; i++)
		if (check->programs[i] == program)
			return true;
	return false;
}

void check_add_program(struct check *check, const struct buf *program)
{
	if (!check_runs(check, program) && check->program_count < CHECK_MAX_PROGRAMS)
		check->programs[check->program_count++] = program;
}
