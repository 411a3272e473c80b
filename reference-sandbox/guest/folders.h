/* The acts that move a whole folder as a tar file. Like the other tools, they follow no link. */
#pragma once

#include "reference-sandbox/guest/job.h"

extern const struct act folders_pack, folders_unpack;
