/* JSON-RPC 2.0 as the Model Context Protocol uses it, and that protocol's shapes. No I/O. */
#pragma once

#include "common/jsonin.h"

enum rpc_code {
	RPC_PARSE_ERROR = -32700,
	RPC_INVALID_REQUEST = -32600,
	RPC_UNKNOWN_METHOD = -32601,
	RPC_INVALID_PARAMS = -32602,
	RPC_INTERNAL_ERROR = -32603,
	RPC_UNSUPPORTED_REVISION = -32022,
};

struct rpc_message {
	json_t *root;           /* the caller releases it; the rest belongs to it */
	json_t *id;             /* NULL for a notification */
	const char *method;     /* NULL if there is nothing to do: a blank line, or a response */
	json_t *params;         /* an object, or NULL */
	json_t *progress_token; /* NULL unless it asks for progress */
	bool is_stateless;      /* it is of the 2026 revision, which has no handshake */
};

/* Reads one line. Returns NULL, or the error to answer with. */
json_t *rpc_parse(const char *line, size_t len, struct rpc_message *out);

/* Whole messages. `id` stays the caller's and may be NULL; `result` is released. */
json_t *rpc_result(json_t *id, bool is_stateless, json_t *result);
json_t *rpc_error(json_t *id, enum rpc_code code, const char *message);

/* `token` stays the caller's, and `text` is released. `count` must rise with each one. */
json_t *rpc_progress(json_t *token, int64_t count, json_t *text);

/* The answer to any request but "tools/call". `tools` is the list for "tools/list". */
json_t *rpc_answer(const struct rpc_message *request, json_t *tools);
