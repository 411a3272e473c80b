/*
 * The gate (docs/tools.md): the one way from a tool call or an exec into a sandbox. It decides
 * outside the sandbox, and logs each decision before acting on it.
 *
 * The caller of these has found the sandbox with audit_find(), and checked the credential.
 */
#pragma once

#include "reference-sandbox/tasks/tasks.h"

/* Puts every later task behind the gate. */
int gate_start(struct tasks *tasks, struct error *err);

void gate_call(struct tasks *tasks, const char *id, const struct jdoc *body, struct caller caller);
void gate_exec(struct tasks *tasks, const char *id, const struct jdoc *body, struct caller caller);
void gate_report_tokens(struct tasks *tasks, const char *id, int64_t tokens, struct caller caller);

/*
 * Ends the inspection of a call's files: `refusal` is NULL to let it run, or else the fields of a
 * policy_denied, which this releases. Does nothing more if the task has ended.
 */
void gate_inspected(struct tasks *tasks, const char *id, json_t *refusal);
