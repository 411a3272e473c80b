#include "reference-sandbox/exports/shelf.h"

#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "common/cleanup.h"
#include "common/jsonin.h"

#define LEAST_BYTES 65536      /* that a copy counts as, which also bounds how many there are */
#define SPARE_BYTES (32 << 20) /* of the disk, which exports leave to the audit log */
#define PURGE_INTERVAL_SEC 60
#define PURGE_BATCH 256
#define NAME_SIZE 256

struct shelf {
	struct audit *audit;
	int folder;
	struct event *timer;
};

static const char *name_of(const char *tenant, const char *digest, char out[NAME_SIZE])
{
	snprintf(out, NAME_SIZE, "%s@%s", digest, tenant);
	return out;
}

int shelf_usage(struct shelf *shelf, const char *tenant, int64_t *out, struct error *err)
{
	return ledger_usage(shelf->audit, tenant, LEAST_BYTES, out, err);
}

int64_t shelf_cost(struct shelf *shelf, const struct ledger_copy *copy)
{
	struct error unknown;
	struct ledger_copy held = *copy;
	return ledger_find(shelf->audit, &held, &unknown) == 0 ? 0 : MAX(copy->bytes, LEAST_BYTES);
}

static int check_quota(struct shelf *shelf, const struct ledger_copy *copy, int64_t quota,
                       struct error *err)
{
	int64_t used;
	TRY(shelf_usage(shelf, copy->tenant, &used, err));
	if (used + MAX(copy->bytes, LEAST_BYTES) > quota)
		return fail(err, EDQUOT, "the tenant's quota of exports is spent");
	return 0;
}

int shelf_put(struct shelf *shelf, struct ledger_copy *copy, const char *data, int64_t quota,
              struct error *err)
{
	char name[NAME_SIZE];
	struct statvfs disk;
	struct ledger_copy held = *copy;
	int rc = ledger_find(shelf->audit, &held, err);
	TRY(rc == -ENOENT ? check_quota(shelf, copy, quota, err) : rc);
	if (held.expires > copy->expires)
		copy->expires = held.expires;

	if (fstatvfs(shelf->folder, &disk) < 0)
		return fail_errno(err, "store an export: measure the disk");
	if (disk.f_blocks &&
	    (uint64_t)disk.f_bavail * disk.f_frsize < (uint64_t)copy->bytes + SPARE_BYTES)
		return fail(err, ENOSPC, "store an export: the disk is nearly full");
	rc = file_replace(shelf->folder, name_of(copy->tenant, copy->digest, name), 0600, data,
	                  copy->bytes, err);
	if (rc == 0 && fsync(shelf->folder) < 0)
		return fail_errno(err, "store an export");
	return rc < 0 ? fail_context(err, EIO, "store an export") : 0;
}

int shelf_read(struct shelf *shelf, const struct ledger_copy *copy, struct buf *out,
               struct error *err)
{
	char name[NAME_SIZE];
	char digest[DIGEST_SIZE];
	TRY(file_read(shelf->folder, name_of(copy->tenant, copy->digest, name), out, err));
	file_digest_bytes(buf_str(out), out->len, digest);
	if (strcmp(digest, copy->digest) != 0)
		return fail(err, EBADMSG, "the export %s has changed on the disk", name);
	return 0;
}

void shelf_discard(struct shelf *shelf, const char *tenant, const char *digest)
{
	char name[NAME_SIZE];
	unlinkat(shelf->folder, name_of(tenant, digest, name), 0);
}

static const char *part(json_t *copies, size_t index, size_t which)
{
	return json_string_value(json_array_get(json_array_get(copies, index), which));
}

/* Returns 1 if more may have expired. */
static int purge(struct shelf *shelf, struct error *err)
{
	AUTO_JSON json_t *copies = json_array();
	TRY(audit_commit(shelf->audit, err));
	TRY(ledger_expired(shelf->audit, PURGE_BATCH, copies, err));
	for (size_t i = 0; i < json_array_size(copies); i++)
		ledger_remove(shelf->audit, part(copies, i, 0), part(copies, i, 1));
	TRY(audit_commit(shelf->audit, err));
	for (size_t i = 0; i < json_array_size(copies); i++)
		shelf_discard(shelf, part(copies, i, 0), part(copies, i, 1));
	return json_array_size(copies) == PURGE_BATCH;
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
	struct shelf *shelf = context;
	struct error err;
	(void)fd, (void)what;
	int more = purge(shelf, &err);
	if (more < 0)
		error_print("refbox", &err);
	evtimer_add(shelf->timer, &(struct timeval){.tv_sec = more > 0 ? 0 : PURGE_INTERVAL_SEC});
}

static int sweep(struct shelf *shelf, struct error *err)
{
	AUTO_DIR DIR *listing = file_open_dir(shelf->folder, ".");
	if (!listing)
		return fail_errno(err, "list the exports");
	for (struct dirent *entry; (entry = file_next_entry(listing));) {
		char name[NAME_SIZE];
		char *tenant = name;
		snprintf(name, sizeof name, "%s", entry->d_name);
		struct ledger_copy copy = {.digest = strsep(&tenant, "@")};
		copy.tenant = tenant ? tenant : "";
		int rc = ledger_find(shelf->audit, &copy, err);
		if (rc == -ENOENT)
			unlinkat(shelf->folder, entry->d_name, 0);
		else if (rc < 0)
			return fail_context(err, rc, "exports/%s", entry->d_name);
	}
	return 0;
}

int shelf_open(struct event_base *base, struct audit *audit, const char *folder, struct shelf **out,
               struct error *err)
{
	if (mkdirat(AT_FDCWD, folder, 0700) < 0 && errno != EEXIST)
		return fail_errno(err, "create the folder for exports");
	AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_FREE struct shelf *shelf = fd < 0 ? NULL : malloc(sizeof *shelf);
	if (!shelf)
		return fail_errno(err, "open the folder for exports");
	*shelf = (struct shelf){.audit = audit, .folder = fd};
	TRY(sweep(shelf, err));
	shelf->timer = evtimer_new(base, on_timer, shelf);
	if (!shelf->timer)
		return fail(err, ENOMEM, "out of memory");
	evtimer_add(shelf->timer, &(struct timeval){0});
	take_fd(&fd);
	*out = TAKE_PTR(shelf);
	return 0;
}
