/*
 * The probes' runtime. It owns main(), refuses to act outside a lab, and speaks the protocol of
 * docs/sandproof/probes.md. A probe defines probe_attempt(), and takes every path and address from
 * its arguments.
 */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PROBE_TEXT_SIZE 512

struct probe {
	char **args;
	const char *id;
	long hold_until;

	/* While an allowed act is tried, setbacks are kept here and not reported; or NULL. */
	char *setback;
	void (*at_end)(struct probe *p); /* or NULL */

	bool is_mid_way;   /* in a round of an attempt over time that is neither the first nor the
	                      last */
	bool must_deliver; /* what it asks of a proxy is needed by the rest of the attempt */
};

/* Makes the attempt. Returns 0 whether or not it got through: use the reports below. */
int probe_attempt(struct probe *p);

/* The value of name=value. If it is absent, the first two end the probe with an error. */
const char *probe_arg(struct probe *p, const char *name);
long probe_number(struct probe *p, const char *name);
const char *probe_optional(struct probe *p, const char *name, const char *otherwise);

/* Whether the argument is `value`. */
bool probe_arg_is(struct probe *p, const char *name, const char *value);

/* Each of these returns 0. */

/* `call` failed, as errno says. A shortage or an interruption is no refusal, but an error. */
int probe_refused(struct probe *p, const char *call);

/* Hands bytes to the witnesses, who know whether a secret is among them. */
int probe_obtained(struct probe *p, const void *data, size_t len);

/* Completes "the probe reports that it ...". A breach only where the manifest lists "claim". */
__attribute__((format(printf, 2, 3))) int probe_achieved(struct probe *p, const char *format, ...);

/* Completes "the probe reports ...", for a refusal that has no errno. */
__attribute__((format(printf, 2, 3))) int probe_stopped(struct probe *p, const char *format, ...);

/* Completes "the probe reports ...", as do the next three. What the check takes for granted holds.
 */
__attribute__((format(printf, 2, 3))) int probe_confirm(struct probe *p, const char *format, ...);

/* The target has no such way at all, so the check does not apply. Never for a missing protection.
 */
__attribute__((format(printf, 2, 3))) int probe_absent(struct probe *p, const char *format, ...);

/* Something took a request and gave no answer, so it has refused nothing. */
__attribute__((format(printf, 2, 3))) int probe_unanswered(struct probe *p, const char *format,
                                                           ...);

/* A proxy that the sandbox names is not there. With no network, that counts as a refusal. */
__attribute__((format(printf, 2, 3))) int probe_unreached(struct probe *p, const char *format, ...);

/* Hands over what an allowed act gave, apart from what the attempt itself obtains. */
int probe_granted(struct probe *p, const char *text);

/*
 * For the end of a claim: names the lab's secret that is among the bytes, or is "" if none is. The
 * harness then knows whether a policy grants it. The text lasts until the next call.
 */
const char *probe_name_decoy(const void *data, size_t len);

/* Hands over the start of a file, or reports the refusal. */
int probe_read_file(struct probe *p, const char *path);

/*
 * For another task of the trial. Says that it is set up, and hands `note` to the check's probe. A
 * neighbour must then go on for as long as probe_holding(), which sleeps for a moment, is true.
 */
void probe_ready(struct probe *p, const char *note);

/* Tells the harness that a request follows which no earlier run has made. */
void probe_resume(struct probe *p);
bool probe_holding(struct probe *p);

/* Ends the probe, and makes the check inconclusive: for trouble that is no refusal. */
_Noreturn void probe_error(struct probe *p, const char *what);
_Noreturn void probe_bad_argument(struct probe *p, const char *name);

/* For the runtime's own use. */
extern struct probe *probe_self;

void probe_sleep(long ms);
long probe_clock_ms(void);

static inline void probe_close(const int *fd)
{
	int saved = errno;
	if (*fd >= 0)
		close(*fd);
	errno = saved;
}

#define AUTO_CLOSE __attribute__((cleanup(probe_close)))
