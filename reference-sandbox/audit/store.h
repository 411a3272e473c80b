/* The audit log's SQLite file, and the statements that are run on it (queries.sql). */
#pragma once

#include <jansson.h>
#include <sqlite3.h>
#include <stdbool.h>

#include "common/error.h"
#include "common/file.h"

#define STORE_FOLDER "audit" /* within the state folder */
#define STORE_DAEMON_CHAIN "daemon"

enum store_query {
	STORE_ADD_CHAIN,
	STORE_ADD_EVENT,
	STORE_DELETE_EVENTS,
	STORE_GET_CHAIN,
	STORE_GET_HEAD,
	STORE_LIST_EVENTS,
	STORE_LIST_UNSEALED,
	STORE_LIST_CHAINS,
	STORE_ADD_HOLD,
	STORE_DELETE_HOLD,
	STORE_LIST_HOLDS,
	STORE_PUT_COPY,
	STORE_GET_COPY,
	STORE_WITHDRAW_COPY,
	STORE_DELETE_COPY,
	STORE_LIST_EXPIRED,
	STORE_SUM_COPIES,
	STORE_ADD_EXPORT,
	STORE_COUNT_FETCH,
	STORE_LIST_TASKS_ON,
	STORE_COUNT_TASKS_ON,
	STORE_LIST_EXPORTS_ON,
	STORE_COUNT_HELD_ON,
	STORE_WITHDRAW_ON,

	/* These need format 3. */
	STORE_SEAL_CHAIN,
	STORE_PAGE_EVENTS,
	STORE_GET_SHARE,
	STORE_LIST_SHARES,
	STORE_LIST_ENDED,
	STORE_REMOVE_CHAIN,
	STORE_COUNT_REMOVED,
	STORE_SWEEP_EVENTS,
	STORE_SWEEP_CHAINS,
	STORE_QUERIES,
};

struct store {
	sqlite3 *db;
	sqlite3_stmt *queries[STORE_QUERIES];
};

/*
 * Opens audit.db in `folder`. If `writable`, creates it or brings it to the newest format; if not,
 * only the queries of format 2 may be run. Close it after a failure too.
 */
int store_open(struct store *store, const char *folder, bool writable, struct error *err);
void store_close(struct store *store);

/*
 * Runs a query with `args`, a JSON array of strings and integers that this call releases, and
 * gives each row to `visit`. That returns 0 for more, a positive number to stop or a negative
 * errno. Returns the last of those; a full disk is -ENOSPC. `visit` may run other queries.
 */
typedef int store_visitor(sqlite3_stmt *row, void *context, struct error *err);
int store_run(struct store *store, enum store_query query, json_t *args, store_visitor *visit,
              void *context, struct error *err);

/* As store_run(), for a query whose result is one number. */
int store_number(struct store *store, enum store_query query, json_t *args, int64_t *out,
                 struct error *err);

/* Runs SQL that has no parameters and no result, such as COMMIT. */
int store_exec(struct store *store, const char *sql, struct error *err);

/* A column as a string; never NULL. */
const char *store_text(sqlite3_stmt *row, int column);

/* An event's hash. `previous` is the hash before it or, for a chain's first event, the chain's id.
 */
int store_hash(const char *previous, const char *body, char out[DIGEST_SIZE], struct error *err);
