/* Finds the files that a squid.conf names, which may have been copied from their own machine. */
#pragma once

#include <glob.h>
#include <stdbool.h>

/*
 * Looks for `pattern` where squid would, and beside `conf`. A path in squid's own folder is looked
 * for beside `conf` first. Returns whether there is a match; only then does `found` need freeing.
 */
bool squid_files_find(const char *conf, const char *pattern, glob_t *found);
