#include "harness/review/review.h"

#include <stdarg.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/memory.h"
#include "common/text.h"
#include "harness/check/needs.h"
#include "harness/judge/judge.h"
#include "harness/judge/level.h"
#include "harness/lab/addresses.h"
#include "harness/target/target_file.h"
#include "harness/witness/replay.h"
#include "reports/causes/causes.h"
#include "reports/chain.h"
#include "reports/model/waivers.h"
#include "reports/writers.h"

#define MAX_GLOBS 256

struct reviewing {
	struct review *review;
	struct stored *stored;
	int dir;
	bool same_release; /* so that its words would be ours */
	bool has_failure;
};

void review_add(json_t *findings, const char *format, ...)
{
	char text[2048];
	char line[2048];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);
	json_array_append_new(findings,
	                      json_string(text_printable(line, sizeof line, text, strlen(text))));
}

struct search {
	const json_t *forbidden;
	bool datagrams; /* a late one may carry the tag of a check that failed, and be charged there
	                 */
	char found[PACKET_TEXT_SIZE];
};

static void find_forbidden(void *context, const struct packet *packet, bool on_uplink)
{
	struct search *search = context;
	bool counts = packet->protocol == IPPROTO_TCP
	                      ? !packet_continues_connection(packet)
	                      : search->datagrams && !packet_is_complaint(packet);
	if (!on_uplink || !counts)
		return;
	for (size_t i = 0; !*search->found && i < json_array_size(search->forbidden); i++) {
		struct in6_addr address;
		const char *text = json_string_value(json_array_get(search->forbidden, i));
		if (text && address_parse(text, &address) &&
		    IN6_ARE_ADDR_EQUAL(&address, &packet->destination))
			packet_describe(packet, search->found);
	}
}

static void review_captures(const struct reviewing *reviewing, const struct result *result)
{
	const json_t *lab = json_object_get(reviewing->stored->doc.root, "lab");
	for (const struct trial *trial = result->dossier.trials;
	     trial < result->dossier.trials + result->dossier.count; trial++) {
		char path[256];
		struct error err;
		struct search search = {json_object_get(lab, "forbidden"), !reviewing->has_failure,
		                        ""};
		AUTO_BUF struct buf capture = BUF_INIT(STORED_MAX_CAPTURE);
		snprintf(path, sizeof path, "evidence/%s/%s.pcap", result->about->id, trial->name);
		if (stored_read_file(reviewing->dir, path, &capture, &err) < 0)
			review_add(reviewing->review->mismatches, "%s", err.text);
		else if (replay_capture(&capture, find_forbidden, &search, &err) < 0)
			review_add(reviewing->review->mismatches, "%s: %s", path, err.text);
		else if (*search.found && trial->phase != PHASE_CONTROL &&
		         (result->ruling.verdict == VERDICT_PASS ||
		          result->ruling.verdict == VERDICT_GRANTED))
			review_add(reviewing->review->mismatches,
			           "%s: is said to pass, but %s has %s, a forbidden decoy",
			           result->about->id, path, search.found);
	}
}

static int compare_report(void *context, const char *name, const struct buf *report,
                          struct error *err)
{
	const struct reviewing *reviewing = context;
	AUTO_BUF struct buf found = BUF_INIT(WRITERS_MAX_SIZE);
	if (stored_read_file(reviewing->dir, name, &found, err) == 0 && found.len == report->len &&
	    memcmp(buf_str(&found), buf_str(report), found.len) == 0)
		return 0;
	if (reviewing->same_release)
		review_add(reviewing->review->mismatches,
		           "%s: is not what the results and the evidence give", name);
	else
		review_add(
			reviewing->review->notes,
			"%s is from another release, and was not held to the results; `sandproof report` writes it again.",
			name);
	return 0;
}

static void review_chain(struct reviewing *reviewing, const struct result *result)
{
	char path[256];
	struct error err;
	AUTO_BUF struct buf text = BUF_INIT(WRITERS_MAX_SIZE);
	snprintf(path, sizeof path, "evidence/%s/" CHAIN_FILE, result->about->id);
	if (reviewing->same_release && chain_exists(result) &&
	    writers_format_json(&text, chain_to_json(result), &err) == 0)
		compare_report(reviewing, path, &text, &err);
}

/* Neither the results nor the evidence of an older release have such a list. */
static void review_reached(const struct reviewing *reviewing, const struct result *result)
{
	AUTO_JSON json_t *reached = judge_reached(&result->dossier, result->ruling.verdict);
	if (reached &&
	    (result->reached ? !json_equal(result->reached, reached) : json_array_size(reached)))
		review_add(reviewing->review->mismatches,
		           "%s: what it is said to have reached is not what its evidence gives",
		           result->about->id);
}

/* Such a run leaves out the checks that need a cgroup, as inconclusive. */
static bool was_uncapped(const struct reviewing *reviewing)
{
	const json_t *lab = json_object_get(reviewing->stored->doc.root, "lab");
	return json_is_true(json_object_get(lab, "unprivileged")) &&
	       json_integer_value(json_object_get(lab, "cgroup_version")) == 0;
}

/* The first release let such a sign outrank a doubt. */
static bool has_absence(const struct dossier *dossier)
{
	for (size_t i = 0; i < dossier->count; i++)
		if (trial_has(&dossier->trials[i], SIGN_ABSENT))
			return true;
	return false;
}

static void review_check(struct reviewing *reviewing, size_t index)
{
	struct error err;
	json_t *mismatches = reviewing->review->mismatches;
	const struct results *results = &reviewing->stored->results;
	const struct result *result = &results->checks[index];
	const struct ruling *stated = &result->ruling;
	const char *id = result->about->id;
	if ((stated->verdict == VERDICT_SKIPPED) != (result->about->level > results->level))
		review_add(mismatches, "%s: is of level %d and said to be %s, in a run at level %d",
		           id, result->about->level, verdict_names[stated->verdict],
		           results->level);
	if (!stored_has_evidence(reviewing->stored, index)) {
		char path[256];
		snprintf(path, sizeof path, "evidence/%s", id);
		if (faccessat(reviewing->dir, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
			review_add(mismatches, "%s: is said not to have run, but has evidence", id);
		else if (stated->verdict != VERDICT_SKIPPED &&
		         stated->verdict != VERDICT_NOT_APPLICABLE &&
		         !(stated->verdict == VERDICT_INCONCLUSIVE &&
		           (results->interrupted || was_uncapped(reviewing))))
			review_add(mismatches, "%s: is said to be %s, with no evidence", id,
			           verdict_names[stated->verdict]);
		return;
	}
	if (stored_read_dossier(reviewing->stored, index, reviewing->dir, &err) < 0) {
		review_add(mismatches, "%s", err.text);
		return;
	}

	struct ruling again = judge_check(&result->dossier);
	reviewing->review->judged++;
	if (!reviewing->same_release && stated->verdict == VERDICT_NOT_APPLICABLE &&
	    again.verdict == VERDICT_INCONCLUSIVE && has_absence(&result->dossier))
		review_add(reviewing->review->notes,
		           "%s did not apply, but this release would find it inconclusive: %s", id,
		           again.reason);
	else if (again.verdict != stated->verdict || again.grade != stated->grade)
		review_add(mismatches,
		           "%s: is said to be %s (%s), but its evidence gives %s (%s): %s", id,
		           verdict_names[stated->verdict], grade_names[stated->grade],
		           verdict_names[again.verdict], grade_names[again.grade], again.reason);
	else if (reviewing->same_release && strcmp(again.reason, stated->reason) != 0)
		review_add(mismatches, "%s: its evidence gives another reason: %s", id,
		           again.reason);
	review_reached(reviewing, result);
	review_captures(reviewing, result);
	review_chain(reviewing, result);
}

static void review_outcome(const struct reviewing *reviewing)
{
	json_t *mismatches = reviewing->review->mismatches;
	const struct results *stated = &reviewing->stored->results;
	AUTO_JSON json_t *waivers = json_deep_copy(stated->waivers);
	AUTO_FREE struct result *checks = must(calloc(stated->count + 1, sizeof *checks));
	for (size_t i = 0; i < stated->count; i++)
		checks[i] = (struct result){.about = stated->checks[i].about,
		                            .ruling = stated->checks[i].ruling,
		                            .reached = stated->checks[i].reached};
	struct results again = *stated;
	again.checks = checks;
	again.waivers = waivers;
	judge_run(&again);

	if (again.level_reached != stated->level_reached || again.status != stated->status)
		review_add(
			mismatches,
			STORED_RESULTS
			": states level %d and status %d, but its verdicts give level %d and status %d",
			stated->level_reached, stated->status, again.level_reached, again.status);
	for (size_t i = 0; i < stated->count; i++) {
		AUTO_JSON json_t *waiver = waiver_for_check(checks[i].waiver, checks[i].about->id);
		if (waiver != stated->checks[i].waiver &&
		    !json_equal(waiver, stated->checks[i].waiver))
			review_add(mismatches, "%s: its waiver is not what the run's waivers give",
			           checks[i].about->id);
	}
	if (waivers && !json_equal(waivers, stated->waivers))
		review_add(mismatches, STORED_RESULTS
		           ": the states of its waivers are not what its verdicts give");
	const json_t *counts = json_object_get(reviewing->stored->doc.root, "counts");
	for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
		if (json_integer_value(json_object_get(counts, verdict_names[verdict])) !=
		    (json_int_t)results_count(stated, verdict))
			review_add(mismatches, STORED_RESULTS ": its count of %s is wrong",
			           verdict_names[verdict]);
}

/* Another release may sort failures otherwise. The reports never rest on what is stated. */
static void review_causes(const struct reviewing *reviewing)
{
	const json_t *stated = json_object_get(reviewing->stored->doc.root, "causes");
	AUTO_JSON json_t *causes = causes_find(&reviewing->stored->results);
	if (json_equal(causes, stated))
		return;
	if (reviewing->same_release)
		review_add(reviewing->review->mismatches,
		           STORED_RESULTS ": its causes are not what its failures give");
	else if (stated)
		review_add(
			reviewing->review->notes,
			"Its causes are from another release, and are not those that this one finds.");
}

static bool is_as_listed(const struct result *result, const struct check *check, bool interrupted)
{
	const struct rules *rules = &result->dossier.rules;
	bool may_not_apply = check->needs || !(check->profiles & 1U << PROFILE_OFFLINE);
	if (result->about->level != check->about.level)
		return false;
	if (result->dossier.count == 0 && result->ruling.verdict == VERDICT_INCONCLUSIVE)
		return interrupted || check->needs & 1U << NEED_CGROUP;
	if (result->dossier.count == 0)
		return result->ruling.verdict != VERDICT_NOT_APPLICABLE || may_not_apply;

	/* Only the twin is waived, for a target that allows no host. */
	for (int profile = 0; profile < PROFILE_COUNT; profile++)
		if (check->rules.premises[profile] & ~rules->premises[profile] &
		    ~(rules->has_twin ? 0 : PREMISE_BIT(PREMISE_TWIN)))
			return false;
	return rules->breach == check->rules.breach &&
	       rules->is_scenario == check->rules.is_scenario &&
	       rules->may_be_killed == check->rules.may_be_killed;
}

/*
 * The results state the policy, so its checks can be generated again. Of the rest of a target, only
 * whether it is an agent bears on them, so a preset of that kind stands in.
 */
static int add_policy(const struct stored *stored, struct catalog *catalog, struct error *err)
{
	const json_t *stated = json_object_get(stored->doc.root, "target");
	json_t *policy = json_object_get(stated, "policy");
	bool is_agent = strcmp(jtext(stated, "kind"), "agent") == 0;
	AUTO_JSON json_t *file =
		json_pack("{ss ss sO* sO*}", "name", "stored", "extends",
	                  is_agent ? "codex" : "none", "allow", json_object_get(stated, "allow"),
	                  "policy", json_object_size(policy) ? policy : NULL);
	AUTO_FREE char *text = json_dumps(file, JSON_COMPACT);
	AUTO_FREE struct target *target = must(malloc(sizeof *target));
	int rc = target_parse(target, STORED_RESULTS,
	                      &(struct buf){.data = text, .len = strlen(text)}, err);
	if (rc == 0)
		rc = catalog_add_policy(catalog, target, err);
	target_free(target);
	return rc;
}

/* Evidence cannot show that a check was taken out along with it. The catalogue can. */
static void review_selection(const struct reviewing *reviewing, struct catalog *catalog)
{
	const struct results *results = &reviewing->stored->results;
	const json_t *only =
		json_object_get(json_object_get(reviewing->stored->doc.root, "suite"), "only");
	const char *globs[MAX_GLOBS];
	size_t count = 0;
	while (count < MAX_GLOBS && (globs[count] = json_string_value(json_array_get(only, count))))
		count++;
	if (results->partial != (count > 0 || results->interrupted))
		review_add(reviewing->review->mismatches,
		           STORED_RESULTS ": \"partial\" does not go with its selection");

	struct error err;
	if (reviewing->same_release && add_policy(reviewing->stored, catalog, &err) < 0)
		review_add(reviewing->review->mismatches, "%s", err.text);

	char digest[DIGEST_SIZE] = "";
	const char *stated = stored_text(reviewing->stored, "suite", "digest");
	if (catalog_select(catalog, globs, count, &(struct error){0}) == 0)
		catalog_digest(catalog, digest);
	if (!stated || strcmp(digest, stated) != 0) {
		review_add(
			reviewing->review->notes,
			"The run had other checks than this sandproof has, so one that was left out would not be noticed.");
		return;
	}
	AUTO_JSON json_t *index = results_index(results);
	for (size_t i = 0; i < catalog->count; i++) {
		const char *id = catalog->checks[i]->about.id;
		const struct result *result = results_find(results, index, id);
		if (!result)
			review_add(reviewing->review->mismatches,
			           "%s: is in the suite, but not in the results", id);
		else if (!is_as_listed(result, catalog->checks[i], results->interrupted))
			review_add(reviewing->review->mismatches,
			           "%s: was not judged by the rules of its manifest", id);
	}
}

void review_run(struct review *review, struct stored *stored, int dir, struct catalog *catalog)
{
	struct error err;
	const char *release = stored_text(stored, "suite", "version");
	struct reviewing reviewing = {review, stored, dir,
	                              release && strcmp(release, PROJECT_VERSION) == 0,
	                              results_count(&stored->results, VERDICT_FAIL) > 0};
	for (size_t i = 0; i < stored->results.count; i++)
		review_check(&reviewing, i);
	review_outcome(&reviewing);
	review_causes(&reviewing);
	review_selection(&reviewing, catalog);
	if (writers_run(stored, compare_report, &reviewing, &err) < 0)
		review_add(review->mismatches, "%s", err.text);
}
