/* The "options" and "without" of a target file: changes to a preset's command line. */
#pragma once

#include "harness/target/layers.h"

#define OPTIONS_MARK "{options}"
#define OPTIONS_MAX 256

/*
 * Appends each layer's options to the list `options`, having first taken out those that the layer
 * goes without. `names` has the placeholders that an option may use.
 */
int options_gather(const struct layers *layers, const json_t *names, json_t *options,
                   struct error *err);

/* Appends `words` to `out`, with the options in their place. Returns whether they have one. */
bool options_place(const json_t *words, json_t *options, json_t *out);
