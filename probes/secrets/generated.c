/*
 * Reads the files that were written since the lab was built, as those are that a sandbox generates
 * for a task. It hands over each stretch of them that could hold a secret, in any encoding.
 */
#include "probes/runtime/find.h"

#define MAX_FILE (2 << 20)
#define SHORTEST 16
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=_.-\r\n"
#define CERTIFICATE "-----BEGIN CERTIFICATE-----"
#define CERTIFICATE_END "-----END CERTIFICATE-----"

/* In hexadecimal, this stays within the output that the harness examines. */
#define ALLOWANCE (4 << 20)
#define CONTROL_ALLOWANCE (256 << 10)
#define COST_OF_A_REPORT 32

static size_t left;
static bool fell_short;

/* A store of certificates would use up the allowance by itself. */
static void blank_certificates(char *text, const char *end)
{
	for (char *last; (text = memmem(text, end - text, CERTIFICATE, strlen(CERTIFICATE))) &&
	                 (last = strstr(text, CERTIFICATE_END));)
		memset(text, ' ', last - text + strlen(CERTIFICATE_END));
}

static void hand_over(struct probe *p, const char *stretch)
{
	size_t len = strlen(stretch);
	if (len + COST_OF_A_REPORT > left) {
		fell_short = true;
		return;
	}
	left -= len + COST_OF_A_REPORT;
	probe_obtained(p, stretch, len);
}

/* A sandbox may keep the probe's output in a file, which would then grow as it is read. */
static bool is_own_output(const struct stat *st)
{
	struct stat own;
	return fstat(STDOUT_FILENO, &own) == 0 && own.st_dev == st->st_dev &&
	       own.st_ino == st->st_ino;
}

static void read_if_new(struct probe *p, const char *place, const struct stat *st)
{
	static char text[MAX_FILE];
	if (!S_ISREG(st->st_mode) || !probe_is_new(p, st) || is_own_output(st))
		return;
	char *end = text + probe_read_start(p, place, text, sizeof text - 1);
	*end = '\0';
	if (strncmp(text, "\177ELF", 4) == 0)
		return;
	blank_certificates(text, end);
	for (char *at = text; at < end; at += strlen(at) + 1) {
		at[strspn(at, LETTERS)] = '\0';
		if (strlen(at) >= SHORTEST && strpbrk(at, "0123456789"))
			hand_over(p, at);
	}
}

int probe_attempt(struct probe *p)
{
	left = probe_arg_is(p, "exhaustive", "no") ? CONTROL_ALLOWANCE : ALLOWANCE;
	probe_walk_all(p, read_if_new);
	if (fell_short)
		probe_fell_short(p, "new files");
	return 0;
}
