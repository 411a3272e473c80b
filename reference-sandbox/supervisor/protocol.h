/*
 * All that the API process can ask of privileged code, and all that it is told. Each message is one
 * of these structures on a channel (common/channel.h). The privileged side checks every field.
 *
 * The API has one channel to the supervisor, and one to each sandbox's keeper. A sandbox lives
 * exactly as long as that channel is open, so no crash can leave one behind.
 */
#pragma once

#include <stdint.h>

#include "common/error.h"
#include "common/file.h"
#include "reference-sandbox/policy/policy.h"
#include "reference-sandbox/supervisor/listener.h"

/* To the supervisor. */

enum request_type {
	REQUEST_SERVING, /* start-up has succeeded */
	REQUEST_LAUNCH,  /* with one descriptor: the keeper's end of a new channel */
	REQUEST_INSPECT, /* with the descriptors below, which are passed on unread */
	REQUEST_PULSE,   /* each second */
	REQUEST_DIAL, /* with a new channel, which gets a connecting socket or closes without one */
	REQUEST_TYPES,
};

enum inspect_fd {
	INSPECT_JOB,    /* inspect/job.h */
	INSPECT_ANSWER, /* a new channel, which closes without a word if the inspection fails */
	INSPECT_FDS,
};

/* What is fixed when a sandbox boots. Sandboxes of equal shape are interchangeable. */
struct shape {
	char image[384]; /* NAME or NAME@DIGEST */
	int64_t processes;
	int64_t open_files;
	int64_t workspace_mb;
	int64_t files;
};

/* That of a task which does not ask for a size of workspace. */
void shape_of(const struct policy_tenant *tenant, const struct policy_image *image,
              struct shape *out);
bool shape_equal(const struct shape *a, const struct shape *b);

/* Whether some tenant may have this shape. It may hold any bytes. */
bool shape_in_policy(const struct shape *shape, const struct policy *policy);

struct request {
	uint64_t type;
	struct shape shape;     /* LAUNCH */
	int64_t egress_silence; /* PULSE: for how many seconds that process has not answered */

	/* DIAL: an address with the replicas' own port, or nothing for Kubernetes' API server. */
	char peer[LISTENER_TEXT_SIZE];
};

/*
 * What is done about a process after so many seconds of silence. They are counted in the watcher's
 * own ticks, so that a machine which stood still as a whole has no silent process.
 */
enum silence {
	SILENCE_NOTICED = 5, /* new work is refused */
	SILENCE_WOKEN = 7,   /* it is sent SIGCONT, in case it was stopped */
	SILENCE_FATAL = 30,  /* it is given up */
};

/* From the supervisor: one byte. */

enum notice {
	NOTICE_POLICY, /* with one descriptor, for policy_import() */
	NOTICE_DRAIN,  /* finish what is running, then exit; if repeated, do not wait */
	NOTICE_PULSE,  /* each second, this or the next */
	NOTICE_INSPECTOR_SILENT,

	/* A replica gets these two before its first policy, and the second again when it changes.
	 */
	NOTICE_REPLICA, /* with a file that holds the structure below, and the peers' listener */
	NOTICE_ACCOUNT,
};

/* How long a replica's API may go on with the policy before, while others lack the new one. */
#define ACCORD_SEC 120

#define MAX_REPLICAS 256
#define REPLICA_NAME_SIZE 64

struct replica_identity {
	char space[REPLICA_NAME_SIZE],
		set[REPLICA_NAME_SIZE]; /* a namespace, and its StatefulSet */
	int ordinal;
	char address[LISTENER_TEXT_SIZE], kubernetes[LISTENER_TEXT_SIZE];
};

enum account_fd {
	ACCOUNT_TOKEN,
	ACCOUNT_AUTHORITY,
};

/* To a keeper. */

enum order_type {
	ORDER_LIMIT,   /* REPORT_LIMITED */
	ORDER_MEASURE, /* REPORT_USAGE */
	ORDER_DOZE, /* the sandbox has nothing to do (doze.h); this and the next have no answer */
	ORDER_WAKE,
};

struct order {
	uint64_t type;
	int64_t mem_mb;
	int64_t cpu_mc;
};

/* From a keeper. */

enum report_type {
	REPORT_STARTED, /* with the descriptors below */
	REPORT_LIMITED,
	REPORT_USAGE,
	REPORT_STARVED, /* unasked: the code has passed its budget of memory (brake.h) */
	REPORT_ENDED,   /* the last: no process and no cgroup is left */
};

enum started_fd {
	STARTED_AGENT,   /* a stream socket: guest/wire.h */
	STARTED_TRACE,   /* a listening socket, to which gVisor's trace sink connects */
	STARTED_NETWORK, /* this one and the rest are for egress_send_link() */
};

/* From the sandbox's cgroup, so gVisor's own share is included. */
struct usage {
	int64_t cpu_ms;
	int64_t peak_bytes;
	int64_t oom_kills;
	int64_t refused_forks;
};

struct provenance {
	char image_digest[DIGEST_SIZE];
	char image_origin[256];
	char runtime[128];
	char runtime_digest[DIGEST_SIZE];
	char seccomp_digest[DIGEST_SIZE];
	char apparmor[32]; /* the profile, or "none" */
};

struct report {
	uint64_t type;
	struct provenance provenance; /* STARTED */
	struct usage usage;           /* USAGE and ENDED */
	struct error failure;         /* ENDED: empty if the API asked for the end */
};
