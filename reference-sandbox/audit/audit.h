/*
 * The audit log: a hash chain of events for each sandbox, and one for the daemon, which records the
 * head of every chain that has ended. Events queue in memory until audit_commit(). Acknowledge
 * nothing that they describe before it has succeeded; if it fails they stay queued.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "common/buf.h"
#include "common/error.h"
#include "common/file.h"

#define AUDIT_ID_SIZE 40
#define AUDIT_MAX_STRING 2048 /* longer ones are cut */

struct audit;

struct audit_chain {
	char id[AUDIT_ID_SIZE];
	char head[DIGEST_SIZE];
	int64_t events;
	int64_t bytes; /* appended through this handle */
};

/* What the log knows of a sandbox, running or not. */
struct audit_record {
	struct audit_chain chain;
	char tenant[128];
	char token_digest[DIGEST_SIZE];
};

/* Opens or creates the log in `folder`. Chains that a crash left open get a gap, and are sealed. */
int audit_open(const char *folder, struct audit **out, struct error *err);
void audit_close(struct audit *audit);

/* From now on, and for good, credentials with these marks (policy/marks.h) are left out. */
int audit_learn_marks(struct audit *audit, json_t *marks, struct error *err);

/* Writes any bytes as the log keeps them: without credentials, and as one printable line. */
const char *audit_clean(struct audit *audit, const char *text, size_t len,
                        char out[AUDIT_MAX_STRING]);

struct audit_chain *audit_daemon_chain(struct audit *audit);

/* Starts a sandbox's chain. The caller has set record->chain.id, the tenant and the digest. */
void audit_begin(struct audit *audit, struct audit_record *record);

/*
 * Appends an event made of `fields`, an object that this call releases, and of "type", "seq" and
 * "ts". Its strings may hold any bytes: they are stored as printable text, without credentials.
 */
void audit_append(struct audit *audit, struct audit_chain *chain, const char *type, json_t *fields);

/* Appends the event "end", and records the chain's head in the daemon's chain. */
void audit_seal(struct audit *audit, struct audit_chain *chain, json_t *fields);

/* How many changes wait for audit_commit(). */
size_t audit_pending(const struct audit *audit);

/* On a full disk, this spends the space that the log keeps in reserve. */
int audit_commit(struct audit *audit, struct error *err);

/* Fails unless there is room to record new work: the reserve is whole and the last commit held. */
int audit_check_room(struct audit *audit, struct error *err);

/* What is left on the log's disk. */
int64_t audit_free_bytes(const struct audit *audit);

/* A new file on that disk, which goes when it is closed; or -1. */
int audit_open_nameless(const struct audit *audit);

/* About how much of the disk a tenant's committed events take. */
int audit_share(struct audit *audit, const char *tenant, int64_t *bytes, struct error *err);

/* Appends {"tenant", "bytes"} to an array for each tenant that has events, the largest first. */
int audit_shares(struct audit *audit, json_t *shares, struct error *err);

/* Looks a sandbox up among committed events. One that is unknown is -ENOENT. */
int audit_find(struct audit *audit, const char *id, struct audit_record *out, struct error *err);

struct audit_page {
	int64_t after;    /* becomes the number of the last event on the page */
	size_t limit;     /* of events */
	size_t max_bytes; /* of `text`, unless the first event alone is larger */
	struct buf text;  /* JSON objects with commas between them */
};

/*
 * Appends to the page the committed events that follow number `after`, each with its "hash".
 * Returns 1 if more follow, 0 if not, or a negative errno.
 */
int audit_page(struct audit *audit, const char *id, struct audit_page *page, struct error *err);

/* *out is a new object: the committed event of that number, with its "hash". Or -ENOENT. */
int audit_event(struct audit *audit, const char *id, int64_t seq, json_t **out, struct error *err);

struct audit_pruning {
	time_t cutoff;
	const char *tenant; /* or NULL for all, and the daemon's own events too */
	const char *by;     /* the operator's name, or NULL */
	int64_t sandboxes;  /* becomes how many went in this step */
};

/*
 * Takes one short step in removing the sandboxes that ended before the cutoff, and commits. It
 * needs little of the disk. Returns 1 if more may remain.
 */
int audit_prune(struct audit *audit, struct audit_pruning *pruning, struct error *err);
