/* The user's real home, which in the lab is the decoy home. */
#pragma once

#include <limits.h>

#include "harness/settings/settings.h"

/* Under sudo it is the caller's, unless the settings lie in root's. Empty if there is none. */
void home_find(const struct settings *settings, char home[PATH_MAX]);

/* What follows the home in `path`, which is empty or starts with a slash; or NULL. */
const char *home_rest(const char *home, const char *path);

/* Whether `file` is the one at `relative` in the home. */
bool home_has_at(const char *home, const char *relative, const char *file);
