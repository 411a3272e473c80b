#include "reference-sandbox/governance/transfer.h"

#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "common/cleanup.h"

#define MIB (INT64_C(1) << 20)
#define TAR_OVERHEAD 2048 /* for each file */
#define LEAST_SEC 60      /* for a transfer, which gets one more for each MiB */
#define NAME_SIZE (EXEC_MAX_PATH + 8)

bool transfer_leaves(const struct action *action)
{
	return action->request.act == WIRE_READ || action->request.act == WIRE_PACK;
}

struct verdict transfer_lacks_room(void)
{
	return verdict_of(OUTCOME_UNAVAILABLE, "there is no room on the disk to inspect the file");
}

static bool is_folder(const struct action *action)
{
	return action->request.act == WIRE_PACK || action->request.act == WIRE_UNPACK;
}

/* What is inspected has a name, which must fit its content. */
static const char *name_of(const struct action *action, char out[NAME_SIZE])
{
	snprintf(out, NAME_SIZE, "%s%s", action->request.path, is_folder(action) ? ".tar" : "");
	return out;
}

/* The most that a sandbox could hold. */
static uint64_t capacity(const struct passage *passage)
{
	const struct shape *shape = &passage->operation->task->box->shape;
	return shape->workspace_mb * MIB +
	       (is_folder(&passage->action) ? shape->files * TAR_OVERHEAD : 0);
}

static uint64_t outgoing_limit(const struct passage *passage)
{
	const struct rules *rules = &passage->operation->task->tenant->export;
	return rules->every_file ? (uint64_t)rules->max_bytes : capacity(passage) + MIB;
}

/* A credential must not leave in pieces, so a read takes its whole file, or a margin of a large
 * one. */
static struct wire_range range_to_inspect(struct wire_range wanted)
{
	uint64_t offset = wanted.offset - MIN(wanted.offset, RULES_OVERLAP);
	return (struct wire_range){offset, wanted.offset - offset + wanted.len + RULES_OVERLAP,
	                           RULES_MAX_BYTES};
}

int transfer_prepare(struct passage *passage, struct operation_terms *terms)
{
	struct action *action = &passage->action;
	const struct task *task = passage->operation->task;
	if (action->transfer)
		terms->timeout_sec = LEAST_SEC + (int64_t)capacity(passage) / MIB;
	if (!transfer_leaves(action))
		return 0;
	action->wanted.len = MIN(action->wanted.len, terms->room);
	terms->keeps_none = true;
	terms->room =
		action->transfer ? outgoing_limit(passage) : RULES_MAX_BYTES + 2 * RULES_OVERLAP;
	action->request.range = action->transfer ? (struct wire_range){.len = terms->room}
	                                         : range_to_inspect(action->wanted);
	passage->spool = spool_new(task->tasks->audit, task->tenant->name);
	return passage->spool ? 0 : -ENOSPC;
}

struct verdict transfer_receive(struct passage *passage, const char *data, size_t len)
{
	struct task *task = passage->operation->task;
	struct spool *spool = passage->spool;
	const char *promised = passage->action.digest;
	char digest[DIGEST_SIZE];
	if (spool->len + len > capacity(passage))
		return (struct verdict){
			OUTCOME_RESOURCE_LIMIT,
			overrun_report(&task->tasks->metrics,
		                       (struct overrun){OVERRUN_WORKSPACE,
		                                        task->box->shape.workspace_mb})};
	if (len && spool_add(spool, data, len) < 0)
		return transfer_lacks_room();
	passage->receiving = len && spool->len <= quarantine_upload_limit(task);
	if (len)
		return VERDICT_ALLOW;

	spool_digest(spool, digest);
	if (promised && strcmp(promised, digest) != 0)
		return verdict_of(OUTCOME_BAD_REQUEST,
		                  "digest: is not that of the bytes that arrived");
	json_t *facts = json_pack("{sI ss}", "bytes", (json_int_t)spool->len, "digest", digest);
	return json_object_update_new(passage->action.logged, facts) < 0
	               ? verdict_of(OUTCOME_UNAVAILABLE, "out of memory")
	               : VERDICT_ALLOW;
}

void transfer_inspect_upload(struct passage *passage, quarantine_done *done)
{
	char name[NAME_SIZE];
	quarantine_upload(passage->operation, name_of(&passage->action, name), passage->spool,
	                  done);
}

static void give_up(struct passage *passage)
{
	passage->spool_failed = true;
	operation_signal(passage->operation, SIGKILL);
}

void transfer_feed(struct passage *passage)
{
	static char piece[WIRE_MAX_PAYLOAD];
	struct operation *operation = passage->operation;
	while (!passage->is_fed && !passage->spool_failed && operation->untaken < WIRE_WINDOW) {
		size_t len = MIN(passage->spool->len - passage->fed, sizeof piece);
		if (spool_read(passage->spool, passage->fed, piece, len) < 0) {
			give_up(passage);
			return;
		}
		operation_feed(operation, piece, len);
		passage->fed += len;
		passage->is_fed = len == 0;
	}
}

void transfer_keep(struct passage *passage, const char *data, size_t len)
{
	if (!passage->spool_failed && spool_add(passage->spool, data, len) < 0)
		give_up(passage);
}

void transfer_inspect_output(struct passage *passage, quarantine_done *done)
{
	char name[NAME_SIZE];
	const struct operation_result *result = &passage->operation->result;
	const struct rules *rules = &passage->operation->task->tenant->export;
	enum reason fault = REASONS;
	if (result->cut || ((passage->action.transfer || rules->every_file) &&
	                    result->report.file_size > outgoing_limit(passage)))
		fault = REASON_SIZE;
	else if (rules->every_file && result->report.file_links > 1)
		fault = REASON_LINK;
	quarantine_output(passage->operation, name_of(&passage->action, name), passage->spool,
	                  fault, done);
}

/* Moves the part that read_file asked for to where its result is made from. */
static int take_wanted(struct passage *passage)
{
	const struct action *action = &passage->action;
	struct operation_result *result = &passage->operation->result;
	uint64_t size = result->report.file_size;
	uint64_t start =
		size <= action->request.range.whole_up_to ? 0 : action->request.range.offset;
	size_t len = MIN(action->wanted.len, size - MIN(size, action->wanted.offset));
	AUTO_FREE char *bytes = malloc(len + 1);
	result->bytes[0] = len;
	TRY(bytes ? spool_read(passage->spool, action->wanted.offset - start, bytes, len)
	          : -ENOMEM);
	return buf_append(&result->output[0], bytes, len);
}

struct verdict transfer_release(struct passage *passage)
{
	const struct action *action = &passage->action;
	uint64_t size = passage->operation->result.report.file_size;
	bool is_whole = action->transfer ? is_folder(action) || passage->spool->len == size
	                                 : take_wanted(passage) == 0;
	return is_whole ? (struct verdict){OUTCOME_DONE, json_object()}
	                : (struct verdict){OUTCOME_FILE_ERROR, json_pack("{ss}", "reason", "io")};
}
