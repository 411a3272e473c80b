/* Gives the presets of the container engines an allowlist profile, behind the squid preset's proxy.
 */
#pragma once

#include "harness/target/target.h"

/*
 * For a target whose layers are open. It adds to the engine's preset what that takes, if the target
 * file asks for it by an allow-list or a squid.conf and has no profile of its own. A preset that is
 * run by its name gets it if the machine has the programs. Any other target is left as it is.
 */
int egress_add(struct target *target, struct error *err);
