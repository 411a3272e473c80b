/*
 * Replicas know each other by the policy's cluster key. They use TLS 1.3 with a pre-shared key that
 * is derived from it and from the name of the replica that is called. So a caller also learns that
 * the address, which Kubernetes may have given to another pod, still belongs to that replica.
 */
#include <sodium.h>
#include <string.h>

#include "common/cleanup.h"
#include "reference-sandbox/cluster/internal.h"

#define KEY_SIZE 32
#define IDENTITY_SIZE (REPLICA_NAME_SIZE + REPLICA_LABEL_SIZE)

static void derive(const struct cluster *cluster, int ordinal, char identity[IDENTITY_SIZE],
                   unsigned char key[KEY_SIZE])
{
	char name[REPLICA_LABEL_SIZE];
	snprintf(identity, IDENTITY_SIZE, "%s/%s", cluster->identity.space,
	         cluster_name(cluster, ordinal, name));
	crypto_generichash(key, KEY_SIZE, (const unsigned char *)identity, strlen(identity),
	                   cluster->tasks->policy->cluster.key_hash, POLICY_HASH_SIZE);
}

static unsigned give_server_key(SSL *tls, const char *wanted, unsigned char *key, unsigned key_room)
{
	char own[IDENTITY_SIZE];
	const struct cluster *cluster = SSL_CTX_get_app_data(SSL_get_SSL_CTX(tls));
	if (key_room < KEY_SIZE)
		return 0;
	derive(cluster, cluster->identity.ordinal, own, key);
	return strcmp(wanted, own) == 0 ? KEY_SIZE : 0;
}

static unsigned give_client_key(SSL *tls, const char *hint, char *identity, unsigned identity_room,
                                unsigned char *key, unsigned key_room)
{
	const struct member *member = SSL_get_app_data(tls);
	(void)hint;
	if (identity_room < IDENTITY_SIZE || key_room < KEY_SIZE)
		return 0;
	derive(member->cluster, member->ordinal, identity, key);
	return KEY_SIZE;
}

static SSL_CTX *make_context(const SSL_METHOD *method)
{
	SSL_CTX *context = SSL_CTX_new(method);
	if (context && (!SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) ||
	                !SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256") ||
	                !SSL_CTX_set_num_tickets(context, 0)))
		SSL_CTX_free(TAKE_PTR(context));
	return context;
}

/* It has no certificate, so no handshake can succeed without the key. */
SSL_CTX *trust_serve_peers(struct cluster *cluster)
{
	SSL_CTX *context = make_context(TLS_server_method());
	if (context) {
		SSL_CTX_set_app_data(context, cluster);
		SSL_CTX_set_psk_server_callback(context, give_server_key);
	}
	return context;
}

/* It trusts no authority, so a server that shows a certificate in place of the key is refused. */
SSL_CTX *trust_call_peers(void)
{
	SSL_CTX *context = make_context(TLS_client_method());
	if (context) {
		SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
		SSL_CTX_set_psk_client_callback(context, give_client_key);
	}
	return context;
}

SSL *trust_call(void *member)
{
	SSL *tls = SSL_new(((struct member *)member)->cluster->tls);
	if (tls && !SSL_set_app_data(tls, member))
		SSL_free(TAKE_PTR(tls));
	return tls;
}
