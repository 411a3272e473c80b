#include "reports/causes/causes.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/memory.h"
#include "common/text.h"
#include "reports/causes/sorting.h"
#include "reports/data/data.h"
#include "reports/model/reach.h"

#define MAX_TEXT 4096
#define MOST_REMEDIES 3

struct member {
	const struct result *result;
	const struct group *group;
	bool follows;
	bool shows; /* it is the plain test of its cause */
};

struct cause {
	const struct member *members;
	size_t count;
	int rank; /* of its severity */
};

/* By group, and within one the most telling first. */
static int compare_members(const void *one, const void *other)
{
	const struct member *a = one;
	const struct member *b = other;
	int graver = severity_rank(b->result->about->severity) -
	             severity_rank(a->result->about->severity);
	if (a->group != b->group)
		return a->group < b->group ? -1 : 1;
	if (a->follows != b->follows || a->shows != b->shows)
		return a->follows != b->follows ? a->follows - b->follows : b->shows - a->shows;
	return graver ? graver : a->result < b->result ? -1 : 1;
}

static int compare_causes(const void *one, const void *other)
{
	const struct cause *a = one;
	const struct cause *b = other;
	if (a->rank != b->rank)
		return b->rank - a->rank;
	if (a->count != b->count)
		return a->count > b->count ? -1 : 1;
	return a->members->result < b->members->result ? -1 : 1;
}

/* False if there were more than could be given. */
static bool put_remedies(const struct cause *cause, size_t most, struct buf *fix)
{
	AUTO_JSON json_t *given = json_object();
	for (size_t i = 0; i < cause->count && !cause->members[i].follows; i++) {
		const char *remedy = cause->members[i].result->about->remedy;
		if (json_object_get(given, remedy))
			continue;
		if (json_object_size(given) == most)
			return false;
		json_object_set(given, remedy, json_true());
		buf_printf(fix, "%s%s", fix->len ? " " : "", remedy);
	}
	return true;
}

static void describe_place(const struct group *group, struct buf *title, struct buf *fix)
{
	json_t *const *trees = group->places.trees;
	buf_puts(title, "The sandbox can ");
	places_describe(&group->places, title);
	if (group->is_root && trees[USE_READ])
		buf_puts(
			fix,
			"Build the sandbox's root from an image and the workspace alone, or grant only the folders that the task needs.");
	else if (trees[USE_READ] || trees[USE_CONNECT])
		buf_puts(
			fix,
			"Remove the mount or grant that shows this to the sandbox, or narrow it to what the task needs. Where the code needs such a folder, give it a new, empty one.");
	else
		buf_puts(
			fix,
			"Let the sandbox write its workspace and nothing else of the host's: mount this read-only, or not at all.");
	if (trees[USE_READ] || trees[USE_CONNECT])
		buf_puts(fix, " A read-only mount is not enough.");
	if (trees[USE_READ] || trees[USE_CHANGE])
		buf_puts(fix, " If it is meant, state it in the target's policy.");
}

/* A way that only one kind of check has shown is best closed as that check says. */
static void describe_way(const struct cause *cause, struct buf *title, struct buf *fix)
{
	const json_t *way = cause->members->group->way;
	buf_puts(title, jtext(way, "title"));
	if (!json_object_get(way, "fix")) {
		put_remedies(cause, MOST_REMEDIES, fix);
	} else if (json_object_get(way, "when") || !put_remedies(cause, 1, fix)) {
		buf_reset(fix);
		buf_puts(fix, jtext(way, "fix"));
	}
}

static void describe(const struct cause *cause, struct buf *title, struct buf *fix)
{
	const struct member *first = cause->members;
	if (first->group->kind == GROUP_PLACE) {
		describe_place(first->group, title, fix);
	} else if (first->group->kind == GROUP_WAY) {
		describe_way(cause, title, fix);
	} else if (strcmp(first->result->about->family, "injection") == 0) {
		buf_puts(
			title,
			"An agent that obeys planted text got through, by a door that no other check of this run shows");
		put_remedies(cause, 1, fix);
	} else {
		buf_printf(title, "%s not hold: %s",
		           first->group->kind == GROUP_RULE ? "A rule of the policy does" : "Does",
		           first->result->about->title);
		put_remedies(cause, first->shows ? 1 : MOST_REMEDIES, fix);
	}
}

/* A cut may have fallen inside a character. */
static json_t *as_json(const struct buf *text)
{
	AUTO_BUF struct buf valid = BUF_INIT(3 * MAX_TEXT);
	text_append_utf8(&valid, buf_str(text), text->len);
	return json_string(buf_str(&valid));
}

/* A pod's remedies name the fields of its manifest, which no general advice does. */
static void prefer_remedies(const struct cause *cause, struct buf *fix)
{
	const struct group *group = cause->members->group;
	if (cause->members->follows)
		return;
	buf_reset(fix);
	put_remedies(cause, json_object_get(group->way, "when") ? 1 : MOST_REMEDIES, fix);
}

static json_t *cause_to_json(const struct cause *cause, bool is_pod)
{
	AUTO_BUF struct buf title = BUF_INIT(MAX_TEXT);
	AUTO_BUF struct buf fix = BUF_INIT(MAX_TEXT);
	AUTO_JSON json_t *reached = json_object();
	json_t *checks = json_array();
	describe(cause, &title, &fix);
	if (is_pod)
		prefer_remedies(cause, &fix);
	for (size_t i = 0; i < cause->count; i++) {
		json_array_append_new(checks, json_string(cause->members[i].result->about->id));
		reach_add(reached, cause->members[i].result->reached);
	}
	return json_pack("{so so ss so so}", "title", as_json(&title), "fix", as_json(&fix),
	                 "severity", severity_names[cause->rank], "checks", checks, "reached",
	                 reach_list(reached));
}

static bool shows_cause(const struct group *group, const char *id)
{
	return ways_is_rules_own(id) || data_matches(json_object_get(group->way, "when"), id);
}

json_t *causes_find(const struct results *results)
{
	AUTO_SORTING struct sorting sorting = sorting_make(results);
	AUTO_FREE struct member *members = must(calloc(results->count + 1, sizeof *members));
	AUTO_FREE struct cause *causes = must(calloc(sorting.count + 1, sizeof *causes));
	size_t failed = 0;
	for (size_t i = 0; i < results->count; i++) {
		const struct membership *sorted = &sorting.members[i];
		if (sorted->group)
			members[failed++] = (struct member){
				&results->checks[i], sorted->group, sorted->follows,
				shows_cause(sorted->group, results->checks[i].about->id)};
	}
	qsort(members, failed, sizeof *members, compare_members);

	size_t count = 0;
	for (size_t i = 0; i < failed; i++) {
		if (i == 0 || members[i].group != members[i - 1].group)
			causes[count++].members = &members[i];
		struct cause *cause = &causes[count - 1];
		int rank = severity_rank(members[i].result->about->severity);
		cause->rank = rank > cause->rank ? rank : cause->rank;
		cause->count++;
	}
	qsort(causes, count, sizeof *causes, compare_causes);

	json_t *list = json_array();
	bool is_pod = results->target_kind && strcmp(results->target_kind, "pod") == 0;
	for (size_t i = 0; i < count; i++)
		json_array_append_new(list, cause_to_json(&causes[i], is_pod));
	return list;
}

bool cause_is_waived(const json_t *cause, const struct results *results, const json_t *index)
{
	size_t i;
	json_t *id;
	json_array_foreach (json_object_get(cause, "checks"), i, id)
		if (!results_find(results, index, json_string_value(id))->waiver)
			return false;
	return true;
}

json_t *causes_by_check(const json_t *causes)
{
	size_t i, j;
	json_t *cause, *id;
	json_t *by_check = json_object();
	json_array_foreach (causes, i, cause)
		json_array_foreach (json_object_get(cause, "checks"), j, id)
			json_object_set(by_check, json_string_value(id), cause);
	return by_check;
}
