/*
 * The default image: a folder that holds rootfs/ and image.json, which image/make-image builds.
 *
 * If $SANDPROOF_CACHE is set, it is only there. Otherwise it is the system's; a user who is not
 * root has one in their own cache folder for as long as the system has none.
 */
#pragma once

#include <limits.h>

#include "common/error.h"
#include "common/file.h"

#define SYSTEM_CACHE "/var/cache/sandproof"
#define DEFAULT_IMAGE_ENTRY "images/default" /* within a cache */

/*
 * Gives the image's folder, and builds nothing. If the image is missing, returns -ENOENT with the
 * command that builds it, and `folder` is where it would go.
 */
int default_image_find(char folder[PATH_MAX], struct error *err);

/* Reads the digest that the build recorded in that folder. */
int default_image_digest(const char *folder, char digest[DIGEST_SIZE], struct error *err);

/* Whether the programs that a build needs are installed. Only a build can try the network. */
int default_image_can_build(struct error *err);

/*
 * Builds the image, unless this release's recipe already has, and gives its folder. Progress goes
 * to standard error. It waits for a build that is under way, and its own ends with the caller.
 */
int default_image_build(char folder[PATH_MAX], struct error *err);
