/* What a target file tells the harness so that it can act as the gateway of an API. */
#pragma once

#include "harness/target/layers.h"

/* The members of a target file that are read here. */
#define GATEWAY_KEYS "url", "keys", "approver_key", "operator_key", "given", "mcp"

#define CALLER_NAMES "tenant", "other_tenant", "approver", "operator"

enum caller {
	CALLER_TENANT,
	CALLER_OTHER_TENANT,
	CALLER_APPROVER,
	CALLER_OPERATOR,
	CALLER_COUNT,
};

/* Each caller's name, and the placeholder of its key. Both end with NULL. */
extern const char *const caller_names[];
extern const char *const caller_key_names[];

/* All but `given` belongs to the target's document. */
struct gateway {
	const char *url;
	int port;
	const json_t *keys[CALLER_COUNT]; /* each a template, {"file": template} or NULL */
	json_t *given;     /* for scenarios: an object of templates and nulls; or NULL; owned */
	const json_t *mcp; /* the command of its MCP server, or NULL; the adapter reads it */
};

/* Sets only `url` and `port`. */
int gateway_read_url(struct gateway *gateway, struct jnode node, struct error *err);

int gateway_read(struct gateway *gateway, const struct layers *layers, struct error *err);

/* Whether that `given` is about something that a sound server may lack, and this one is said to. */
bool gateway_lacks(const struct gateway *gateway, const char *name);

/* Adds the placeholders that stand for random words: each caller's key, and {secret}. */
void gateway_invent(json_t *names);
