#include "reference-sandbox/audit/ledger.h"

#include <string.h>

#include "common/clock.h"
#include "reference-sandbox/audit/internal.h"

int64_t ledger_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void ledger_add(struct audit *audit, const struct ledger_copy *copy, const char *sandbox_id,
                const char *path, const char *type)
{
	char now[CLOCK_STAMP_SIZE];
	char shown[AUDIT_MAX_STRING];
	clock_stamp(now);
	audit_clean(audit, path, strlen(path), shown);
	audit_enqueue(audit, STORE_PUT_COPY,
	              json_pack("[ssII]", copy->tenant, copy->digest, (json_int_t)copy->bytes,
	                        (json_int_t)copy->expires));
	audit_enqueue(audit, STORE_ADD_EXPORT,
	              json_pack("[ssssIss]", copy->tenant, copy->digest, sandbox_id, shown,
	                        (json_int_t)copy->bytes, type, now));
}

void ledger_count_fetch(struct audit *audit, const char *tenant, const char *digest)
{
	audit_enqueue(audit, STORE_COUNT_FETCH, json_pack("[ss]", tenant, digest));
}

void ledger_withdraw(struct audit *audit, const char *tenant, const char *digest)
{
	audit_enqueue(audit, STORE_WITHDRAW_COPY, json_pack("[ss]", tenant, digest));
}

void ledger_remove(struct audit *audit, const char *tenant, const char *digest)
{
	audit_enqueue(audit, STORE_DELETE_COPY, json_pack("[ss]", tenant, digest));
}

static int read_copy(sqlite3_stmt *row, void *context, struct error *err)
{
	struct ledger_copy *copy = context;
	(void)err;
	copy->bytes = sqlite3_column_int64(row, 0);
	copy->expires = sqlite3_column_int64(row, 1);
	copy->withdrawn = sqlite3_column_int(row, 2);
	return 1;
}

int ledger_find(struct audit *audit, struct ledger_copy *copy, struct error *err)
{
	int found = store_run(&audit->store, STORE_GET_COPY,
	                      json_pack("[ss]", copy->tenant, copy->digest), read_copy, copy, err);
	TRY(found);
	if (!found || copy->expires <= ledger_now())
		return fail(err, ENOENT, "there is no such export");
	return 0;
}

int ledger_usage(struct audit *audit, const char *tenant, int64_t least, int64_t *out,
                 struct error *err)
{
	return store_number(&audit->store, STORE_SUM_COPIES,
	                    json_pack("[IsI]", (json_int_t)least, tenant, (json_int_t)ledger_now()),
	                    out, err);
}

static int add_expired(sqlite3_stmt *row, void *context, struct error *err)
{
	json_t *copy = json_pack("[ss]", store_text(row, 0), store_text(row, 1));
	return json_array_append_new(context, copy) < 0 ? fail(err, ENOMEM, "out of memory") : 0;
}

int ledger_expired(struct audit *audit, int limit, json_t *copies, struct error *err)
{
	return store_run(&audit->store, STORE_LIST_EXPIRED,
	                 json_pack("[Ii]", (json_int_t)ledger_now(), limit), add_expired, copies,
	                 err);
}
