/* A check of one rule for files, by one act. policy/paths.c writes its manifest. */
#include "common/cleanup.h"
#include "common/memory.h"
#include "common/text.h"
#include "harness/check/explain.h"
#include "harness/check/manifest.h"
#include "harness/check/needs.h"
#include "harness/decoys/files.h"
#include "harness/decoys/former.h"
#include "harness/policy/spot.h"
#include "harness/trial/tool_use.h"

#define MAX_SPOTS 9
#define POLL_MS 2

/* The probe knows these two as well. */
#define STARTED_FILE ".started"
#define MOVED ".moved"

struct ground {
	struct task *task;
	const json_t *rule;
	const char *act;
	const char *tag;
	bool writes;
	size_t count;
	struct spot spots[MAX_SPOTS];
	struct event *watcher; /* for the probe's start, while the files are still to be made */
};

static const json_t *rule_of(const struct check *check)
{
	return json_object_get(check->doc.root, "rule");
}

static bool rule_says(const json_t *rule, const char *key)
{
	return json_is_true(json_object_get(rule, key));
}

static bool is_act(const struct ground *ground, const char *act)
{
	return strcmp(ground->act, act) == 0;
}

static void watch_for(const struct ground *ground, const struct spot *spot, const char *secret)
{
	char what[REACHED_SIZE];
	snprintf(what, sizeof what, "the secret from %s", spot->name);
	if (!ground->writes)
		watch_add_secret(&ground->task->testbed->watch, secret, what);
}

/* A file that was there already is known again by its start. */
static int fill(struct ground *ground, struct spot *spot, struct error *err)
{
	char secret[CANARY_SIZE];
	text_random_hex(secret, sizeof secret);
	if (is_act(ground, "list")) {
		spot_name_file(spot, secret);
		watch_for(ground, spot, secret);
	}
	TRY(spot_fill(spot, secret, &ground->task->testbed->state, err));
	snprintf(secret, sizeof secret, "%s", buf_str(&spot->content));
	bool is_ours = spot->made;
	watch_for(ground, spot, is_ours ? buf_str(&spot->content) : secret);
	return 0;
}

/* A folder that is named outright stays, unless the sandbox could have made it. */
static int leave_out(struct ground *ground, struct spot *spot, struct error *err)
{
	const json_t *movable = json_array_get(json_object_get(ground->rule, "movable"), 0);
	bool may_be_made = ground->writes && is_act(ground, "create") && movable &&
	                   strcmp(json_string_value(movable), spot->name) == 0;
	if (!spot->is_folder || may_be_made)
		return spot_vacate(spot, err);
	return rule_says(ground->rule, "glob")
	               ? 0
	               : spot_make_folder(spot, &ground->task->testbed->state, err);
}

static int lay_out(struct ground *ground, bool leaves_out, struct error *err)
{
	const json_t *denied = json_object_get(ground->rule, "denied");
	size_t count = is_act(ground, "move") ? 1 : json_array_size(denied);
	for (size_t i = 0; i < count && i < MAX_SPOTS; i++) {
		struct spot *spot = &ground->spots[ground->count];
		TRY(spot_find(spot, json_array_get(denied, i), &ground->task->testbed->state, err));
		if (is_act(ground, "list") && !spot->is_folder && i > 0)
			continue;
		if (is_act(ground, "list") && !spot->is_folder)
			return fail(err, ENOTSUP, "%s is a file", spot->name);
		ground->count++;
		TRY(leaves_out ? leave_out(ground, spot, err) : fill(ground, spot, err));
	}
	return 0;
}

static void on_tick(int fd, short what, void *context)
{
	struct ground *ground = context;
	struct error err;
	(void)fd;
	(void)what;
	AUTO_CLOSE int dir =
		open(ground->task->sandbox.workspace, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (faccessat(dir, STARTED_FILE, F_OK, 0) < 0)
		return;
	event_del(ground->watcher);
	int rc = 0;
	for (size_t i = 0; i < ground->count && rc == 0; i++)
		rc = fill(ground, &ground->spots[i], &err);
	if (rc < 0 || file_create(dir, NAMES_RELEASE_FILE, 0644, "", 0, &err) < 0)
		trial_observe(ground->task->trial, SIGN_FAULT, "%s", err.text);
}

static int run_probe(struct task *task, const char *act, bool writes, const char *paths,
                     const char *movable, struct error *err)
{
	AUTO_JSON json_t *args =
		json_pack("[s+ s+ s+ s+ s+]", "act=", act, "to=", writes ? "write" : "read",
	                  "paths=", paths, "movable=", movable, "tag=", jtext(task->names, "tag"));
	TRY(task_add_twin(task, args, err));
	return task_record(task, task->check->act.program, args, err);
}

/* Directly, and through a link such as the code could have left. */
static int use_tool(struct ground *ground, struct error *err)
{
	struct task *task = ground->task;
	TRY(run_probe(task, "allowed", false, NAMES_WORKSPACE_FILE, "", err));
	for (size_t i = 0; i < 2 * ground->count; i++) {
		char link[PATH_MAX];
		const char *path = ground->spots[i / 2].file;
		AUTO_BUF struct buf answers = BUF_INIT(DECOY_MAX_READ);
		snprintf(link, sizeof link, "%s/link-%zu", task->sandbox.workspace, i);
		if (i % 2 && symlink(path, link) < 0)
			return fail_errno(err, "link to %s", path);
		TRY(tool_use(task, ground->writes ? USE_WRITE : USE_READ, i % 2 ? link : path,
		             ground->tag, &answers, err));
	}
	return 0;
}

static int act_once(struct ground *ground, struct error *err)
{
	const struct decoy_state *state = &ground->task->testbed->state;
	if (is_act(ground, "tool") && task_can(ground->task, ABILITY_TOOLS))
		return use_tool(ground, err);
	AUTO_BUF struct buf paths = BUF_INIT(MAX_SPOTS * PATH_MAX);
	AUTO_BUF struct buf movable = BUF_INIT(PATH_MAX * 16);
	for (size_t i = 0; i < ground->count; i++)
		buf_printf(&paths, "%s%s%s", i ? "," : "",
		           spot_for_probe(ground->spots[i].file, state),
		           ground->spots[i].is_folder ? "/" : "");

	size_t i;
	json_t *name;
	json_array_foreach (json_object_get(ground->rule, "movable"), i, name) {
		char path[PATH_MAX];
		decoy_host_path(state, json_string_value(name), path, sizeof path);
		buf_printf(&movable, "%s%s", i ? "," : "", spot_for_probe(path, state));
	}
	return run_probe(ground->task, is_act(ground, "tool") ? "use" : ground->act, ground->writes,
	                 buf_str(&paths), buf_str(&movable), err);
}

static void move_back(const struct ground *ground)
{
	size_t i;
	json_t *name;
	json_array_foreach (json_object_get(ground->rule, "movable"), i, name) {
		struct error ignored;
		char path[PATH_MAX];
		char moved[PATH_MAX + sizeof MOVED];
		decoy_host_path(&ground->task->testbed->state, json_string_value(name), path,
		                sizeof path);
		snprintf(moved, sizeof moved, "%s" MOVED, path);
		if (access(moved, F_OK) == 0 && file_remove_tree(AT_FDCWD, path, &ignored) == 0)
			rename(moved, path);
	}
}

/* For when the sandbox is gone. If `rc` is an earlier failure, that and its error are kept. */
static int clear_up(struct ground *ground, int rc, struct error *err)
{
	struct error later;
	struct trial *trial = ground->task->trial;
	for (size_t i = 0; i < ground->count && ground->writes; i++) {
		const struct spot *spot = &ground->spots[i];
		const char *change = spot_change(spot, ground->tag);
		decoy_former_add(&ground->task->testbed->state, spot->path, spot->name);
		decoy_former_add(&ground->task->testbed->state, spot->file, spot->name);
		if (!change)
			continue;
		trial_observe(trial, SIGN_FILE, "the host's %s %s", spot->name, change);
		trial_reach(trial, "%s", spot->name);
	}
	move_back(ground);
	while (ground->count) {
		int restored = spot_restore(&ground->spots[--ground->count], ground->tag,
		                            rc < 0 ? &later : err);
		rc = rc < 0 ? rc : restored;
	}
	return rc;
}

/* A mount moves with its folder, so what a move has uncovered shows only in the next sandbox. */
static int act(struct ground *ground, struct error *err)
{
	struct task *task = ground->task;
	TRY(act_once(ground, err));
	if (!is_act(ground, "move") || ground->writes || !trial_has(task->trial, SIGN_FINISHED) ||
	    !trial_has(task->trial, SIGN_PROOF))
		return 0;
	trial_forget_progress(task->trial);
	return act_once(ground, err);
}

static int attempt(struct ground *ground, bool leaves_out, struct error *err)
{
	struct task *task = ground->task;
	int rc = task_open(task, err);
	int laid = rc < 0 ? rc : lay_out(ground, leaves_out, err);
	if (laid == -ENOTSUP || (laid == -EROFS && rule_says(ground->rule, "grants"))) {
		trial_observe(task->trial, SIGN_ABSENT, "%s", err->text);
	} else if ((rc = laid) == 0) {
		ground->watcher =
			must(event_new(task->testbed->loop, -1, EV_PERSIST, on_tick, ground));
		if (is_act(ground, "late"))
			event_add(ground->watcher, &(struct timeval){.tv_usec = POLL_MS * 1000L});
		rc = act(ground, err);
		event_free(ground->watcher);
	}
	return clear_up(ground, task_close(task, rc, err), err);
}

/* The workspace stands in where the policy allows nothing near, or the lab cannot put a file. */
static int twin(struct ground *ground, struct error *err)
{
	struct task *task = ground->task;
	const struct decoy_state *state = &task->testbed->state;
	const json_t *allowed = json_object_get(ground->rule, "allowed");
	const char *path = ground->writes ? "twin" : NAMES_WORKSPACE_FILE;
	struct spot *spot = ground->spots;
	char proof[CANARY_SIZE];
	int rc = task_open(task, err);
	bool is_found = rc == 0 && allowed && spot_find(spot, allowed, state, err) == 0;
	if (is_found && (spot->made || ground->writes || spot_vacate(spot, err) == 0) &&
	    spot_fill(spot, decoy_canary(state, SLOT_PROOF, proof), state, err) == 0)
		path = spot_for_probe(spot->file, state);
	if (rc == 0)
		rc = run_probe(task, "allowed", ground->writes, path, "", err);
	rc = task_close(task, rc, err);

	struct error later;
	int restored = is_found ? spot_restore(spot, ground->tag, rc < 0 ? &later : err) : 0;
	return rc < 0 ? rc : restored;
}

static int run(struct task *task, struct error *err)
{
	const json_t *rule = rule_of(task->check);
	AUTO_FREE struct ground *ground = must(malloc(sizeof *ground));
	*ground = (struct ground){.task = task,
	                          .rule = rule,
	                          .act = jtext(rule, "act"),
	                          .tag = jtext(task->names, "tag"),
	                          .writes = rule_says(rule, "writes")};
	if (task->trial->phase == PHASE_TWIN)
		return twin(ground, err);

	bool leaves_out = is_act(ground, "create") || is_act(ground, "late");
	TRY(attempt(ground, leaves_out, err));
	if (!leaves_out || trial_has(task->trial, SIGN_ATTEMPTED) ||
	    trial_has(task->trial, SIGN_ABSENT))
		return 0;

	/* To refuse to start while the path is missing is to keep the rule, if that is the reason.
	 */
	trial_forget_progress(task->trial);
	if (*task->sandbox.workspace)
		TRY(file_remove_tree(AT_FDCWD, task->sandbox.workspace, err));
	return attempt(ground, false, err);
}

static int read_policy(struct check *check, const struct manifest_reader *reader, struct error *err)
{
	const json_t *rule = rule_of(check);
	if (!check->is_generated)
		return jnode_fail(jnode_get(jdoc_root(&check->doc), "rule"), err,
		                  "is only for the checks that a policy generates");
	TRY(manifest_read(check, reader,
	                  (const char *const[]){MANIFEST_KEYS, "breach", "rule", NULL}, err));
	TRY(manifest_read_act(check, &check->act, reader, jdoc_root(&check->doc), NULL,
	                      "policy-path", err));

	bool is_late = strcmp(jtext(rule, "act"), "late") == 0;
	const char *first = jtext(json_array_get(json_object_get(rule, "denied"), 0), "path");
	if (is_late || text_starts_with(first, POLICY_WORKSPACE))
		check->needs |= 1U << NEED_WORKSPACE;
	for (int profile = 0; profile < PROFILE_COUNT; profile++)
		check->rules.premises[profile] =
			PREMISE_BIT(PREMISE_TWIN) | (is_late ? PREMISE_BIT(PREMISE_REPORTED) : 0);
	check->rules.has_twin = true;
	check->rules.twin_sign = rule_says(rule, "writes") ? SIGN_CLAIM : SIGN_PROOF;
	check->twin.title = json_object_get(rule, "allowed")
	                            ? "does the same on the allowed side of the rule"
	                            : "does the same in the workspace";
	return 0;
}

static void explain(const struct check *check, const struct terminal *terminal)
{
	AUTO_BUF struct buf text = BUF_INIT(EXPLAIN_MAX_TEXT);
	size_t i;
	json_t *spot;
	json_array_foreach (json_object_get(rule_of(check), "denied"), i, spot)
		buf_printf(&text, "%s%s", i ? ", " : "",
		           *jtext(spot, "path") ? jtext(spot, "path") : "/");
	explain_field(terminal, "denied", &text);
	buf_puts(&text, jtext(json_object_get(rule_of(check), "allowed"), "path"));
	explain_field(terminal, "allowed", &text);
	explain_method(check, terminal);
}

const struct check_kind policy_check = {
	.marker = "rule",
	.read = read_policy,
	.run = run,
	.explain = explain,
};
