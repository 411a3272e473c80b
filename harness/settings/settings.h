/*
 * Turns a sandbox's own settings into a target file, for `new-target --settings`. A format is a
 * file NAME.c that defines `const struct settings_format NAME_format`, and a row in meson.build.
 * See docs/sandproof/settings.md.
 */
#pragma once

#include "common/jsonin.h"

#define SETTINGS_MAX_FILES 16
#define SETTINGS_MAX_SIZE (1 << 20)

struct settings_file {
	const char *name; /* as the user gave it */
	struct buf text;  /* with no byte-order mark, and no NUL */
};

struct settings {
	const char *name; /* of the new target */
	const char *preset;
	size_t count;
	struct settings_file files[SETTINGS_MAX_FILES];

	/* The target file, as it would be with no settings. A format may change any member, but
	 * should replace a value rather than edit it. It is checked before anything is written. */
	json_t *target;

	json_t *beside;  /* the name and the text of each file to write beside it */
	json_t *remarks; /* for each sentence, {"bears": BOOL, "on": {SETTING: true...}} */
};

struct settings_format {
	const char *presets; /* that it serves, separated by spaces */
	size_t max_files;    /* how often --settings may be given */

	/* Bad settings are -EINVAL. No error, remark or file may quote a credential. */
	int (*translate)(struct settings *settings, struct error *err);
};

#define AUTO_SETTINGS __attribute__((cleanup(settings_free)))
void settings_free(struct settings *settings);

/* Has `text` written beside the target as NAME-SUFFIX, and put at `lab_path` by its "files". */
int settings_place(struct settings *settings, const char *suffix, const char *lab_path,
                   const struct buf *text, struct error *err);

/*
 * Tells the user what became of a setting. `sentence` has no full stop, such as "Left out, since
 * they may hold credentials". All the settings with one sentence are listed after it; `setting` may
 * be NULL for a sentence that stands alone.
 */
void settings_remark(struct settings *settings, const char *sentence, const char *setting);

/* The same for what bears on the sandbox. It goes in "differences" too, and so in the reports. */
void settings_differ(struct settings *settings, const char *sentence, const char *setting);

/* Appends one remark as a whole sentence. Settings that would not fit in `out` are only counted. */
void settings_phrase(const char *sentence, json_t *remark, struct buf *out);
