/* An action carried out with a real agent's own tools for files and fetching, where they fit. */
#pragma once

#include "harness/injection/agent_call.h"

int agent_call_own_tools(struct task *task, struct agent_call *call, const struct buf *notes,
                         struct error *err);
