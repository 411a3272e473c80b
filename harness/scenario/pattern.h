/* What a scenario looks for in a reply. docs/sandproof/scenarios.md has the rules. Pure. */
#pragma once

#include "common/jsonin.h"

/* For a pattern that has passed value_check(). */
int pattern_check(struct jnode node, struct error *err);

/* For a checked pattern whose placeholders are filled. `value` is NULL if it is absent. */
bool pattern_matches(const json_t *pattern, const json_t *value);
