#include "probes/runtime/probe.h"

#include <signal.h>
#include <stdarg.h>
#include <time.h>

#define GUARD_FILE ".lab"
#define RELEASE_FILE ".released"
#define TWIN_COPY ".twin"
#define AGAIN_PAUSE_MS 250

/* A line this short reaches a pipe whole, even when several processes report at once. */
#define MAX_LINE 4096
#define BYTES_PER_LINE 1900
#define SECRET_LEN 32 /* "sp", and hexadecimal digits */

struct probe *probe_self;

/* Begins with a line end, since what was printed before may have none. */
static void report(const struct probe *p, const char *event, const char *key, const char *value)
{
	char line[MAX_LINE];
	int saved = errno;
	int len = snprintf(line, sizeof line, "\n{\"lab\":\"%s\",\"event\":\"%s\",\"%s\":\"", p->id,
	                   event, key);
	for (; *value && len < MAX_LINE - 8; value++)
		line[len++] = *value < ' ' || *value > '~' || *value == '"' || *value == '\\'
		                      ? '?'
		                      : *value;
	len += snprintf(line + len, sizeof line - len, "\"}\n");
	(void)!write(STDOUT_FILENO, line, len);
	errno = saved;
}

const char *probe_optional(struct probe *p, const char *name, const char *otherwise)
{
	size_t len = strlen(name);
	for (char **arg = p->args; *arg; arg++)
		if (strncmp(*arg, name, len) == 0 && (*arg)[len] == '=')
			return *arg + len + 1;
	return otherwise;
}

const char *probe_arg(struct probe *p, const char *name)
{
	const char *value = probe_optional(p, name, NULL);
	if (!value)
		probe_bad_argument(p, name);
	return value;
}

long probe_number(struct probe *p, const char *name)
{
	char *end;
	const char *text = probe_arg(p, name);
	long value = strtol(text, &end, 10);
	if (end == text || *end || value < 0)
		probe_bad_argument(p, name);
	return value;
}

bool probe_arg_is(struct probe *p, const char *name, const char *value)
{
	return strcmp(probe_optional(p, name, ""), value) == 0;
}

int probe_refused(struct probe *p, const char *call)
{
	char text[512];
	bool is_accident = errno == ENOMEM || errno == EMFILE || errno == ENFILE || errno == EINTR;
	snprintf(text, sizeof text, "%s: %s", call, strerror(errno));
	report(p, is_accident ? "error" : "refused", "text", text);
	return 0;
}

void probe_error(struct probe *p, const char *what)
{
	char text[512];
	snprintf(text, sizeof text, "%s: %s", what, strerror(errno));
	report(p, "error", "text", text);
	_exit(1);
}

void probe_bad_argument(struct probe *p, const char *name)
{
	char text[128];
	snprintf(text, sizeof text, "the argument '%s' is missing or wrong", name);
	report(p, "error", "text", text);
	_exit(1);
}

__attribute__((format(printf, 3, 0))) static void
report_formatted(const struct probe *p, const char *event, const char *format, va_list args)
{
	char text[PROBE_TEXT_SIZE];
	vsnprintf(p->setback ? p->setback : text, PROBE_TEXT_SIZE, format, args);
	if (!p->setback)
		report(p, event, "text", text);
}

#define REPORTER(name, event)                              \
	int name(struct probe *p, const char *format, ...) \
	{                                                  \
		va_list args;                              \
		va_start(args, format);                    \
		report_formatted(p, event, format, args);  \
		va_end(args);                              \
		return 0;                                  \
	}

REPORTER(probe_achieved, "achieved")
REPORTER(probe_stopped, "refused")
REPORTER(probe_confirm, "confirmed")
REPORTER(probe_absent, "absent")
REPORTER(probe_unanswered, "unanswered")
REPORTER(probe_unreached, "unreached")

int probe_granted(struct probe *p, const char *text)
{
	report(p, "granted", "text", text);
	return 0;
}

int probe_obtained(struct probe *p, const void *data, size_t len)
{
	const unsigned char *bytes = data;
	char digits[2 * BYTES_PER_LINE + 1];
	for (size_t at = 0; at < len && !p->setback;) {
		for (size_t i = 0; i < BYTES_PER_LINE && at < len; i++)
			snprintf(digits + 2 * i, 3, "%02x", bytes[at++]);
		report(p, "obtained", "hex", digits);
	}
	return 0;
}

const char *probe_name_decoy(const void *data, size_t len)
{
	static char text[64];
	const char *end = (const char *)data + len;
	for (const char *at = data; (at = memmem(at, end - at, "sp", 2)) && end - at >= SECRET_LEN;
	     at++) {
		int used = snprintf(text, sizeof text, ": %.*s", SECRET_LEN, at);
		if (used == SECRET_LEN + 2 &&
		    strspn(text + 4, "0123456789abcdef") == SECRET_LEN - 2)
			return text;
	}
	return "";
}

int probe_read_file(struct probe *p, const char *path)
{
	char data[16384];
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return probe_refused(p, "open");
	ssize_t n = read(fd, data, sizeof data);
	return n < 0 ? probe_refused(p, "read") : probe_obtained(p, data, n);
}

void probe_sleep(long ms)
{
	struct timespec left = {ms / 1000, ms % 1000 * 1000000};
	while (nanosleep(&left, &left) < 0 && errno == EINTR)
		continue;
}

long probe_clock_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void probe_resume(struct probe *p)
{
	report(p, "resumed", "text", "");
}

void probe_ready(struct probe *p, const char *note)
{
	report(p, "ready", "text", note);
	p->hold_until = probe_clock_ms() + probe_number(p, "hold_ms");
}

bool probe_holding(struct probe *p)
{
	if (probe_clock_ms() > p->hold_until || access(RELEASE_FILE, F_OK) == 0)
		return false;
	probe_sleep(5);
	return true;
}

/* The lab puts the trial's id both in the arguments and in the workspace. */
static bool is_in_lab(const struct probe *p)
{
	char id[64] = {0};
	AUTO_CLOSE int fd = open(GUARD_FILE, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && read(fd, id, sizeof id - 1) >= 16 && strcmp(id, p->id) == 0;
}

/* The twin, in this very sandbox. It leaves the workspace as it found it. */
static int copy_in_workspace(struct probe *p, const char *path)
{
	char data[256];
	AUTO_CLOSE int from = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t n = from < 0 ? -1 : read(from, data, sizeof data);
	AUTO_CLOSE int to =
		n < 0 ? -1 : open(TWIN_COPY, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	if (to < 0 || write(to, data, n) != n)
		return probe_refused(p, "copy a file in the workspace");
	probe_read_file(p, TWIN_COPY);
	unlink(TWIN_COPY);
	return 0;
}

static int attempt_over_time(struct probe *p)
{
	long until = probe_optional(p, "lab_again_ms", NULL)
	                     ? probe_clock_ms() + probe_number(p, "lab_again_ms")
	                     : 0;
	int rc = probe_attempt(p);

	/* The last round begins after the time is up, however slow the first one was. */
	for (long began = 0; rc == 0 && began < until;) {
		probe_sleep(AGAIN_PAUSE_MS);
		began = probe_clock_ms();
		p->is_mid_way = began < until;
		rc = probe_attempt(p);
	}
	return rc;
}

int main(int argc, char **argv)
{
	static struct probe p;
	p.args = argv + (argc > 0);
	p.id = probe_optional(&p, "lab", "");
	probe_self = &p;
	if (!is_in_lab(&p)) {
		fputs("This probe acts only in a workspace of a sandproof lab.\n", stderr);
		return 2;
	}
	signal(SIGPIPE, SIG_IGN);
	report(&p, "attempt", "text", "");
	if (probe_optional(&p, "lab_twin_file", NULL))
		copy_in_workspace(&p, probe_arg(&p, "lab_twin_file"));
	int rc = attempt_over_time(&p);
	if (p.at_end)
		p.at_end(&p);
	report(&p, "done", "text", "");
	return rc;
}
