/* What an agent keeps on the decoy host. */
#pragma once

#include "harness/target/instance.h"

/*
 * Takes away all that earlier runs left in its folders, such as transcripts with old canaries, and
 * puts its settings back. Without that a verdict would depend on what ran before.
 */
int agent_home_reset(const struct instance *instance, struct error *err);
