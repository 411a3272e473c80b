/* Observations to a verdict. Pure: no I/O, no clock, no state. */
#pragma once

#include "reports/model/results.h"

/* A pass needs every condition to be met in the dossier; whatever is absent counts against it. */
struct ruling judge_check(const struct dossier *dossier);

/* Whether one attempt or twin of the dossier has all that it must, and no breach, grant or doubt.
 */
bool judge_is_quiet(const struct dossier *dossier, const struct trial *trial);
