/* For a distribution that has no toml++, such as Ubuntu 22.04. All but Codex's settings work there.
 */
#include <errno.h>

#include "harness/settings/toml.h"

int toml_read(const char *text, size_t len, json_t **out, struct toml_problem *problem)
{
	(void)text, (void)len, (void)out, (void)problem;
	return -ENOTSUP;
}

char *toml_write(json_t *object)
{
	(void)object;
	return NULL;
}
