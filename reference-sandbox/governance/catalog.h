/* The tools' contracts, as tools.json and operations.json publish them. */
#pragma once

#include "common/embed.h"
#include "reference-sandbox/governance/toolbox.h"

enum {
	CONTRACTS_OF_TOOLS,
	CONTRACTS_OF_OPERATIONS,
};
extern const struct embedded tool_contracts[];

/* Once in a process, before the rest. */
int catalog_load(struct error *err);

/* The row of toolbox.h that has exactly this name, or -1. */
int catalog_find(const char *name);

/* Whether arguments of this size, as compact JSON, are within the tool's limit. */
bool catalog_fits(int row, size_t bytes);
size_t catalog_limit(int row);
