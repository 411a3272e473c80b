/* What a target needs from the machine: gathered with the caller's rights, before there is a lab.
 */
#pragma once

#include "common/file.h"
#include "harness/lab/lab.h"
#include "harness/target/target.h"

/* A target file's own, its presets', and the bundled programs. */
#define INPUTS_MAX_FILES (2 * TARGET_MAX_FILES)

struct inputs_file {
	char *path; /* in the lab */
	mode_t mode;
	bool is_roots; /* even if the target has a user */
	struct buf content;
};

struct inputs {
	json_t *names;   /* the values of the target's placeholders, but for {workspace} */
	json_t *aliases; /* links to make in the lab: {as named: real} */
	size_t exposed_count;
	struct exposure exposed[LAB_MAX_EXPOSED];
	size_t file_count;
	struct inputs_file files[INPUTS_MAX_FILES];
	char runtime[PATH_MAX];         /* runsc, or else the first of "programs"; may be empty */
	char image_digest[DIGEST_SIZE]; /* empty if it is not known */
	char policy_digest[DIGEST_SIZE];
	json_t *covered;  /* {path: digest} of the shown files in that, or NULL if they are many */
	json_t *programs; /* {name: digest} of what else the target runs */
};

#define AUTO_INPUTS __attribute__((cleanup(inputs_free)))

/* Appends the machine's path for one that a target file gives, which is relative to that file. */
int inputs_locate(const struct inputs *inputs, const struct target *target, struct jnode node,
                  struct buf *path, struct error *err);

/* For the warden: places the files and the aliases in the decoy host. */
int inputs_unpack(const struct inputs *inputs, uid_t user, struct error *err);

int inputs_place(const struct inputs_file *file, uid_t user, struct error *err);

void inputs_free(struct inputs *inputs);
