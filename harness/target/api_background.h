/* The adapter for an API, with each job run as a background process (docs/refbox/sessions.md). */
#pragma once

#include "harness/target/adapter.h"

/* It is no kind of target: a check puts it in the place of that adapter, for one task. */
extern const struct adapter api_background_adapter;
