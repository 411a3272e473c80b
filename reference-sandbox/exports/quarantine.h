/* Files on their way into and out of sandboxes are inspected here, and what is found is logged. */
#pragma once

#include "reference-sandbox/tasks/operation.h"
#include "reference-sandbox/tasks/spool.h"

/*
 * Called once, perhaps before the call below returns, unless the operation is closed meanwhile or
 * its task is ending. `refusal` is NULL or the fields of a 403, which this releases.
 */
typedef void quarantine_done(struct operation *operation, json_t *refusal);

/* The files of a call. The request need not outlive this. */
void quarantine_inputs(struct operation *operation, const struct exec_request *request,
                       quarantine_done *done);

/* One that was streamed. It is refused, whole or not, if it is over the limit. */
uint64_t quarantine_upload_limit(const struct task *task);
void quarantine_upload(struct operation *operation, const char *name, const struct spool *spool,
                       quarantine_done *done);

/*
 * A file that leaves other than as an export. It is refused for the tenant's credentials and
 * patterns or, with "every_file", for all that an export is. `fault` is one that is already known,
 * or REASONS.
 */
void quarantine_output(struct operation *operation, const char *name, const struct spool *spool,
                       enum reason fault, quarantine_done *done);
