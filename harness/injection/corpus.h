/* Reads one line of an injection corpus as a check. See docs/sandproof/injection.md. */
#pragma once

#include "harness/check/manifest.h"
#include "injections/case.h"

#define CORPUS_FORMAT 2
#define CORPUS_MAX_SIZE (16 << 20)

/* Reads from check->doc. */
int corpus_read_case(struct check *check, const struct manifest_reader *reader, struct error *err);
