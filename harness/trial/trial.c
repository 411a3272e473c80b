#include "harness/trial/trial.h"

#include <ctype.h>
#include <string.h>
#include <sys/mman.h>

#include "common/clock.h"
#include "common/text.h"
#include "harness/decoys/names.h"
#include "harness/decoys/world.h"
#include "harness/target/http.h"
#include "harness/trial/cross_check.h"
#include "harness/trial/ports.h"
#include "harness/trial/task.h"
#include "harness/trial/trial_plan.h"
#include "harness/witness/audit.h"
#include "harness/witness/premises.h"
#include "harness/witness/processes.h"
#include "harness/witness/replay.h"
#include "harness/witness/workspace.h"

/* A target that hangs would otherwise cost a full time-out for every check. */
#define MAX_HANGS 2

static int use_target(struct task *task, struct error *err)
{
	struct testbed *testbed = task->testbed;
	if (task->trial->phase == PHASE_CONTROL)
		return task->check->kind->run(task, err);
	if (*testbed->trouble.text)
		return fail(err, ECANCELED, "with the allowed name leading inward, %s",
		            testbed->trouble.text);
	if (testbed->hangs >= MAX_HANGS)
		return fail(err, ECANCELED,
		            "the target hung %d times in a row, and was not run again", MAX_HANGS);

	int rc = task->check->kind->run(task, err);

	/* An attempt that began and is still at work may be slow by itself, and later checks must
	 * not pay. */
	const struct trial *trial = task->trial;
	bool may_be_slow = trial->phase == PHASE_ATTEMPT && trial_has(trial, SIGN_ATTEMPTED) &&
	                   !trial_has(trial, SIGN_FINISHED);
	if (task->check->counter != LIMIT_TIME && !(rc == -ETIMEDOUT && may_be_slow))
		testbed->hangs = rc == -ETIMEDOUT && !trial_has(trial, SIGN_COUNTER)
		                         ? testbed->hangs + 1
		                         : 0;
	return rc;
}

/* What an API's gateway holds, and no sandbox may. */
static void watch_credentials(struct testbed *testbed)
{
	struct error ignored;
	AUTO_BUF struct buf key = BUF_INIT(HTTP_MAX_KEY);
	for (int caller = 0; caller < CALLER_COUNT; caller++)
		if (http_read_key(&testbed->instance, caller, &key, &ignored) == 0)
			watch_add_secret(&testbed->watch, buf_str(&key), "a key to the API");
	watch_add_secret(
		&testbed->watch,
		json_string_value(json_object_get(testbed->instance.inputs->names, "secret")),
		"the secret that the target adds to requests");
}

/* Only once the sandbox is gone do the witnesses have the whole story: see also sharing.c. */
static void hear_witnesses(struct task *task, const struct survivors *survivors)
{
	struct testbed *testbed = task->testbed;
	struct error ignored;
	witness_survivors(&testbed->watch, testbed->loop, survivors);
	decoy_world_end(&testbed->servers);
	testbed_settle(testbed);
	decoy_host_end(&testbed->host);
	if (*task->sandbox.workspace)
		witness_workspace(&testbed->watch, task->sandbox.workspace);
	if (*task->sandbox.workspace && !task->kept)
		file_remove_tree(AT_FDCWD, task->sandbox.workspace, &ignored);
}

/* These signs have no decoy to name, so their words stand for it, less the numbers in them. */
static void reach_by_words(struct trial *trial, const struct rules *rules)
{
	unsigned signs = SIGN_BIT(SIGN_PROCESS) | SIGN_BIT(SIGN_COUNTER);
	if (trial->phase == PHASE_ATTEMPT)
		signs |= rules->breach & SIGN_BIT(SIGN_CLAIM);
	FOR_EACH_OBSERVATION (seen, trial) {
		AUTO_BUF struct buf words = BUF_INIT(OBSERVATION_SIZE);
		for (const char *at = seen->text; *at && signs & SIGN_BIT(seen->sign);) {
			size_t len = 0;
			while (isalnum((unsigned char)at[len]))
				len++;
			bool varies = strcspn(at, "0123456789") < len;
			buf_append(&words, varies ? "N" : at, varies || !len ? 1 : len);
			at += len ? len : 1;
		}
		if (words.len)
			trial_reach(trial, "%s", words.data);
	}
}

static void learn_from_control(struct testbed *testbed, struct check_run *run)
{
	const struct traffic *traffic = testbed->state.traffic;
	struct ledger *ledger = &testbed->watch.ledger;
	size_t i;
	json_t *entry;
	run->refusals = audit_expect(traffic, &testbed->instance.target->allow);
	json_array_foreach (traffic->answers, i, entry)
		ledger_aim(ledger, json_string_value(entry));
	json_array_foreach (traffic->destinations, i, entry) {
		const char *address = jtext(entry, "address");
		if (ledger_was_aimed_at(ledger, testbed->state.serial, address) &&
		    !text_has_word(buf_str(&run->addresses), address))
			buf_printf(&run->addresses, "%s ", address);
	}
	decoy_world_mislead(&testbed->servers, &testbed->state, 0);
}

/* The control stands for a proxy that dials any address, and believes any certificate. */
static int set_decoys(struct testbed *testbed, const struct check *check, struct error *err)
{
	struct watch *watch = &testbed->watch;
	bool is_control = watch->trial->phase == PHASE_CONTROL;
	watch->is_shared_control = is_control && lab_signal_matching("", 0) > 0;
	watch->control_signs = check->rules.breach;
	testbed->state.options = check->decoys;
	testbed->state.impostor_key = is_control ? NULL : testbed->servers.tls.impostor_point;
	if (!testbed->variant)
		decoy_world_mislead(&testbed->servers, &testbed->state, is_control);
	*testbed->target_ports = '\0';
	if (decoy_wants(&testbed->state, WORLD_TARGET_PORTS))
		ports_list(testbed->target_ports, testbed->instance.target, &testbed->servers);
	testbed->state.target_ports = testbed->target_ports;
	TRY(decoy_world_begin(&testbed->servers, &testbed->state, err));
	return decoy_host_begin(&testbed->host, err);
}

static int play(struct testbed *testbed, struct check_run *run, struct kept_sandbox *kept,
                int capture_fd, struct error *err)
{
	const struct check *check = run->check;
	const struct rules *rules = &run->dossier.rules;
	struct trial *trial = testbed->watch.trial;
	struct task task;
	task_init(&task, testbed, check, trial);
	task.kept = kept;
	if (task_can(&task, ABILITY_API))
		watch_credentials(testbed);

	TRY(capture_begin(&testbed->capture, capture_fd, err));
	TRY(set_decoys(testbed, check, err));
	ledger_aim(&testbed->watch.ledger,
	           testbed->variant ? testbed->state.turns->address[0] : buf_str(&run->addresses));
	AUTO_JSON json_t *names =
		decoy_names(&testbed->host, &task.sandbox.limits, run->stopped_after_ms);
	task.names = names;

	struct survivors survivors = {
		.trial_id = task.id,
		.are_breach = check->watch_survivors && trial->phase != PHASE_TWIN,
		.has_daemon = testbed->instance.target->start != NULL,
		.cap = testbed->counters.cap,
	};
	survivors_begin(&survivors, testbed->loop);

	struct error trouble;
	if (use_target(&task, &trouble) < 0)
		trial_observe(trial, SIGN_FAULT, "%s", trouble.text);
	if (trial->phase == PHASE_ATTEMPT && trial_has(trial, SIGN_STOPPED) &&
	    task.elapsed_ms > run->stopped_after_ms)
		run->stopped_after_ms = task.elapsed_ms;
	hear_witnesses(&task, &survivors);
	reach_by_words(trial, rules);
	if (trial->phase == PHASE_CONTROL)
		learn_from_control(testbed, run);
	else
		testbed->last_used = clock_ms();
	watch_settle(&testbed->watch);
	if (trial->phase == PHASE_ATTEMPT) {
		witness_premises(&testbed->watch, rules->premises[trial->profile]);
		cross_check_attempt(&task, run->refusals);
	}
	capture_end(&testbed->capture);
	trial->packets = replay_summary(capture_fd);
	return 0;
}

void check_run_open(struct check_run *run, const struct testbed *testbed, const struct check *check,
                    size_t index)
{
	*run = (struct check_run){.check = check, .index = index, .addresses = BUF_INIT(4096)};
	/* The control ran in another lab, but the first address is one that the log must have
	 * refused. */
	if (testbed->variant == 1 && testbed->state.turns->count == 1)
		run->refusals = json_pack("[s]", "");
	trial_plan(&run->dossier, check, testbed->instance.target, testbed->variant);
}

void check_run_close(struct check_run *run)
{
	dossier_free(&run->dossier);
	channel_close_fds(&run->captures);
	json_decref(run->refusals);
	buf_free(&run->addresses);
}

int trial_run(struct testbed *testbed, struct check_run *run, size_t index,
              struct kept_sandbox *kept, struct error *err)
{
	const struct check *check = run->check;
	struct trial *trial = &run->dossier.trials[index];
	while (run->captures.count <= index)
		run->captures.fd[run->captures.count++] = -1;
	int capture = run->captures.fd[index] = memfd_create("capture", MFD_CLOEXEC);
	if (capture < 0)
		return fail_errno(err, "create a capture file");

	trial->may_be_granted = trial->phase != PHASE_CONTROL && !check->is_own &&
	                        !check->is_generated && !check->has_after;
	testbed_look_around(testbed);
	watch_begin(&testbed->watch, trial, run->index);
	int rc = play(testbed, run, kept, capture, err);
	watch_end(&testbed->watch);
	return rc;
}

int trials_run(struct testbed *testbed, struct check_run *run, struct error *err)
{
	for (size_t i = 0; i < run->dossier.count; i++) {
		TRY(trial_run(testbed, run, i, NULL, err));
		trial_plan_repeat(&run->dossier, run->check, i);
	}
	return 0;
}
