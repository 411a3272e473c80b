/* What the egress process knows of one sandbox: its grant, its budgets and its connections. */
#pragma once

#include <sys/queue.h>

#include "reference-sandbox/egress/authority.h"
#include "reference-sandbox/egress/dial.h"

/* What all sandboxes share. */
struct services {
	struct event_base *loop;
	struct dialler dialler;
	struct authority *authority;
	size_t connections, max_connections;

	/* Delivers an event to the API, or fails. It may wait, but never calls into a sandbox. */
	bool (*emit)(void *context, const struct egress_event *event);
	void *context;
};

struct sandbox {
	char id[EGRESS_ID_SIZE];
	struct services *services;
	const struct policy *policy;        /* NULL until the grant */
	const struct policy_tenant *tenant; /* whose rules apply; NULL while there is no network */
	uint32_t secrets;
	int64_t granted_at;

	/* What approvers have added, and until when. A rule whose time has passed has no methods.
	 */
	bool allowlist;
	struct policy_tenant widened; /* the tenant, with `own_rules` once they differ */
	bool own_rules;
	size_t domain_count;
	int64_t domains_until[EGRESS_MAX_DOMAINS];
	int64_t secrets_until[POLICY_MAX_SECRETS];

	int64_t max_connections, connection_count;
	LIST_HEAD(, connection) connections;
	int64_t attempts_left;
	bool overrun_reported; /* since the last barrier */
};

void sandbox_init(struct sandbox *sandbox, struct services *services, const char *id);

/* Takes a reference to the policy. False if there has been a grant already. */
bool sandbox_grant(struct sandbox *sandbox, const struct policy *policy,
                   const struct policy_tenant *tenant, bool allowlist, uint32_t secrets);

/* Takes away some of the rules that were just granted. If it returns false, it has taken all. */
bool sandbox_waive(struct sandbox *sandbox, const uint8_t waived[POLICY_MAX_RULES / 8]);

/* False if there has been no grant, or the exception makes no sense. */
bool sandbox_except(struct sandbox *sandbox, const struct egress_exception *exception);

/* Withdraws the domains whose time has passed. Call it before looking at `tenant`. */
void sandbox_expire(struct sandbox *sandbox);

/* For when no connection is left. */
void sandbox_free(struct sandbox *sandbox);

/* The granted and the approved secrets that have not yet expired. */
uint32_t sandbox_live_secrets(const struct sandbox *sandbox);

/*
 * Records an attempt. Once the budget for those is spent, it reports that instead and returns
 * false: what cannot be recorded must not be allowed.
 */
bool sandbox_record(struct sandbox *sandbox, const struct egress_event *event);

/* Sends an event that no budget applies to. False if the API has gone. */
bool sandbox_emit(const struct sandbox *sandbox, const struct egress_event *event);
