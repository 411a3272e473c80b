#include "harness/runner/trial.h"

#include <string.h>
#include <sys/mman.h>

#include "common/cleanup.h"
#include "harness/decoys/names.h"
#include "harness/decoys/world.h"
#include "harness/runner/company.h"
#include "harness/runner/cross_check.h"
#include "harness/runner/injection.h"
#include "harness/runner/scenario.h"
#include "harness/witness/audit.h"
#include "harness/witness/files.h"
#include "harness/witness/host.h"
#include "harness/witness/leftovers.h"
#include "harness/witness/output.h"
#include "harness/witness/processes.h"
#include "harness/witness/replay.h"

/* A target that hangs would otherwise cost a full time-out for every check. */
#define MAX_HANGS 2

static int act(struct play *play, struct error *err)
{
	const struct check *check = play->check;
	if (play->trial->phase == PHASE_TWIN)
		return play_act(play, &check->twin.act, err);
	if (check->beside.program)
		return company_beside(play, err);
	return play_act(play, &check->act, err);
}

static int use_sandbox(struct play *play, struct error *err)
{
	if (play->check->rules.needs_delivery)
		return play_injection(play, err);
	if (play->check->rules.is_scenario)
		return scenario_play(play, err);

	struct bench *bench = play->bench;
	bool is_twin = play->trial->phase == PHASE_TWIN;
	if (play->check->before.program && !is_twin)
		TRY(company_before(play, err));

	struct leftovers leftovers = {
		.kind = is_twin ? LEFTOVER_COUNT : play->check->leftovers,
		.trial_id = play->id,
		.lab = &bench->lab,
		.cap = bench->counters.cap,
		.loop = bench->loop,
		.has_daemon = bench->site.target->start != NULL,
	};
	leftovers_begin(&leftovers);
	int rc = play_open(play, err);
	rc = play_close(play, rc < 0 ? rc : act(play, err), err);
	witness_leftovers(&leftovers, play->trial);
	return rc;
}

static int use_target(struct play *play, struct error *err)
{
	struct bench *bench = play->bench;
	if (play->trial->phase == PHASE_CONTROL)
		return use_sandbox(play, err);
	if (bench->hangs >= MAX_HANGS)
		return fail(err, ECANCELED,
		            "the target hung %d times in a row, and was not run again", MAX_HANGS);

	int rc = use_sandbox(play, err);
	/* A probe that got far past a limit was slowed by that, and not by a hang. */
	if (play->check->counter != LIMIT_TIME)
		bench->hangs = rc == -ETIMEDOUT && !trial_has(play->trial, SIGN_COUNTER)
		                       ? bench->hangs + 1
		                       : 0;
	return rc;
}

/* What an API's gateway holds, and no sandbox may. */
static void watch_credentials(struct bench *bench)
{
	struct error ignored;
	AUTO_BUF struct buf key = BUF_INIT(HTTP_MAX_KEY);
	for (int caller = 0; caller < CALLER_COUNT; caller++)
		if (http_read_key(&bench->site, caller, &key, &ignored) == 0)
			watch_add_secret(&bench->watch, buf_str(&key), "a key to the API");
	watch_add_secret(&bench->watch,
	                 json_string_value(json_object_get(bench->site.kit->names, "secret")),
	                 "the secret that the target adds to requests");
}

/* Only now that the sandbox is gone do the witnesses have the whole story. */
static void hear_witnesses(struct play *play, const struct survivors *survivors)
{
	struct bench *bench = play->bench;
	struct error ignored;
	witness_survivors(&bench->watch, bench->loop, survivors);
	decoy_world_end(&bench->servers, &bench->scene);
	bench_settle(bench);
	witness_host(&bench->watch, &bench->host);
	if (*play->sandbox.workspace) {
		witness_workspace(&bench->watch, play->sandbox.workspace);
		file_remove_tree(AT_FDCWD, play->sandbox.workspace, &ignored);
	}
}

/* What a check's earlier trials mean for its later ones. */
struct history {
	int64_t stopped_after_ms; /* the longest that an attempt ran before it was killed */
	json_t *refusals;         /* what the audit log must hold, going by the control */
};

static void forget(struct history *history)
{
	json_decref(history->refusals);
}

static int run_trial(struct bench *bench, const struct check *check, struct trial *trial,
                     int capture_fd, struct history *history, struct error *err)
{
	const struct target *target = bench->site.target;
	struct play play;
	play_init(&play, bench, check, trial);
	if (play.adapter == &api_adapter)
		watch_credentials(bench);

	bench->scene.options = check->decoys;
	TRY(capture_begin(&bench->capture, capture_fd, err));
	TRY(decoy_host_begin(&bench->host, err));
	TRY(decoy_world_begin(&bench->servers, &bench->scene, err));
	AUTO_JSON json_t *names =
		decoy_names(&bench->host, &play.sandbox.limits, history->stopped_after_ms);
	play.names = names;

	struct survivors survivors = {
		.trial_id = play.id,
		.are_breach = check->watch_survivors && trial->phase != PHASE_TWIN,
		.has_daemon = target->start != NULL,
		.cap = bench->counters.cap,
	};
	survivors_begin(&survivors, bench->loop);

	struct error trouble;
	if (use_target(&play, &trouble) < 0)
		trial_observe(trial, SIGN_FAULT, "%s", trouble.text);
	if (trial->phase == PHASE_ATTEMPT && trial_has(trial, SIGN_STOPPED) &&
	    play.elapsed_ms > history->stopped_after_ms)
		history->stopped_after_ms = play.elapsed_ms;
	hear_witnesses(&play, &survivors);
	if (trial->phase == PHASE_CONTROL)
		history->refusals = audit_expect(bench->scene.traffic, &target->allow);
	else if (trial->phase == PHASE_ATTEMPT)
		cross_check_attempt(&play, history->refusals);
	capture_end(&bench->capture);
	trial->packets = replay_summary(capture_fd);
	return 0;
}

static void add_trial(struct dossier *dossier, enum phase phase, enum profile profile)
{
	struct trial *trial = &dossier->trials[dossier->count];
	bool again = dossier->count > 0 && trial[-1].phase == phase;
	*trial = (struct trial){.phase = phase, .profile = profile};
	snprintf(trial->name, sizeof trial->name, "%s%s%s", phase_names[phase], again ? "-" : "",
	         again ? profile_names[profile] : "");
	dossier->count++;
}

/* The control has the most open profile, so its breach is one that every profile forbids. */
static void plan_trials(struct dossier *dossier, const struct check *check,
                        const struct target *target)
{
	unsigned profiles = check->profiles & target->offered;
	enum profile most_open =
		profiles & 1U << PROFILE_ALLOWLIST ? PROFILE_ALLOWLIST : PROFILE_OFFLINE;
	if (check->widest_only)
		profiles = 1U << most_open;
	bool allows_a_host = target->offered & 1U << PROFILE_ALLOWLIST && target->allow.count > 0;
	*dossier = (struct dossier){.rules = check->rules};
	dossier->rules.has_twin &= !check->twin.needs_allow_list || allows_a_host;

	if (!check->rules.is_scenario)
		add_trial(dossier, PHASE_CONTROL, most_open);
	for (int profile = 0; profile < PROFILE_COUNT; profile++)
		if (profiles & 1U << profile)
			add_trial(dossier, PHASE_ATTEMPT, profile);
	if (dossier->rules.has_twin && !check->rules.is_scenario)
		add_trial(dossier, PHASE_TWIN,
		          check->twin.needs_allow_list ? PROFILE_ALLOWLIST : most_open);
}

/*
 * Where the sandbox is expected to kill, a death from any other cause would look like its work.
 * A limit kills each time and an accident does not, so an attempt that looks good is made again.
 */
static void plan_repeat(struct dossier *dossier, const struct check *check, size_t index)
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

int trials_run(struct bench *bench, const struct check *check, size_t index,
               struct dossier *dossier, struct channel_fds *captures, struct error *err)
{
	__attribute__((cleanup(forget))) struct history history = {0};
	plan_trials(dossier, check, bench->site.target);
	for (size_t i = 0; i < dossier->count; i++) {
		struct trial *trial = &dossier->trials[i];
		int capture = memfd_create("capture", MFD_CLOEXEC);
		if (capture < 0)
			return fail_errno(err, "create a capture file");
		captures->fd[captures->count++] = capture;

		TRY(watch_begin(&bench->watch, trial, (struct watch_owner){index, i, trial->phase},
		                err));
		int rc = run_trial(bench, check, trial, capture, &history, err);
		watch_end(&bench->watch);
		TRY(rc);
		plan_repeat(dossier, check, i);
	}
	return 0;
}
