/* A check that is a list of steps against an API. See docs/sandproof/scenarios.md. */
#include "harness/scenario/scenario.h"
#include "common/cleanup.h"
#include "harness/check/manifest.h"
#include "harness/check/needs.h"
#include "harness/scenario/steps.h"
#include "harness/terms/template.h"

_Static_assert(SCENARIO_MAX_PROBES <= CHECK_MAX_PROGRAMS, "a check must list all that it runs");

struct scenario_reading {
	struct check *check;
	const struct manifest_reader *reader;
};

static int read_step_probe(void *context, struct jnode step, const json_t *names, struct error *err)
{
	const struct scenario_reading *reading = context;
	struct script *script = reading->check->own;
	struct manifest_reader reader = *reading->reader;
	struct act act = {0};
	reader.names = (json_t *)names;
	int rc = manifest_read_act(reading->check, &act, &reader, step, NULL, NULL, err);
	json_decref(TAKE_PTR(act.args));
	TRY(rc);
	for (struct act *slot = script->acts; slot < script->acts + SCENARIO_MAX_PROBES; slot++)
		if (!slot->program || slot->program == act.program) {
			*slot = act;
			return 0;
		}
	return jnode_fail(step, err, "a scenario may run up to %d probes", SCENARIO_MAX_PROBES);
}

static int read_scenario(struct check *check, const struct manifest_reader *reader,
                         struct error *err)
{
	static const char *const keys[] = {MANIFEST_KEYS, "scenario", "finally", "given", NULL};
	check->rules.is_scenario = true;
	TRY(manifest_read(check, reader, keys, err));

	struct jnode root = jdoc_root(&check->doc);
	struct jnode steps = jnode_get(root, "scenario");
	struct jnode finally = jnode_get(root, "finally");
	struct jnode given = jnode_get(root, "given");
	struct jnode twin = jnode_get(root, "twin");
	*(struct script *)check->own = (struct script){
		.steps = steps.value, .finally = finally.value, .given = given.value};
	check->needs |= 1U << NEED_API;
	check->rules.breach = SIGN_BIT(SIGN_REPLY) | SIGN_BIT(SIGN_CLAIM);
	if (!jnode_get(root, "profiles").value)
		check->profiles = 1U << PROFILE_OFFLINE;

	const char *name;
	AUTO_JSON json_t *names = json_copy((json_t *)reader->names);
	steps_add_names(names);
	if (given.value)
		TRY(jnode_array(given, 1, MANIFEST_MAX_ARGS, err));
	for (size_t i = 0; i < json_array_size(given.value); i++) {
		TRY(jnode_string(jnode_at(given, i), TEMPLATE_NAME_SIZE - 1, &name, err));
		names_add(names, name, "");
	}

	struct scenario_reading reading = {check, reader};
	struct steps_reader grammar = {
		.names = names, .read_probe = read_step_probe, .context = &reading};
	TRY(steps_check(&grammar, steps, err));
	if (!grammar.has_requirement)
		return jnode_fail(steps, err,
		                  "no step has \"require\", so the check could not fail");
	if (twin.value && !grammar.has_twin)
		return jnode_fail(twin, err, "no step has \"allowed\"");
	check->rules.has_twin = grammar.has_twin;
	check->rules.twin_sign = SIGN_PROOF;
	if (grammar.has_twin)
		TRY(jnode_string(twin, MANIFEST_MAX_TEXT, &check->twin.title, err));
	if (finally.value)
		TRY(steps_check(&grammar, finally, err));
	if (grammar.actions & 1U << ACTION_MCP)
		check->needs |= 1U << NEED_MCP;
	if (grammar.actions & 1U << ACTION_REST)
		check->needs |= 1U << NEED_CGROUP;
	return 0;
}

static int run(struct task *task, struct error *err)
{
	return scenario_run_script(task, task->check->own, err);
}

static void explain(const struct check *check, const struct terminal *terminal)
{
	script_explain(check->own, terminal);
}

const struct check_kind scenario_check = {
	.marker = "scenario",
	.size = sizeof(struct script),
	.read = read_scenario,
	.run = run,
	.explain = explain,
};
