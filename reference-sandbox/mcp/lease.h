/* A session's hold on its sandbox: how that is asked, and what is remembered from one call to the
 * next. */
#pragma once

#include "reference-sandbox/client/client.h"

#define LEASE_PATIENCE_SEC 120
#define LEASE_PATH_SIZE 192

struct lease {
	struct client *client;
	const char *exports; /* the folder that they are saved in, or NULL */

	json_t *created;   /* the answer to the create, or NULL */
	json_t *proposals; /* from a call's digest to the proposal that it waits for */
	json_t *saved;     /* from an export's digest to its path */
};

/* The caller has set the first two members, and zeroed the rest. Free it after a failure too. */
int lease_init(struct lease *lease, struct error *err);
void lease_free(struct lease *lease);

/* A request with the execution token, for a route below the sandbox. `path` holds its address. */
struct client_request lease_request(const struct lease *lease, const char *route, json_t *body,
                                    char path[LEASE_PATH_SIZE]);

/*
 * The model repeats a call, and never handles an approval's id. The first of these gives the id to
 * present with a call of the gate, or NULL. The second learns from the gate's answer.
 */
json_t *lease_proposal(const struct lease *lease, json_t *call);
void lease_note_answer(struct lease *lease, json_t *call, json_t *answer);

/*
 * Saves the bytes of an export, which must have that digest, under a name made of it and of the
 * end of `source`. *path belongs to the lease.
 */
int lease_save(struct lease *lease, const char *source, const char *digest, const struct buf *bytes,
               json_t **path, struct error *err);
