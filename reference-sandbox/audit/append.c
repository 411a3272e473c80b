/* Writing the log. history.c reads it, and prune.c forgets. */
#include <string.h>
#include <sys/statvfs.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/jsonin.h"
#include "common/text.h"
#include "reference-sandbox/audit/internal.h"
#include "reference-sandbox/audit/redact.h"

/* Space held back so that work already under way can be recorded when the disk fills. */
#define RESERVE_FILE "reserve"
#define RESERVE_BYTES (8 << 20)
#define MIN_FREE_BYTES (4 << 20)

void audit_enqueue(struct audit *audit, enum store_query query, json_t *args)
{
	if (json_array_append_new(audit->queue, json_pack("[io]", query, args)) < 0)
		audit->broken = true;
}

int audit_learn_marks(struct audit *audit, json_t *marks, struct error *err)
{
	int rc = marks_add(&audit->marks, marks);
	return rc < 0 ? fail(err, -rc, "the audit log: the marks of credentials cannot be read")
	              : 0;
}

const char *audit_clean(struct audit *audit, const char *text, size_t len,
                        char out[AUDIT_MAX_STRING])
{
	AUTO_BUF struct buf redacted = BUF_INIT(4 * REDACT_MAX_KEPT);
	redact(&audit->marks, text, len, &redacted);
	audit->broken |= redacted.overflowed;
	return text_printable(out, AUDIT_MAX_STRING, buf_str(&redacted), redacted.len);
}

/* A copy with every string cleaned, which also leaves JSON one way to write it. Keys are refbox's.
 */
static json_t *cleaned(struct audit *audit, json_t *value)
{
	char text[AUDIT_MAX_STRING];
	if (json_is_string(value))
		return json_string(audit_clean(audit, json_string_value(value),
		                               json_string_length(value), text));
	size_t index;
	const char *key;
	json_t *member;
	int rc = 0;
	AUTO_JSON json_t *copy = json_copy(value);
	json_array_foreach (value, index, member)
		rc |= json_array_set_new(copy, index, cleaned(audit, member));
	json_object_foreach (value, key, member)
		rc |= json_object_set_new(copy, key, cleaned(audit, member));
	return rc < 0 ? NULL : TAKE_PTR(copy);
}

void audit_append(struct audit *audit, struct audit_chain *chain, const char *type, json_t *fields)
{
	char now[CLOCK_STAMP_SIZE];
	char hash[DIGEST_SIZE];
	struct error ignored;
	clock_stamp(now);
	AUTO_JSON json_t *given = fields;
	AUTO_JSON json_t *event = cleaned(audit, given);
	AUTO_JSON json_t *frame = json_pack("{ss sI ss}", "type", type, "seq",
	                                    (json_int_t)chain->events + 1, "ts", now);
	AUTO_FREE char *body = NULL;
	json_object_del(event, "hash");
	if (json_object_update(event, frame) == 0)
		body = json_dumps(event, JSON_COMPACT | JSON_SORT_KEYS);
	if (!body ||
	    store_hash(chain->events ? chain->head : chain->id, body, hash, &ignored) < 0) {
		audit->broken = true;
		return;
	}
	memcpy(chain->head, hash, sizeof hash);
	chain->events++;
	chain->bytes += (int64_t)strlen(body);
	audit_enqueue(audit, STORE_ADD_EVENT,
	              json_pack("[sIss]", chain->id, (json_int_t)chain->events, body, hash));
}

void audit_begin(struct audit *audit, struct audit_record *record)
{
	audit_enqueue(audit, STORE_ADD_CHAIN,
	              json_pack("[sss]", record->chain.id, record->tenant, record->token_digest));
}

void audit_seal(struct audit *audit, struct audit_chain *chain, json_t *fields)
{
	audit_append(audit, chain, "end", fields);
	audit_enqueue(audit, STORE_SEAL_CHAIN, json_pack("[s]", chain->id));
	audit_append(audit, &audit->daemon, "seal",
	             json_pack("{ss ss sI}", "sandbox_id", chain->id, "head", chain->head, "events",
	                       (json_int_t)chain->events));
}

struct audit_chain *audit_daemon_chain(struct audit *audit)
{
	return &audit->daemon;
}

size_t audit_pending(const struct audit *audit)
{
	return json_array_size(audit->queue);
}

static int write_queue(struct audit *audit, struct error *err)
{
	int rc = store_exec(&audit->store, "BEGIN IMMEDIATE", err);
	for (size_t i = 0; rc == 0 && i < audit_pending(audit); i++) {
		json_t *change = json_array_get(audit->queue, i);
		rc = store_run(&audit->store, json_integer_value(json_array_get(change, 0)),
		               json_incref(json_array_get(change, 1)), NULL, NULL, err);
	}
	if (rc == 0)
		rc = store_exec(&audit->store, "COMMIT", err);
	if (rc == 0)
		return json_array_clear(audit->queue);
	struct error ignored; /* SQLite may have rolled back by itself */
	store_exec(&audit->store, "ROLLBACK", &ignored);
	return rc;
}

int audit_commit(struct audit *audit, struct error *err)
{
	if (audit->broken)
		return fail(err, ENOMEM, "the audit log: an event was lost for want of memory");
	int rc = audit_pending(audit) ? write_queue(audit, err) : 0;
	if (rc < 0 && unlinkat(audit->folder, RESERVE_FILE, 0) == 0) {
		audit->has_reserve = false;
		rc = write_queue(audit, err);
	}
	audit->stuck = rc < 0;
	return rc;
}

int64_t audit_free_bytes(const struct audit *audit)
{
	struct statvfs disk;
	if (fstatvfs(audit->folder, &disk) < 0)
		return 0;
	return disk.f_blocks ? (int64_t)(disk.f_bavail * disk.f_frsize) : INT64_MAX;
}

/* Not O_TMPFILE, which some file systems lack. A crash leaves at most this one name, and empty. */
int audit_open_nameless(const struct audit *audit)
{
	int file = openat(audit->folder, "spool", O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (file >= 0 && unlinkat(audit->folder, "spool", 0) < 0)
		close_fd(&file);
	return file;
}

int audit_check_room(struct audit *audit, struct error *err)
{
	if (audit->stuck || audit->broken)
		TRY(audit_commit(audit, err));
	if (audit_free_bytes(audit) < MIN_FREE_BYTES + (audit->has_reserve ? 0 : RESERVE_BYTES))
		return fail(err, ENOSPC, "the audit log: the disk is nearly full");
	if (audit->has_reserve)
		return 0;

	AUTO_CLOSE int reserve =
		openat(audit->folder, RESERVE_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (reserve < 0 || (errno = posix_fallocate(reserve, 0, RESERVE_BYTES)))
		return fail_errno(err, "the audit log: reserve space");
	audit->has_reserve = true;
	return 0;
}

static int seal_after_crash(sqlite3_stmt *row, void *context, struct error *err)
{
	struct audit *audit = context;
	struct audit_chain chain;
	TRY(audit_load_chain(audit, store_text(row, 0), &chain, err));
	audit_append(audit, &chain, "gap", json_pack("{ss}", "source", "daemon"));
	audit_seal(audit, &chain, json_pack("{ss}", "reason", "crash"));
	return 0;
}

static int load(struct audit *audit, const char *folder, struct error *err)
{
	audit->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (audit->folder < 0)
		return fail_errno(err, "open %s", folder);
	TRY(redact_prepare(err));
	TRY(store_open(&audit->store, folder, true, err));
	TRY(audit_load_chain(audit, STORE_DAEMON_CHAIN, &audit->daemon, err));
	TRY(store_run(&audit->store, STORE_LIST_UNSEALED, NULL, seal_after_crash, audit, err));
	return audit_commit(audit, err);
}

int audit_open(const char *folder, struct audit **out, struct error *err)
{
	struct audit *audit = calloc(1, sizeof *audit);
	if (!audit)
		return fail_errno(err, "open the audit log");
	audit->queue = json_array();
	int rc = load(audit, folder, err);
	if (rc < 0)
		audit_close(audit);
	else
		*out = audit;
	return rc;
}

void audit_close(struct audit *audit)
{
	if (!audit)
		return;
	store_close(&audit->store);
	marks_free(&audit->marks);
	json_decref(audit->queue);
	close_fd(&audit->folder);
	free(audit);
}
