/*
 * What an operator has barred from starting: the kill switches that are on, and the versions that
 * are blocked. Each is one of the log's holds (audit/holds.h), kept here to be looked up.
 */
#pragma once

#include "reference-sandbox/audit/audit.h"
#include "reference-sandbox/supervisor/protocol.h"

/* The kinds of hold. */
#define BARS_KILL "kill"
#define BARS_BLOCK "block"

#define BARS_EVERYONE "*" /* no tenant can have this name */
#define BARS_MAX_VALUE 255
#define BARS_KEY_SIZE (16 + BARS_MAX_VALUE)

/* Only the keys of these matter. */
struct bars {
	json_t *kills;  /* a tenant's name, or BARS_EVERYONE */
	json_t *blocks; /* see bars_key() */
};

int bars_load(struct bars *bars, struct audit *audit, struct error *err);

/* The name of a block: "SUBJECT=VALUE", where the subject is "image" or "runtime". */
const char *bars_key(const char *subject, const char *value, char out[BARS_KEY_SIZE]);

bool bars_kill(const struct bars *bars, const char *tenant);

/* `provenance` is NULL until the sandbox has booted. */
bool bars_block(const struct bars *bars, const char *image, const struct provenance *provenance);
