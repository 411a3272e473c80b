/* What changed from one run to another. */
#pragma once

#include "reports/stored.h"
#include "reports/terminal.h"

/* Returns the number of regressions: see docs/guides/read-a-report.md. */
size_t diff_print(const struct terminal *terminal, const struct stored *old,
                  const struct stored *new);
