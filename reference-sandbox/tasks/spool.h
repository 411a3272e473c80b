/*
 * A file on its way into or out of a sandbox. It waits on the audit log's disk, with no name, so
 * that the bytes which are inspected are those that are passed on, and take none of this process's
 * memory. A tenant's spools together get no more than is still free there.
 */
#pragma once

#include <sodium.h>
#include <sys/queue.h>

#include "reference-sandbox/audit/audit.h"
#include "reference-sandbox/policy/policy.h"

struct spool {
	uint64_t len;

	/* Private to tasks/. */
	int file; /* the bytes start at JOB_AHEAD */
	struct audit *audit;
	char tenant[POLICY_NAME_SIZE];
	crypto_hash_sha256_state hash;
	LIST_ENTRY(spool) link;
};

/* NULL if it cannot be made. */
struct spool *spool_new(struct audit *audit, const char *tenant);

/* Returns 0, -ENOSPC or another negative errno. */
int spool_add(struct spool *spool, const void *data, size_t len);

/* Reads exactly those bytes. Returns 0 or -EIO. */
int spool_read(const struct spool *spool, uint64_t offset, void *out, size_t len);

/* Of all that has been added, as file_digest_bytes() gives it. */
const char *spool_digest(const struct spool *spool, char out[DIGEST_SIZE]);

/* Does nothing with NULL. */
void spool_free(struct spool *spool);
