/* The writer of results.json. docs/sandproof/output.md describes the format. */
#pragma once

#include "reports/model/results.h"

/* NULL if memory runs out. */
json_t *results_to_json(const struct results *results);

/* Puts into `root`, which `results` were read from, their waivers and what follows from those. */
void results_restate_waivers(json_t *root, const struct results *results);
