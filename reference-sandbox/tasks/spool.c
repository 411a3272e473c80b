#include "reference-sandbox/tasks/spool.h"

#include <string.h>

#include "common/cleanup.h"
#include "reference-sandbox/inspect/job.h"

#define SPARE_BYTES (32 << 20) /* of the disk, which spools leave to the audit log */
#define LOOK_EVERY (1 << 20)

static LIST_HEAD(, spool) spools;

struct spool *spool_new(struct audit *audit, const char *tenant)
{
	AUTO_CLOSE int file = audit_open_nameless(audit);
	struct spool *spool =
		file < 0 || ftruncate(file, JOB_AHEAD) < 0 ? NULL : malloc(sizeof *spool);
	if (!spool)
		return NULL;
	*spool = (struct spool){.file = take_fd(&file), .audit = audit};
	snprintf(spool->tenant, sizeof spool->tenant, "%s", tenant);
	crypto_hash_sha256_init(&spool->hash);
	LIST_INSERT_HEAD(&spools, spool, link);
	return spool;
}

static bool has_room(const struct spool *spool)
{
	int64_t held = 0;
	const struct spool *each;
	LIST_FOREACH (each, &spools, link)
		held += strcmp(each->tenant, spool->tenant) == 0 ? (int64_t)each->len : 0;
	return held < audit_free_bytes(spool->audit) - SPARE_BYTES;
}

int spool_add(struct spool *spool, const void *data, size_t len)
{
	if (spool->len / LOOK_EVERY != (spool->len + len) / LOOK_EVERY && !has_room(spool))
		return -ENOSPC;
	ssize_t written = pwrite(spool->file, data, len, (off_t)(JOB_AHEAD + spool->len));
	if (written != (ssize_t)len)
		return written < 0 ? -errno : -ENOSPC;
	crypto_hash_sha256_update(&spool->hash, data, len);
	spool->len += len;
	return 0;
}

int spool_read(const struct spool *spool, uint64_t offset, void *out, size_t len)
{
	return pread(spool->file, out, len, (off_t)(JOB_AHEAD + offset)) == (ssize_t)len ? 0 : -EIO;
}

const char *spool_digest(const struct spool *spool, char out[DIGEST_SIZE])
{
	unsigned char hash[crypto_hash_sha256_BYTES];
	crypto_hash_sha256_state so_far = spool->hash;
	crypto_hash_sha256_final(&so_far, hash);
	sodium_bin2hex(stpcpy(out, "sha256:"), 2 * sizeof hash + 1, hash, sizeof hash);
	return out;
}

void spool_free(struct spool *spool)
{
	if (!spool)
		return;
	LIST_REMOVE(spool, link);
	close(spool->file);
	free(spool);
}
