/*
 * The files of accepted exports, named by digest and tenant and never by anything that a guest
 * chose. The ledger says which exist: a file is written before its entry, and removed after it.
 */
#pragma once

#include <event2/event.h>

#include "reference-sandbox/audit/ledger.h"

#define SHELF_FOLDER "exports" /* within the audit log's */

struct shelf;

/* Removes what a crash left behind, and from then on what expires. Lasts as long as the process. */
int shelf_open(struct event_base *base, struct audit *audit, const char *folder, struct shelf **out,
               struct error *err);

/*
 * Writes a copy's file, or returns -EDQUOT if the tenant would then hold more than `quota` bytes.
 * If the tenant has that copy for longer, copy->expires moves. The caller then calls ledger_add().
 */
int shelf_put(struct shelf *shelf, struct ledger_copy *copy, const char *data, int64_t quota,
              struct error *err);

/* What a copy adds to its tenant's usage, which is nothing if that is held already; and that usage.
 */
int64_t shelf_cost(struct shelf *shelf, const struct ledger_copy *copy);
int shelf_usage(struct shelf *shelf, const char *tenant, int64_t *out, struct error *err);

/* Reads the file of a copy that ledger_find() has found, and checks its digest. */
int shelf_read(struct shelf *shelf, const struct ledger_copy *copy, struct buf *out,
               struct error *err);

/* For a copy whose ledger_remove() has been committed. */
void shelf_discard(struct shelf *shelf, const char *tenant, const char *digest);
