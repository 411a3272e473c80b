/*
 * gVisor's tmpfs caps bytes but not files, so the agent counts them. Code may run in what an
 * earlier overrun left, so that it can remove that, but may not add to it.
 */
#pragma once

#include "reference-sandbox/guest/wire.h"

void census_prepare(long max_files);

/* What has been added too much of since the last census_take_stock(). */
enum wire_excess census_look(void);

/*
 * Likewise, and what is there becomes what may be kept. Files could hide below a folder that is too
 * deep, so that is an excess each time; *is_new says whether it is more than that.
 */
enum wire_excess census_take_stock(bool *is_new);
