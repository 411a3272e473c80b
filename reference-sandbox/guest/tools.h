/* The acts that the agent carries out itself (wire.h). None parses what it sends. */
#pragma once

#include "reference-sandbox/guest/job.h"

extern const struct act tools_stage, tools_fetch, tools_read, tools_write, tools_list, tools_stat,
	tools_make_folder, tools_move, tools_remove;

/* Returns 0 or an errno. */
int tools_write_all(int fd, const char *data, size_t len);
