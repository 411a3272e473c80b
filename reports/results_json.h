/* The writer of results.json. docs/running.md describes the format. */
#pragma once

#include "reports/model/results.h"

/* NULL if memory runs out. */
json_t *results_to_json(const struct results *results);
