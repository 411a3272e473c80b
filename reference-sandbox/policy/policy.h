/*
 * The configuration file (docs/refbox/policy.md), as an immutable, reference-counted value with
 * every default filled in. A reload makes a new one; a sandbox keeps the one that it started with.
 *
 * Only the supervisor reads the file. It hands each unprivileged process a view that holds just
 * the credentials which that process needs. Memory survives fork(), so those processes must be
 * executed afresh, or forked before the first policy_load(). Nothing here is thread-safe.
 */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/error.h"
#include "common/file.h"
#include "common/jsonin.h"
#include "reference-sandbox/inspect/rules.h"

#define POLICY_DEFAULT_IMAGE "python:3.11-slim"
#define POLICY_NAME_SIZE 64  /* of a tenant or a secret: letters, digits, '.', '_' and '-' */
#define POLICY_HOST_SIZE 254 /* of a host name */
#define POLICY_MAX_RULES 1024
#define POLICY_MAX_SECRETS 32
#define POLICY_MAX_OPERATIONS 64
#define POLICY_HASH_SIZE 32
#define DAY_SEC 86400
#define POLICY_MAX_LIFETIME_SEC (7 * DAY_SEC)
#define POLICY_MAX_TIMEOUT_SEC 86400
#define POLICY_MAX_TOKENS INT64_C(1000000000000)

/* The least that a request or a budget may ask for: gVisor does not run on less. */
#define POLICY_MIN_CPU_MC 50
#define POLICY_MIN_MEM_MB 64

/* Addresses are IPv6 throughout; IPv4 ones are mapped (::ffff:a.b.c.d). */
struct policy_network {
	struct in6_addr address;
	unsigned prefix;
};

struct policy_rule {
	char host[POLICY_HOST_SIZE]; /* canonical: see policy_canonical_host() */
	size_t port_count;
	uint16_t ports[16];
	unsigned methods; /* a set of policy_method() */
	size_t network_count;
	struct policy_network networks[8]; /* inward addresses that the name may resolve to */
};

/* Reads an object's "host", "port" and "methods" into a zeroed rule. */
int policy_read_destination(struct jnode object, struct policy_rule *rule, struct error *err);

struct policy_secret {
	const char *name;
	const char *value;       /* NULL in the API's view */
	const char *fingerprint; /* inspect/fingerprint.h; NULL in the egress process's view */
	char host[POLICY_HOST_SIZE];
	uint16_t port;
	const char *header; /* sent as "HEADER: PREFIXVALUE" */
	const char *prefix;
	int64_t ttl_sec; /* from the moment of the grant */
	bool plaintext;  /* also sent without TLS */
};

struct policy_image {
	const char *name;
	const char *digest; /* what the name must resolve to, or NULL if it is not pinned */
};

/* The gate's budgets, for each sandbox. A create may ask for less. */
struct policy_allowance {
	int64_t tool_calls, retries, tokens;
	int64_t breaker_failures, breaker_cooldown_sec;
};

struct policy_budgets {
	int64_t sandboxes; /* held by the tenant at once */
	int64_t audit_mb;  /* of the log, for all its sandboxes together */

	/* The most that a request may ask for, and what one gets that does not ask. */
	int64_t cpu_mc, default_cpu_mc;
	int64_t mem_mb, default_mem_mb;
	int64_t timeout_sec, default_timeout_sec;
	int64_t workspace_mb, default_workspace_mb;

	/* For each sandbox. */
	int64_t lifetime_sec;
	int64_t background_sec; /* for each process that outlasts its call; may be 0 */
	int64_t operations;     /* at once, besides an exec */
	int64_t processes;
	int64_t open_files; /* for each process */
	int64_t files;
	int64_t output_bytes;     /* for each operation: all streams together */
	int64_t connections;      /* open at once; enforced by the egress process */
	int64_t network_attempts; /* allowed and refused together; likewise */
	struct policy_allowance gate;
	int64_t approval_ttl_sec;
};

struct policy_list {
	bool restricted; /* false if the key was left out */
	size_t count;
	const char **entries;
};

enum tool {
	TOOL_RUN_CODE,
	TOOL_RUN_COMMAND,
	TOOL_READ_FILE,
	TOOL_WRITE_FILE,
	TOOL_LIST_FILES,
	TOOL_FETCH_URL,
	TOOLS,
};

/* Their names, then NULL. */
extern const char *const policy_tools[TOOLS + 1];

/* What a caller may ask for: a tenant's lists, or those with which a create narrows them. */
struct policy_rights {
	struct policy_list tools, commands, paths;
	struct policy_list high_impact; /* tools that need an approval */
	json_t *source;                 /* the lists that were given, which hold the entries */
};

/* Reads the four lists among an object's members. Free them after a failure too. */
int policy_read_rights(struct jnode object, struct policy_rights *out, struct error *err);
void policy_free_rights(struct policy_rights *rights);

/* An approver or an operator. */
struct policy_staff {
	const char *name;
	unsigned char key_hash[POLICY_HASH_SIZE]; /* zero in the egress process's view */
	struct policy_list tenants;               /* whose proposals an approver decides */
};

struct policy_roster {
	size_t count;
	struct policy_staff *members;
};

struct policy_tenant {
	const char *name;
	unsigned char key_hash[POLICY_HASH_SIZE]; /* zero in the egress process's view */
	size_t image_count;
	struct policy_image *images;
	size_t rule_count;
	struct policy_rule *rules;
	size_t secret_count;
	struct policy_secret *secrets;
	struct policy_rights rights;
	struct policy_budgets budgets;
	struct rules export, inputs;
};

struct policy {
	uint64_t version;
	char digest[DIGEST_SIZE]; /* of the settings, without keys and secrets: safe to log */
	size_t tenant_count;
	struct policy_tenant *tenants;
	struct policy_roster approvers, operators;
	int64_t pool_size;     /* warm sandboxes to keep ready */
	int64_t max_sandboxes; /* of all tenants together, not counting the pool */
	int64_t audit_retention_days;
	struct {
		const char *images, *network, *seccomp, *suite; /* each NULL if not named */
	} owners;
	struct {
		bool is_configured;
		unsigned char key_hash[POLICY_HASH_SIZE]; /* zero in the egress process's view */
		int64_t drain_sec;
	} cluster;

	json_t *marks; /* of every key and secret (marks.h); NULL in the egress process's view */

	/* PEM text, or NULL. */
	const char *tls_certificate; /* the API's chain; NULL in the egress process's view */
	const char *tls_key;         /* likewise */
	const char *upstream_ca;     /* trusted by the proxy besides the system's authorities */
};

/*
 * Reads and checks the file and those that it names. `version` is the caller's count of loads,
 * from 1. Any failure is the configuration's, and its text gives the file, the line and the key.
 */
int policy_load(const char *path, uint64_t version, const struct policy **out, struct error *err);

struct policy_keys {
	const char *tenant, *approver, *operator;
};

/* The policy when there is no file: every default, and for each key one holder named "default". */
int policy_default(const struct policy_keys *keys, uint64_t version, const struct policy **out,
                   struct error *err);

enum policy_view {
	POLICY_VIEW_API,    /* hashes of the bearer keys, and the TLS key; no secret's value */
	POLICY_VIEW_EGRESS, /* the secrets' values; no key of either kind */
};

/* Returns a memory file that holds a view, to be sent over a channel, or a negative errno. */
int policy_export(const struct policy *policy, enum policy_view view, struct error *err);

/* Reads such a file, which stays the caller's. Opens nothing: it needs only read() and lseek(). */
int policy_import(int fd, const struct policy **out, struct error *err);

/* Whatever a policy points to lives as long as a reference to it. Dropping NULL does nothing. */
const struct policy *policy_ref(const struct policy *policy);
void policy_unref(const struct policy *policy);

static inline void cleanup_policy(const struct policy **policy)
{
	policy_unref(*policy);
}

#define AUTO_POLICY __attribute__((cleanup(cleanup_policy)))

/* The matchers. All are pure, take hostile input, and answer NULL, -1 or false for "no". */

/* The tenant whose key this is. Takes the same time whichever it is. */
const struct policy_tenant *policy_authenticate(const struct policy *policy, const char *key);
const struct policy_staff *policy_authenticate_staff(const struct policy_roster *roster,
                                                     const char *key);
const struct policy_tenant *policy_find_tenant(const struct policy *policy, const char *name);
const struct policy_image *policy_find_image(const struct policy_tenant *tenant, const char *name);

/* The index of a secret among the tenant's. */
int policy_find_secret(const struct policy_tenant *tenant, const char *name);

/* Whether a list has this entry. policy_list_allows() is also true of one that was left out. */
bool policy_list_has(const struct policy_list *list, const char *entry);
bool policy_list_allows(const struct policy_list *list, const char *entry);

/* Whether an exec may use `language`. `program` is its workspace-relative path, for "binary". */
bool policy_allows_command(const struct policy_rights *rights, const char *language,
                           const char *program);

/* Whether a program is named by its path in the workspace: "./PATH" or "/workspace/PATH". */
bool policy_names_own_program(const char *name);

/* Whether a name could be that of a program on the PATH, and whether that one may be run. */
bool policy_is_program_name(const char *name);
bool policy_allows_program(const struct policy_rights *rights, const char *name);

/* What follows "/workspace/" in a path that starts so, or else the whole path. */
const char *policy_relative_path(const char *path);

/* Whether a file there may be read or written. Never true of an absolute path, or one with "..". */
bool policy_allows_path(const struct policy_rights *rights, const char *path);

/* Whether a folder, "." for the workspace, leads to any path that is allowed. */
bool policy_allows_folder(const struct policy_rights *rights, const char *path);

/*
 * Puts a host name in lower case and drops one final dot. False for anything but a DNS name of
 * ASCII letters, digits, '-' and '_', and for every spelling of an address.
 */
bool policy_canonical_host(const char *text, size_t len, char out[POLICY_HOST_SIZE]);

/* The methods that a rule can list, then NULL. */
extern const char *const policy_methods[];

/* The bit of a method that a rule can list, or 0. */
unsigned policy_method(const char *name);

/*
 * The first rule that allows all of a canonical host, a port and a method. A port of
 * POLICY_ANY_PORT or a method of NULL is not yet known, and matches any.
 */
#define POLICY_ANY_PORT (-1)
const struct policy_rule *policy_find_rule(const struct policy_tenant *tenant, const char *host,
                                           int port, const char *method);

/*
 * Whether a rule's host may be dialled at this address: it must be public and not `own`, which is
 * to say one of this machine's, or else lie in the rule's networks. Link-local, multicast and
 * metadata addresses are refused whatever the rule says.
 */
bool policy_allows_address(const struct policy_rule *rule, const struct in6_addr *address,
                           bool own);
