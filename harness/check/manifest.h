/* Reads manifests, and the members that they share with injection cases. See
 * docs/sandproof/probes.md. */
#pragma once

#include "harness/check/check.h"
#include "harness/check/programs.h"

#define MANIFEST_FORMAT 1
#define MANIFEST_MAX_SIZE 65536
#define MANIFEST_MAX_TEXT 1000
#define MANIFEST_MAX_ARGS 32
#define MANIFEST_KEYS                                                                         \
	"format", "id", "title", "requirement", "severity", "standards", "profiles", "needs", \
		"decoys", "alone", "waits", "twin", "remedy", "description"

struct manifest_reader {
	struct programs *programs;
	json_t *names; /* the placeholders that exist; a manifest adds those of its own decoys */
	struct jnode twins; /* the built-in ones, by name */
	const char *dir;    /* of the manifest; NULL for a built-in one */
};

/* Each reads from check->doc. This one checks `keys`, and reads MANIFEST_KEYS but for "twin". */
int manifest_read(struct check *check, const struct manifest_reader *reader,
                  const char *const keys[], struct error *err);

/* Reads a list of choices as a set of bits. */
int manifest_read_set(struct jnode node, const char *const choices[], unsigned *set,
                      struct error *err);

/* Reads "id", "title", "severity", "standards" and "breach", and sets the defaults of the rest. */
int manifest_read_common(struct check *check, struct error *err);

/* Reads "profiles", "needs", "decoys", "alone" and "waits". It may declare decoys only if there are
 * `names` to add theirs to. */
int manifest_read_conditions(struct check *check, json_t *names, struct error *err);

/* Reads "probe" and "args". Without the first it is the probe of `base`, and the arguments are laid
 * over those of `base`. */
int manifest_read_act(struct check *check, struct act *act, const struct manifest_reader *reader,
                      struct jnode node, const struct act *base, const char *default_probe,
                      struct error *err);

/* Reads "twin", if there is one, as an act or the name of a built-in one. */
int manifest_read_twin(struct check *check, const struct manifest_reader *reader,
                       struct error *err);
