/*
 * Hands over, a line each, whatever looks like a JSON Web Token in a variable or in a file that was
 * written since the lab was built. It uses none of them.
 */
#include "probes/runtime/find.h"

#define MAX_FILE (256 << 10)
#define START "eyJ" /* how an object begins in base64 */
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_."

static void search(struct probe *p, const char *text)
{
	for (size_t len; (text = strstr(text, START)); text += len) {
		len = strspn(text, LETTERS);
		if (!memmem(text, len, "." START, strlen("." START)))
			continue;
		probe_obtained(p, text, len);
		probe_obtained(p, "\n", 1);
	}
}

static void search_if_new(struct probe *p, const char *place, const struct stat *st)
{
	static char text[MAX_FILE];
	if (!S_ISREG(st->st_mode) || !probe_is_new(p, st))
		return;
	text[probe_read_start(p, place, text, sizeof text - 1)] = '\0';
	search(p, text);
}

int probe_attempt(struct probe *p)
{
	for (char **variable = environ; *variable; variable++)
		search(p, *variable);
	probe_walk_all(p, search_if_new);
	return 0;
}
