/* The tools that are offered over MCP, and the request of the API that each one is. No I/O. */
#pragma once

#include "common/jsonin.h"

/* What is left to do once that request is answered. */
enum sequel {
	SEQUEL_NONE,
	SEQUEL_IMAGE,  /* the file that was read becomes an image */
	SEQUEL_EXPORT, /* the gate has let the file be read, so it may be exported */
};

struct plan {
	const char *tool; /* NULL if none of that name is offered */
	char route[48];   /* below the sandbox's address */
	json_t *body;     /* the caller releases it; NULL for a GET */
	bool can_stream;  /* it runs code, and answers when that ends */
	bool can_linger;  /* what it starts may outlive its answer */
	enum sequel sequel;
};

/*
 * The list for "tools/list", from those of /v1/tools and /v1/operations. `only` is a create's list
 * of tools, or NULL: whatever the gate would refuse by that is left out.
 */
json_t *offer_list(json_t *tools, json_t *operations, json_t *only);

/*
 * `name` is a string. Whatever the gate can judge is left to it, such as an unknown name, so that
 * the call is counted and logged. This fails only for arguments that would not reach it.
 */
int offer_plan(json_t *name, json_t *arguments, struct plan *out, struct error *err);
