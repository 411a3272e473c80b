/* The probes' executables, each read once. A lab gets their bytes, never their paths. */
#pragma once

#include "common/buf.h"

#define PROGRAM_MAX_SIZE (8 << 20)

/* How a user's program stands to the C source of the same name beside it. */
enum program_state {
	PROGRAM_READY,
	PROGRAM_STALE,
	PROGRAM_UNBUILT, /* it has no bytes, and must not be run */
};

struct program {
	struct program *next;
	char *path;
	struct buf bytes;
	enum program_state state;
};

struct programs {
	const char *built_in_dir;
	struct program *first;
};

/* Looks for `name` in `dir`, unless that is NULL, and then among the built-in probes. */
int programs_get(struct programs *programs, const char *dir, const char *name,
                 const struct buf **out, struct error *err);

/* The program whose bytes programs_get() gave, or NULL. */
const struct program *programs_find(const struct programs *programs, const struct buf *bytes);

bool programs_is_built_in(const struct programs *programs, const struct buf *bytes);

/* Appends the shell command that builds the probe `path` from `path`.c. */
void programs_build_line(struct buf *line, const char *built_in_dir, const char *path);

/* Frees each program that is not wanted. */
void programs_keep(struct programs *programs,
                   bool (*is_wanted)(const struct buf *bytes, const void *context),
                   const void *context);

void programs_free(struct programs *programs);
