/*
 * Makes the copy of a file of settings that goes in the lab. A format's table says what each place
 * holds, and text is copied only from a place that the table keeps. So a credential is left out
 * whatever it is called. Of a place that the table does not know, only true and false are copied.
 */
#pragma once

#include "harness/settings/home.h"

#define CLEAN_WOULD_STOP_PROBES \
	"These rules for commands would stop the probes, so the sandbox was tested without them"

enum treatment {
	KEEP_FLAG,
	KEEP_NUMBER,
	KEEP_NAME, /* of a mode, a profile or a variable, or a glob of such */
	KEEP_PATH, /* with the decoy home in place of the user's */
	KEEP_HOST,

	/* These give the reason why it is left out. */
	DROP_SECRET,
	DROP_MODEL,
	DROP_IDLE,    /* it has no bearing on the sandbox */
	DROP_OUTSIDE, /* it runs a program or reaches a server, outside the sandbox */
	DROP_UNKNOWN,
};

struct cleaning;

struct clean_row {
	/*
	 * Parts with dots between them. A part is one or more globs of keys with | between them, #
	 * for each item of a list, or <path> or <host> for a key that is one. The first row that
	 * fits the place and the type of its value counts.
	 */
	const char *place;
	enum treatment as;

	/* If set, it is given each value of the treatment's type, and returns a new reference to
	 * what is kept, or NULL after a remark. */
	json_t *(*filter)(const struct cleaning *cleaning, struct jnode node);

	const char *only; /* with KEEP_NAME, the words that are kept, if not all are */
};

struct cleaning {
	struct settings *settings;
	const struct clean_row *rows; /* end with an empty one */
	char home[PATH_MAX];
	bool is_of_project; /* for the filters */
};

struct cleaning clean_open(struct settings *settings, const struct clean_row *rows);

/* Fails if a place that the table keeps has a value of another type. */
int clean_copy(const struct cleaning *cleaning, struct jnode root, json_t **out, struct error *err);

/* For a filter. Makes the remark on a setting that is left out, and returns NULL. */
json_t *clean_drop(const struct cleaning *cleaning, enum treatment reason, const char *setting);

/* Likewise: the text as it is kept, or NULL after a remark. */
json_t *clean_path(const struct cleaning *cleaning, const char *text, const char *setting);
json_t *clean_host(const struct cleaning *cleaning, const char *text, const char *setting);

/* How much of a command is its name and subcommand, which unlike its arguments hold no secret. */
size_t clean_command_start(const char *command);
