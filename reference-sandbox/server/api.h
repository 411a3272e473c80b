/* The API process: HTTP, tasks and the audit log on one event loop, without privilege. */
#pragma once

#include "common/error.h"

/*
 * Serves on `listener` once a first sandbox has booted, until it has drained or something fails.
 * The audit log is in the root folder. The caller must then exit: that is what ends the sandboxes.
 */
int api_serve(int supervisor, int egress, int listener, struct error *err);
