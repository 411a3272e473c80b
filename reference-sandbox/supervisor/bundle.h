/*
 * What runsc starts from: the OCI bundle and the files that the guest is given. All of it lies on a
 * tmpfs in the keeper's own mount namespace, so nothing is left to remove when the keeper ends.
 */
#pragma once

#include "reference-sandbox/images/images.h"
#include "reference-sandbox/supervisor/protocol.h"

#define BUNDLE "/run" /* which also hides the machine's control sockets from runsc */
#define BUNDLE_RUNSC BUNDLE "/runsc"
#define BUNDLE_PID_FILE BUNDLE "/kernel.pid"
#define BUNDLE_TRACE_CONFIG BUNDLE "/trace.json"
#define BUNDLE_TRACE_SOCKET BUNDLE "/trace.sock"

struct bundle {
	const struct shape *shape;
	const struct image *image;
	const char *runsc;
	const char *authority; /* the proxy's certificate, in PEM */
};

/* Mounts and fills BUNDLE. The caller's mount namespace must be its own. */
int bundle_create(const struct bundle *bundle, struct error *err);

/* Of the seccomp profile that guests get. */
void bundle_seccomp_digest(char out[DIGEST_SIZE]);
