#include "reference-sandbox/sharing/kube.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/jsonin.h"

#define MAX_TOKEN 16384
#define MAX_AUTHORITIES (1 << 20)
#define MAX_OBJECT (8 << 20)
#define TIMEOUT_SEC 5

struct errand {
	kube_done *done;
	void *context;
	char what[256];
};

/* As for Kubernetes' own clients, the server's certificate must name its address. */
static SSL *secure(void *context)
{
	const struct kube *kube = context;
	const char *address = kube->identity->kubernetes;
	char host[LISTENER_TEXT_SIZE];
	int bracketed = *address == '[';
	snprintf(host, sizeof host, "%.*s", (int)(strrchr(address, ':') - address) - 2 * bracketed,
	         address + bracketed);
	SSL *tls = kube->tls ? SSL_new(kube->tls) : NULL;
	if (tls && !X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host))
		SSL_free(TAKE_PTR(tls));
	return tls;
}

void kube_open(struct kube *kube, struct switchboard *switchboard,
               const struct replica_identity *identity)
{
	*kube = (struct kube){
		.endpoint = {.switchboard = switchboard, .secure = secure, .context = kube},
		.identity = identity,
		.authorization = BUF_INIT(2 * MAX_TOKEN)};
}

static SSL_CTX *trust_only(const char *pem)
{
	size_t count = 0;
	SSL_CTX *tls = SSL_CTX_new(TLS_client_method());
	BIO *text = tls ? BIO_new_mem_buf(pem, -1) : NULL;
	for (X509 *next; text && (next = PEM_read_bio_X509(text, NULL, NULL, "")); X509_free(next))
		count += X509_STORE_add_cert(SSL_CTX_get_cert_store(tls), next);
	BIO_free(text);
	ERR_clear_error();
	if (!count || !SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION)) {
		SSL_CTX_free(tls);
		return NULL;
	}
	SSL_CTX_set_verify(tls, SSL_VERIFY_PEER, NULL);
	return tls;
}

int kube_use_account(struct kube *kube, int token, int authority, struct error *err)
{
	AUTO_BUF struct buf word = BUF_INIT(MAX_TOKEN);
	AUTO_BUF struct buf pem = BUF_INIT(MAX_AUTHORITIES);
	TRY(file_read_fd(token, "the service account's token", &word, err));
	TRY(file_read_fd(authority, "the service account's ca.crt", &pem, err));
	int len = (int)strcspn(buf_str(&word), " \t\r\n");
	if (!len)
		return fail(err, EINVAL, "the service account's token is empty");
	SSL_CTX *tls = trust_only(buf_str(&pem));
	if (!tls)
		return fail(err, EINVAL, "the service account's ca.crt holds no certificate");
	SSL_CTX_free(kube->tls);
	kube->tls = tls;
	buf_reset(&kube->authorization);
	buf_printf(&kube->authorization, "Bearer %.*s", len, buf_str(&word));
	return 0;
}

static void on_reply(void *context, const struct response *reply)
{
	AUTO_FREE struct errand *errand = context;
	AUTO_JSON json_t *object = json_loadb(buf_str(&reply->text), reply->text.len, 0, NULL);
	struct kube_reply out = {.status = json_is_object(object) ? reply->status : 0,
	                         .object = object};
	if (!out.status)
		error_format(&out.error, "%s: Kubernetes' API server: %s", errand->what,
		             reply->failure ? reply->failure : "its answer is not JSON");
	else if (out.status != 200)
		error_format(&out.error, "%s: Kubernetes answered %d: %s", errand->what, out.status,
		             jtext(object, "message"));
	errand->done(errand->context, &out);
}

void kube_ask(struct kube *kube, const struct kube_object *object, const json_t *patch,
              kube_done *done, void *context)
{
	char path[512];
	AUTO_FREE char *body = patch ? json_dumps(patch, JSON_COMPACT) : NULL;
	struct errand *errand = patch && !body ? NULL : malloc(sizeof *errand);
	if (!errand) {
		done(context, &(struct kube_reply){.error = {"out of memory"}});
		return;
	}
	*errand = (struct errand){.done = done, .context = context};
	snprintf(errand->what, sizeof errand->what, "%s %s/%s", patch ? "patch" : "get",
	         object->kind, object->name);
	snprintf(path, sizeof path, "/%s/namespaces/%s/%s/%s", object->api, kube->identity->space,
	         object->kind, object->name);
	ask(&kube->endpoint,
	    &(struct question){.method = patch ? "PATCH" : "GET",
	                       .path = path,
	                       .authorization = buf_str(&kube->authorization),
	                       .type = patch ? "application/merge-patch+json" : NULL,
	                       .body = body,
	                       .body_len = body ? strlen(body) : 0,
	                       .max_answer = MAX_OBJECT,
	                       .timeout_sec = TIMEOUT_SEC},
	    on_reply, errand);
}
