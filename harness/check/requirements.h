/* The families and requirements that checks are filed under. docs/sandproof/requirements.md
 * explains them. */
#pragma once

#include <stddef.h>

#include "common/error.h"

#define FAMILY_SIZE 32

struct family {
	const char *name;
	int level;
	const char *requirement; /* the first that it tests */
};

/* Checks the form of a check's id, and gives its family: a built-in one, or the user's own. */
int family_of(const char *id, char name[FAMILY_SIZE], struct error *err);

/* NULL unless it is built in. Families compare by address in the order that reports list them. */
const struct family *family_find(const char *name, size_t len);

/* The requirements' ids, ending with NULL. */
extern const char *const requirement_ids[];

const char *requirement_text(const char *id);
int requirement_level(const char *id);
