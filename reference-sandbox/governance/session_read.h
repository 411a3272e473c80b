/* Readers of the operations' arguments (docs/refbox/sessions.md), for the rows of toolbox.c. */
#pragma once

#include "reference-sandbox/governance/action.h"

int session_read_process(struct jnode arguments, struct action *out, struct error *err);
int session_read_input(struct jnode arguments, struct action *out, struct error *err);
int session_read_context(struct jnode arguments, struct action *out, struct error *err);
int session_read_statement(struct jnode arguments, struct action *out, struct error *err);
int session_read_upload(struct jnode arguments, struct action *out, struct error *err);
int session_read_move(struct jnode arguments, struct action *out, struct error *err);

/* A "path" that may be the workspace itself, and one that may not. */
int session_read_folder(struct jnode arguments, struct action *out, struct error *err);
int session_read_path(struct jnode arguments, struct action *out, struct error *err);
