/* The "programs" of a target file: where each is on the machine, and what the lab must show of it.
 */
#pragma once

#include <limits.h>

#include "harness/target/layers.h"

#define TOOLS_MAX 32

struct tool {
	const char *entry; /* belongs to the target file */
	char name[NAME_MAX + 1];
	char path[PATH_MAX];  /* with no link in it */
	char needs[PATH_MAX]; /* that file, or the folder that it cannot run without */
	const char *cached;   /* the entry of the cache that has it, or NULL */
};

struct tools {
	size_t count;
	struct tool at[TOOLS_MAX];
};

/*
 * Looks in PATH and in the cache. Whichever of the two has the first program is preferred for the
 * rest, so that an engine runs with its own parts. -ENOENT names all that are missing.
 */
int tools_find(struct tools *tools, const struct layers *layers, struct error *err);
