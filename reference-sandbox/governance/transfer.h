/* Private to governance/: the bytes of a file, through a spool and an inspection, in or out. */
#pragma once

#include "reference-sandbox/exports/quarantine.h"
#include "reference-sandbox/governance/passage.h"

/* Whether the action hands out a file's bytes, in a download or in its result. */
bool transfer_leaves(const struct action *action);

struct verdict transfer_lacks_room(void);

/* Fits the request and its terms to a transfer, if it is one. Returns 0 or -ENOSPC. */
int transfer_prepare(struct passage *passage, struct operation_terms *terms);

/* In: the bytes arrive until it is no longer `receiving`, are inspected, and are fed as taken. */
struct verdict transfer_receive(struct passage *passage, const char *data, size_t len);
void transfer_inspect_upload(struct passage *passage, quarantine_done *done);
void transfer_feed(struct passage *passage);

/* Out: the bytes are kept, are inspected, and if they pass are released. */
void transfer_keep(struct passage *passage, const char *data, size_t len);
void transfer_inspect_output(struct passage *passage, quarantine_done *done);
struct verdict transfer_release(struct passage *passage);
