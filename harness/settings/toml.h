/* TOML, read into and written from jansson's values. */
#pragma once

#include <jansson.h>

#ifdef __cplusplus
extern "C" {
#endif

struct toml_problem {
	unsigned line; /* 0 if it has no place */
	unsigned column;
	char text[256]; /* may quote the input */
};

/* Returns 0, -EINVAL, or -ENOTSUP if it was built without toml++. Dates and reals become null. */
int toml_read(const char *text, size_t len, json_t **out, struct toml_problem *problem);

/* The text of an object that holds no null and no real, for the caller to free; or NULL. */
char *toml_write(json_t *object);

#ifdef __cplusplus
}
#endif
