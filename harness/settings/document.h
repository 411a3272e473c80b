/* Settings as a tree of values, whatever their syntax. No error quotes any of their text. */
#pragma once

#include "harness/settings/settings.h"

#define DOCUMENT_MAX_VALUES 20000

enum syntax {
	SYNTAX_JSON,
	SYNTAX_JSON_WITH_COMMENTS,
	SYNTAX_TOML,
};

/* The root is an object. */
int document_read(struct jdoc *doc, const struct settings_file *file, enum syntax syntax,
                  struct error *err);

/* As settings_place(), for a tree. */
int document_place(struct settings *settings, json_t *root, enum syntax syntax,
                   const char *lab_path, struct error *err);

/* Lays `over` on `root`, member by member. Lists are joined, or else replaced. */
void document_merge(json_t *root, json_t *over, bool joins_lists);

/* The value at a place such as "sandbox.enabled", or NULL. */
json_t *document_get(json_t *root, const char *place);
