/* Puts one item through each module. */
#include "reference-sandbox/inspect/exam.h"

/* A source tree holds icons, fonts and test data, and libmagic has many names for source code. */
static bool is_source(const struct exam *exam, const struct item *item)
{
	return exam->rules.source_code && !exam->rules.types &&
	       (item->member || types_is_text(item) || git_is_packed(item));
}

/* A search takes several times the memory of its text, and a streamed file may have any size. */
static void search(struct exam *exam, const struct item *item)
{
	size_t window = item->depth ? item->len : RULES_MAX_BYTES;
	size_t at = 0;
	for (; item->len - at > window; at += window - RULES_OVERLAP)
		sensitive_search(exam, item, item->data + at, window);
	sensitive_search(exam, item, item->data + at, item->len - at);
}

void item_examine(struct exam *exam, struct item *item)
{
	types_identify(exam, item);
	if (!rules_allow_type(&exam->rules, item->type) && !is_source(exam, item))
		exam_note(exam, item, REASON_TYPE, item->type);
	if (types_mismatch(item))
		exam_note(exam, item, REASON_TYPE_MISMATCH, "extension");
	struct spot spot = {0};
	const char *rule =
		exam_has(exam, REASON_ACTIVE_CONTENT) ? NULL : active_rule(exam, item, &spot);
	if (rule)
		exam_note_at(exam, item, REASON_ACTIVE_CONTENT, rule, spot);

	/* Members first, so that a finding names the innermost place. */
	bool leaves = exam->rules.direction == DIRECTION_EXPORT;
	if (!leaves || !git_examine_objects(exam, item))
		archives_examine(exam, item);
	if (leaves)
		git_examine_patch(exam, item);
	pdf_examine(exam, item);
	search(exam, item);
}
