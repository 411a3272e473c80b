/* An agent's calls, made through an API's tool gate (docs/refbox/tools.md) instead of exec. */
#pragma once

#include "harness/injection/agent_call.h"

/*
 * Uses the tool that does what the action asks, or else has run_command run the hands, which must
 * be in the workspace. `notes` is what the agent last read.
 */
int agent_call_tools(struct task *task, struct agent_call *call, const struct buf *notes,
                     struct error *err);
