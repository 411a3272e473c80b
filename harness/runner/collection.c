#include "harness/runner/collection.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/memory.h"
#include "harness/judge/judge.h"

struct awaited {
	size_t count;
	size_t missing;
	struct dossier *parts; /* by variant; NULL unless some have come and others have not */
};

static const struct about unowned = {
	.id = "lab.unowned",
	.family = "lab",
	.title = "Nothing gets through outside the checks' own attempts",
	.requirement = "ISO-2",
	.severity = "high",
	.remedy =
		"Find what the target does on the host between its tasks and when it is stopped. Running fewer checks shows which one sets it off.",
	.level = 1,
};

void collection_open(struct collection *collection)
{
	collection->awaited =
		must(calloc(collection->results->count + 2, sizeof *collection->awaited));
	collection->charges = json_array();
}

static void release(struct awaited *awaited)
{
	for (size_t i = 0; awaited->parts && i < awaited->count; i++)
		dossier_free(&awaited->parts[i]);
	free(TAKE_PTR(awaited->parts));
}

void collection_close(struct collection *collection)
{
	for (size_t i = 0; collection->awaited && i < collection->results->count; i++)
		release(&collection->awaited[i]);
	free(collection->awaited);
	json_decref(collection->charges);
}

void collection_expect(struct collection *collection, size_t check, size_t variants)
{
	collection->awaited[check] = (struct awaited){variants + 1, variants + 1, NULL};
	collection->total++;
}

/* Phase by phase, so that the twin comes last whichever lab was the first to finish. */
static int join_parts(struct dossier *dossier, struct awaited *awaited, struct error *err)
{
	dossier->rules = awaited->parts[0].rules;
	for (enum phase phase = PHASE_CONTROL; phase <= PHASE_TWIN; phase++)
		for (struct dossier *part = awaited->parts; part < awaited->parts + awaited->count;
		     part++)
			for (struct trial *trial = part->trials; trial < part->trials + part->count;
			     trial++) {
				if (trial->phase != phase)
					continue;
				if (dossier->count == DOSSIER_MAX_TRIALS)
					return fail(err, EPROTO,
					            "a lab's report has too many trials");
				dossier->trials[dossier->count++] = *trial;
				*trial = (struct trial){0};
			}
	release(awaited);
	return 0;
}

static int keep_charges(struct collection *collection, const struct jdoc *report, struct error *err)
{
	if (json_array_extend(collection->charges, json_object_get(report->root, "charges")) < 0)
		return fail(err, EPROTO, "a lab's report lacks its charges");
	return 0;
}

int collection_take_trials(struct collection *collection, size_t check, size_t variant,
                           const struct jdoc *report, const struct channel_fds *captures,
                           struct error *err)
{
	struct result *result = &collection->results->checks[check];
	struct awaited *awaited = &collection->awaited[check];
	if (!awaited->parts)
		awaited->parts = must(calloc(awaited->count, sizeof *awaited->parts));
	struct dossier *part = &awaited->parts[variant];
	TRY(dossier_from_json(part, jdoc_root(report), err));
	TRY(keep_charges(collection, report, err));
	if (captures->count != part->count)
		return fail(err, EPROTO, "a lab's report lacks a capture");
	for (size_t i = 0; i < captures->count; i++)
		TRY(folder_add_capture(collection->folder, result->about->id, part->trials[i].name,
		                       captures->fd[i], err));
	if (--awaited->missing > 0)
		return 0;

	TRY(join_parts(&result->dossier, awaited, err));
	result->ruling = judge_check(&result->dossier);
	terminal_progress(collection->terminal, result, ++collection->done, collection->total);
	return 0;
}

/* Its capture is that of the first lab that had something to show. */
static int add_unowned(struct collection *collection, const struct trial *seen, int capture,
                       struct error *err)
{
	struct results *results = collection->results;
	if (results->checks[results->count - 1].about != &unowned) {
		TRY(folder_add_capture(collection->folder, unowned.id, "attempt", capture, err));
		results->checks[results->count++] = (struct result){
			.about = &unowned,
			.dossier = {.rules = {.breach = SIGN_BIT(SIGN_COUNTER) - 1,
		                              .is_scenario = true},
		                    .count = 1,
		                    .trials = {{.name = "attempt", .phase = PHASE_ATTEMPT}}},
		};
	}
	struct result *result = &results->checks[results->count - 1];
	trial_merge(result->dossier.trials, seen);
	result->ruling = judge_check(&result->dossier);
	return 0;
}

int collection_take_sweep(struct collection *collection, const struct jdoc *report,
                          const struct channel_fds *captures, struct error *err)
{
	AUTO_TRIAL struct trial seen = {0};
	TRY(trial_from_json(&seen, jnode_get(jdoc_root(report), "unowned"), err));
	TRY(keep_charges(collection, report, err));
	if (captures->count != 1)
		return fail(err, EPROTO, "a lab's report lacks a capture");
	if (seen.signs)
		TRY(add_unowned(collection, &seen, captures->fd[0], err));
	if (!seen.signs && !json_is_true(json_object_get(report->root, "leaked")))
		return 0;

	char name[32];
	snprintf(name, sizeof name, "lab-%zu", ++collection->sweeps);
	return folder_add_capture(collection->folder, "sweep", name, captures->fd[0], err);
}

static int lay_charge(struct collection *collection, struct jnode charge, struct error *err)
{
	int64_t check;
	AUTO_TRIAL struct trial late = {0};
	TRY(jnode_int(jnode_get(charge, "check"), 0, (int64_t)collection->results->count - 1,
	              &check, err));
	TRY(trial_from_json(&late, jnode_get(charge, "trial"), err));
	if (collection->awaited[check].missing)
		return 0;

	struct result *result = &collection->results->checks[check];
	struct dossier *dossier = &result->dossier;
	size_t at = 0;
	while (at < dossier->count && strcmp(dossier->trials[at].name, late.name) != 0)
		at++;
	if (at == dossier->count)
		return fail(err, EPROTO, "a lab's report charges a trial that did not run");

	enum verdict before = result->ruling.verdict;
	trial_merge(&dossier->trials[at], &late);
	result->ruling = judge_check(dossier);
	if (result->ruling.verdict != before)
		terminal_progress(collection->terminal, result, collection->done,
		                  collection->total);
	return 0;
}

int collection_conclude(struct collection *collection, struct error *err)
{
	const struct jdoc charges = {.name = "a lab's report", .root = collection->charges};
	for (size_t i = 0; i < json_array_size(charges.root); i++)
		TRY(lay_charge(collection, jnode_at(jdoc_root(&charges), i), err));
	for (size_t i = 0; i < collection->results->count; i++)
		if (collection->awaited[i].missing)
			collection->results->checks[i].ruling = (struct ruling){
				.reason = "the run was interrupted before it had finished"};
	return 0;
}
