/* The body of a request that uploads a folder. */
#pragma once

#include "common/jsonin.h"

#define TAR_MAX_NAME 100

/* Appends a tar file. `members` maps each name, whatever it is, to the text of a plain file. */
int tar_write(struct buf *out, const json_t *members, struct error *err);
