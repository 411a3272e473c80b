/*
 * The gate (docs/refbox/tools.md, docs/refbox/sessions.md): the one way from any face of the API
 * into a sandbox. It decides outside the sandbox, logs each decision before acting on it, and has
 * every file inspected that enters or leaves. A face only translates: it checks the credential,
 * turns its request into a call, and passes on what its peer (peer.h) is told.
 *
 * The caller of these has found the sandbox with audit_find(), and checked the credential.
 */
#pragma once

#include "reference-sandbox/governance/peer.h"

int gate_start(struct error *err);

/* An exec, and a call of one of the six tools. A sandbox takes one of these at a time. */
void gate_exec(struct tasks *tasks, const char *id, const struct jdoc *body, struct caller caller);
void gate_call(struct tasks *tasks, const char *id, const struct jdoc *body, struct caller caller);

void gate_report_tokens(struct tasks *tasks, const char *id, int64_t tokens, struct caller caller);

/*
 * Starts an operation beside any others. `call` is {"tool", "arguments"} and perhaps "approval_id",
 * for any entry of tools.json or operations.json. It is borrowed, and must not be changed
 * afterwards. Only run_code and run_command are still one at a time: prefer run_process.
 *
 * The work goes on if the peer leaves. Only with "background" may it outlast the task's
 * timeout_sec.
 */
void gate_operate(struct tasks *tasks, const char *id, json_t *call, struct peer *peer);

/*
 * Joins code that is running, or is among the last 16 background operations that have ended. The
 * peer gets `started`, the output that is kept, and then what the operation's other peers get.
 */
void gate_watch(struct tasks *tasks, const char *id, uint32_t number, struct peer *peer);

/* Each of these four does nothing for a peer that has had `ended` or has left. */

/* The next bytes of an upload, or with none its end. `ended` may come sooner, with a refusal. */
void gate_upload(struct peer *peer, const char *data, size_t len);

/* Back-pressure: while any peer has paused, the code soon blocks on its output. Its time runs on.
 */
void gate_pause(struct peer *peer, bool paused);

/* As gate_signal() with SIGKILL, for the peer's own operation. `ended` follows, perhaps at once. */
void gate_cancel(struct peer *peer);

/* The peer is told nothing more. An upload that has not all arrived is cancelled. */
void gate_leave(struct peer *peer);

/*
 * Signals every process of a run_process or a context, and answers at once. SIGKILL stops any
 * operation, and so does SIGINT a statement. No budget or breaker stands in the way of stopping
 * one.
 */
void gate_signal(struct tasks *tasks, const char *id, uint32_t number, int signal,
                 struct caller caller);

/*
 * Answer with an Operation of openapi.json, or with {"operations": [...]} of all that have not
 * ended or still have processes. Use the list to find an operation by its "pid" or its "tag". Both
 * answer before they return.
 */
void gate_describe(struct tasks *tasks, const char *id, uint32_t number, struct caller caller);
void gate_list(struct tasks *tasks, const char *id, struct caller caller);
