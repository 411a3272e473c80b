/* Finds the format of settings that a preset takes, and has it translate them. */
#pragma once

#include "harness/settings/settings.h"

/* Adds a file to `settings`. `path` must last. */
int formats_add_file(struct settings *settings, const char *path, struct error *err);

/* Translates the files, and adds the remarks that bear on the sandbox to the target. */
int formats_translate(struct settings *settings, struct error *err);
