/* Exports, in the API process (docs/refbox/export.md). */
#pragma once

#include "reference-sandbox/exports/shelf.h"
#include "reference-sandbox/tasks/tasks.h"

/* Copies a file out, has that copy inspected and, if it passes, keeps it for the tenant. */
void exports_request(struct tasks *tasks, struct shelf *shelf, const char *id, const char *path,
                     struct caller caller);
