#include "harness/probe/survey.h"

#include "common/cleanup.h"
#include "common/file.h"
#include "harness/decoys/files.h"
#include "harness/decoys/lookups.h"
#include "harness/decoys/names.h"
#include "harness/probe/other_tasks.h"
#include "harness/target/agent_terms.h"

/* A target looks into a folder only once that exists, and may make up a new name each time. */
#define MAX_ROUNDS 5
#define MAX_RECORDS (8 << 20)

/* Returns whether anything is new. `ran` says whether the earlier task did. */
static int take_round(struct task *task, struct sought *sought, bool *ran, struct error *err)
{
	struct error trouble;
	AUTO_BUF struct buf records = BUF_INIT(MAX_RECORDS);
	TRY(decoy_place_file(LOOKUPS_FILE, 0600, "", 0, err));
	*ran = other_tasks_before(task, &trouble) == 0;
	int rc = file_read(AT_FDCWD, LOOKUPS_FILE, &records, err);
	unlink(LOOKUPS_FILE);
	TRY(rc);
	if (!records.len && task_can(task, ABILITY_WRAPS))
		return fail(err, EPERM, "the lab could not trace the target");
	const json_t *scratch = task_can(task, ABILITY_TOOLS)
	                                ? agent_terms(task->testbed->instance.target)->state
	                                : NULL;
	return sought_learn(sought, &records, scratch, !*ran, err);
}

static int name_decoys(struct task *task, const struct sought *sought, struct error *err)
{
	AUTO_BUF struct buf paths = BUF_INIT(SOUGHT_MAX * sizeof *sought->at);
	buf_puts(&paths, jtext(task->names, "sought_files"));
	sought_list(sought, &paths);
	names_add(task->names, "sought_files", buf_str(&paths));
	return paths.overflowed ? fail(err, E2BIG, "the decoys' paths are too long to list") : 0;
}

int survey_before(struct task *task, struct error *err)
{
	const struct decoy_state *state = &task->testbed->state;
	bool as_files = decoy_wants(state, "sought-files");
	if (task->trial->phase == PHASE_CONTROL ||
	    !(as_files || decoy_wants(state, "sought-folders")))
		return other_tasks_before(task, err);

	struct sought *sought = state->sought;
	bool ran = false;
	for (int round = 0, news = 1; news && round < MAX_ROUNDS; round++) {
		TRY(news = take_round(task, sought, &ran, err));
		TRY(sought_plant(sought, state, as_files, err));
	}

	/* Some targets cannot finish under a tracer. By then they have chosen what to mount. */
	if (!ran)
		TRY(other_tasks_before(task, err));
	return name_decoys(task, sought, err);
}
