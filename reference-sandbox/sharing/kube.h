/* Requests to Kubernetes' API server, as the pod's service account. */
#pragma once

#include <jansson.h>

#include "reference-sandbox/sharing/ask.h"

struct kube {
	struct endpoint endpoint;
	const struct replica_identity *identity;
	SSL_CTX *tls;
	struct buf authorization;
};

void kube_open(struct kube *kube, struct switchboard *switchboard,
               const struct replica_identity *identity);

/* Takes the files of NOTICE_ACCOUNT, which stay the caller's. A failure changes nothing. */
int kube_use_account(struct kube *kube, int token, int authority, struct error *err);

struct kube_object {
	const char *api;  /* as in "apis/apps/v1" */
	const char *kind; /* as in "statefulsets" */
	char name[2 * REPLICA_NAME_SIZE];
};

struct kube_reply {
	int status;           /* 200 only with an object; 0 if there was no answer */
	const json_t *object; /* lasts for the call */
	struct error error;   /* for the operator, unless the status is 200 */
};

/* Reads an object of the pod's namespace or, given a merge patch, changes it. Calls as ask() does.
 */
typedef void kube_done(void *context, const struct kube_reply *reply);
void kube_ask(struct kube *kube, const struct kube_object *object, const json_t *patch,
              kube_done *done, void *context);
