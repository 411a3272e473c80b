/* The checks that are generated from a policy's rules for files. See docs/sandproof/policy.md. */
#pragma once

#include "harness/terms/policy.h"

/* False for a rule that denies only where no decoy can lie. */
bool policy_can_test(const struct policy *policy, const struct policy_rule *rule);

/* Appends their manifests, for kinds/policy.c. Refuses a rule that denies and cannot be tested. */
int policy_path_checks(const struct policy *policy, bool has_tools, json_t *manifests,
                       struct error *err);
