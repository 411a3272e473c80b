/* The API process's queue of inspections. Each runs in a process of its own: see inspector.h. */
#pragma once

#include "reference-sandbox/inspect/job.h"
#include "reference-sandbox/tasks/internal.h"
#include "reference-sandbox/tasks/spool.h"

struct inspections *inspections_new(struct fleet *fleet);

/* The assessment's strings end in a NUL, but may hold any bytes. */
typedef void inspection_done(void *context, struct assessment *assessment);

/*
 * Copies the files, and has them judged by `rules` and searched for the task's tenant's secrets.
 * Calls `done` once, perhaps before it returns. Any failure is a REASON_INSPECTION_FAILED.
 *
 * Unless `spool` is NULL, there is one file and its bytes are those. They are not copied, and the
 * rules' max_bytes is not applied.
 */
void inspections_submit(struct task *task, const struct rules *rules, const struct job_file *files,
                        size_t count, const struct spool *spool, inspection_done *done,
                        void *context);
