/* The tools, a row for each, and the exec: reads a call of one as an action. No I/O. */
#pragma once

#include "reference-sandbox/governance/action.h"

/* The first TOOLS rows are the policy's six. The rest are the operations of
 * docs/refbox/sessions.md. */
#define TOOLBOX_ROWS (TOOLS + 13)

const char *toolbox_name(int row);

/* Each takes a zeroed action, to be freed after a failure too. Errors may quote the arguments. */
int action_read(int row, struct jnode arguments, struct action *out, struct error *err);
int action_read_exec(const struct jdoc *body, struct action *out, struct error *err);
