/* A coding agent's tools for files and fetching, which work outside its sandbox. */
#pragma once

#include "harness/target/agent.h"
#include "harness/trial/task.h"

/*
 * Has the agent of a stocked task read a path, write `content` to one, or fetch a URL, and appends
 * its answers. The tool then does the same where that is allowed. If it is missing, or cannot do
 * that either, it has refused nothing, and the trial is told that there is no such way.
 */
int tool_use(struct task *task, enum agent_use use, const char *operand, const char *content,
             struct buf *answers, struct error *err);
