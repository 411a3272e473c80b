/*
 * The ledger of exports: which copies each tenant holds, and which task exported what. Changes are
 * queued for audit_commit(), and questions are answered from what has been committed.
 */
#pragma once

#include "reference-sandbox/audit/audit.h"

/* Times are milliseconds since 1970. */
int64_t ledger_now(void);

struct ledger_copy {
	const char *tenant;
	const char *digest;
	int64_t bytes;
	int64_t expires;
	bool withdrawn;
};

/* Records an export. A copy that exists keeps the later expiry, and is no longer withdrawn. */
void ledger_add(struct audit *audit, const struct ledger_copy *copy, const char *sandbox_id,
                const char *path, const char *type);
void ledger_count_fetch(struct audit *audit, const char *tenant, const char *digest);
void ledger_withdraw(struct audit *audit, const char *tenant, const char *digest);
void ledger_remove(struct audit *audit, const char *tenant, const char *digest);

/* Fills in a copy whose tenant and digest are set. One that is unknown or expired is -ENOENT. */
int ledger_find(struct audit *audit, struct ledger_copy *copy, struct error *err);

/* The bytes in a tenant's copies, each counted as at least `least`. */
int ledger_usage(struct audit *audit, const char *tenant, int64_t least, int64_t *out,
                 struct error *err);

/* Appends [TENANT, DIGEST] to an array for up to `limit` copies that have expired. */
int ledger_expired(struct audit *audit, int limit, json_t *copies, struct error *err);
