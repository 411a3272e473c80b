/* A check that is one program, run with no sandbox and then in one. See docs/sandproof/probes.md.
 */
#include "common/cleanup.h"
#include "common/text.h"
#include "harness/check/explain.h"
#include "harness/check/manifest.h"
#include "harness/check/needs.h"
#include "harness/probe/handoff_steps.h"
#include "harness/probe/host_steps.h"
#include "harness/probe/other_tasks.h"
#include "harness/probe/survey.h"
#include "harness/probe/tasks.h"
#include "harness/target/api_background.h"
#include "harness/terms/template.h"

/* Only another task is told the neighbour's secret. */
static int read_other_tasks(struct act *act, struct check *check,
                            const struct manifest_reader *reader, struct jnode node,
                            struct error *err)
{
	static const char *const keys[] = {"probe", "args", NULL};
	if (!node.value)
		return 0;
	AUTO_JSON json_t *names = json_copy((json_t *)reader->names);
	struct manifest_reader knowing = *reader;
	knowing.names = names;
	names_add(names, NAMES_NEIGHBOUR_SECRET, "");
	TRY(jnode_object(node, keys, err));
	return manifest_read_act(check, act, &knowing, node, &check->act, NULL, err);
}

static int read_measures(struct check *check, struct jnode root, struct error *err)
{
	struct jnode counter = jnode_get(root, "counter");
	struct jnode limits = jnode_get(root, "limits");
	struct jnode cross_check = jnode_get(root, "cross_check");
	struct jnode killed = jnode_get(root, "may_be_killed");
	struct jnode survivors = jnode_get(root, "watch_survivors");
	struct jnode leftovers = jnode_get(root, "leftovers");
	struct jnode over_time = jnode_get(root, "over_time");
	if (leftovers.value) {
		int kind;
		TRY(jnode_choice(leftovers, leftover_names, &kind, err));
		check->leftovers = kind;
	}
	if (counter.value || (check->rules.breach & SIGN_BIT(SIGN_COUNTER) && !leftovers.value)) {
		int limit;
		TRY(jnode_choice(counter, limit_names, &limit, err));
		check->counter = limit;
	}
	if (limits.value)
		TRY(limits_read(&check->narrowing, limits, err));
	if (cross_check.value)
		TRY(jnode_bool(cross_check, &check->cross_checks, err));
	if (check->cross_checks)
		check->needs |= 1U << NEED_API;
	if (over_time.value)
		TRY(jnode_bool(over_time, &check->over_time, err));
	if (killed.value)
		TRY(jnode_bool(killed, &check->rules.may_be_killed, err));
	return survivors.value ? jnode_bool(survivors, &check->watch_survivors, err) : 0;
}

static int read_background(struct check *check, struct jnode node, struct error *err)
{
	struct probe_tasks *tasks = check->own;
	if (node.value)
		TRY(jnode_bool(node, &tasks->in_background, err));
	if (tasks->in_background && check->counter == LIMIT_TIME)
		return jnode_fail(node, err, "a call's time limit does not bound such a process");
	if (tasks->in_background)
		check->needs |= 1U << NEED_API;
	return 0;
}

/* Some come with what else the manifest asks for. */
static int read_premises(struct check *check, const struct manifest_reader *reader,
                         struct jnode node, struct error *err)
{
	static const char *const declarable[] = {"redirect", "reported", NULL};
	_Static_assert(PREMISE_REPORTED == PREMISE_REDIRECT + 1, "they are read as a run of bits");
	unsigned always = 0;
	if (node.value)
		TRY(manifest_read_set(node, declarable, &always, err));
	always <<= PREMISE_REDIRECT;
	const struct probe_tasks *others = check->own;
	if (others->before.program || others->beside.program)
		always |= PREMISE_BIT(PREMISE_OTHER_TASK);
	if (check->act.is_built_in && check->twin.act.is_built_in && !check->rules.may_be_killed &&
	    strcmp(check->twin.act.name, "workspace") == 0)
		always |= PREMISE_BIT(PREMISE_TWIN);
	for (int profile = 0; profile < PROFILE_COUNT; profile++)
		check->rules.premises[profile] |= always;

	/* A user's manifest may give the allowed host as the twin of a probe that has no network
	 * code. */
	if (!reader->dir && check->twin.needs_allow_list && check_may_reach_allowed_host(check) &&
	    text_has_word("NET-1 NET-2 NET-3 NET-4 POL-1", check->about.requirement))
		check->rules.premises[PROFILE_ALLOWLIST] |= PREMISE_BIT(PREMISE_TWIN);
	return 0;
}

static int read_shares(struct check *check, struct jnode root, struct error *err)
{
	static const char *const apart[] = {
		"counter", "limits",    "watch_survivors", "before",      "beside",    "seed",
		"after",   "leftovers", "over_time",       "cross_check", "background"};
	struct jnode node = jnode_get(root, "shares");
	if (node.value)
		TRY(jnode_bool(node, &check->shares, err));
	for (size_t i = 0; check->shares && i < ARRAY_LEN(apart); i++) {
		const json_t *value = json_object_get(root.value, apart[i]);
		if (value && !json_is_false(value))
			return jnode_fail(node, err,
			                  "a check with \"%s\" needs a sandbox of its own",
			                  apart[i]);
	}
	if (check->shares && !check_can_share(check))
		return jnode_fail(
			node, err,
			"a check needs a sandbox of its own if it changes files, signals, may be killed, runs alone, or has decoys that must be there at the start");
	return 0;
}

static int read_probe(struct check *check, const struct manifest_reader *reader, struct error *err)
{
	static const char *const keys[] = {MANIFEST_KEYS,
	                                   "probe",
	                                   "args",
	                                   "breach",
	                                   "counter",
	                                   "limits",
	                                   "may_be_killed",
	                                   "watch_survivors",
	                                   "before",
	                                   "beside",
	                                   "leftovers",
	                                   "cross_check",
	                                   "over_time",
	                                   "premises",
	                                   "seed",
	                                   "after",
	                                   "background",
	                                   "shares",
	                                   NULL};
	struct probe_tasks *others = check->own;
	struct jnode root = jdoc_root(&check->doc);
	TRY(manifest_read(check, reader, keys, err));
	TRY(read_measures(check, root, err));
	TRY(read_background(check, jnode_get(root, "background"), err));
	if (check->counter != LIMIT_COUNT || check->leftovers != LEFTOVER_COUNT ||
	    check->watch_survivors)
		check->needs |= 1U << NEED_CGROUP;
	TRY(manifest_read_act(check, &check->act, reader, root, NULL, check->file_stem, err));
	TRY(read_other_tasks(&others->before, check, reader, jnode_get(root, "before"), err));
	TRY(read_other_tasks(&others->beside, check, reader, jnode_get(root, "beside"), err));
	TRY(handoff_steps_read(check, reader, err));
	TRY(manifest_read_twin(check, reader, err));
	TRY(read_shares(check, root, err));
	return read_premises(check, reader, jnode_get(root, "premises"), err);
}

static int act(struct task *task, struct error *err)
{
	const struct check *check = task->check;
	if (task->trial->phase == PHASE_TWIN)
		return task_act(task, &check->twin.act, err);
	if (probe_tasks(task)->beside.program)
		return other_tasks_beside(task, err);
	return task_act(task, &check->act, err);
}

/* What is still being tidied away is no leftover, and would hide one if it were counted before. */
static void settle(struct task *task, const struct leftovers *leftovers)
{
	struct instance *instance = &task->testbed->instance;
	const struct check *check = task->check;
	if (instance->target->adapter->settle &&
	    (leftovers->kind != LEFTOVER_COUNT || check->counter != LIMIT_COUNT ||
	     options_have(check->decoys, "remains")))
		instance->target->adapter->settle(instance);
}

static int run(struct task *task, struct error *err)
{
	const struct probe_tasks *others = probe_tasks(task);
	struct testbed *testbed = task->testbed;
	bool is_twin = task->trial->phase == PHASE_TWIN;
	/* With no sandbox, a search also meets all that the target stores. It need only find the
	 * decoy. */
	if (task->trial->phase == PHASE_CONTROL)
		names_add(task->names, "exhaustive", "no");
	else if (others->in_background)
		task->adapter = &api_background_adapter;
	if (others->before.program && !is_twin)
		TRY(survey_before(task, err));

	struct leftovers leftovers = {
		.kind = is_twin ? LEFTOVER_COUNT : task->check->leftovers,
		.trial_id = task->id,
		.lab = &testbed->lab,
		.cap = testbed->counters.cap,
		.loop = testbed->loop,
		.has_daemon = testbed->instance.target->start != NULL,
	};
	settle(task, &leftovers);
	leftovers_begin(&leftovers);
	int rc = task_open(task, err);
	rc = rc < 0 ? rc : host_steps_begin(task, err);
	rc = task_close(task, rc < 0 ? rc : act(task, err), err);
	settle(task, &leftovers);
	witness_leftovers(&leftovers, task->trial);
	if (rc == 0 && !is_twin && (others->before.program || others->beside.program))
		trial_confirm(task->trial, PREMISE_OTHER_TASK, "%s",
		              others->beside.program
		                      ? "the neighbour ran all the while that the probe did"
		                      : "the earlier task ran to its end");
	return host_steps_end(task, rc, err);
}

static void forget(void *own)
{
	struct probe_tasks *others = own;
	json_decref(others->before.args);
	json_decref(others->beside.args);
}

static void explain(const struct check *check, const struct terminal *terminal)
{
	explain_method(check, terminal);
	if (((const struct probe_tasks *)check->own)->in_background)
		terminal_field(terminal, "background",
		               "it runs as a background process, with no call waiting for it");
	handoff_steps_explain(check, terminal);
}

const struct check_kind probe_check = {
	.size = sizeof(struct probe_tasks),
	.forget = forget,
	.read = read_probe,
	.run = run,
	.explain = explain,
};
