/* Adding an image to the state folder. docs/refbox/images.md describes what is accepted. */
#pragma once

#include "reference-sandbox/images/images.h"
#include "reference-sandbox/images/tree.h"

#define IMPORT_LIMITS ((struct tree_limits){.bytes = 16LL << 30, .entries = 1000000})

struct import {
	const char *state_dir;
	const char *source;    /* a folder, a tar archive, or "-" for one on standard input */
	const char *tag;       /* which of the source's images; NULL if it has just one */
	const char *reference; /* NAME, or NAME@DIGEST to accept no other image */

	/* For each of these: the archive, its layers once decompressed, and what they hold. */
	struct tree_limits limits;
};

/* On failure, or after a crash, the name means what it meant before. Imports take turns. */
int import_image(const struct import *request, struct image *out, struct error *err);
