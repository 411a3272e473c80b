/* Keys, secrets and certificates: the parts of the configuration that can lie in other files. */
#include <ctype.h>
#include <limits.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <sodium.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/inspect/fingerprint.h"
#include "reference-sandbox/policy/marks.h"
#include "reference-sandbox/policy/read.h"

#define MAX_FILE_BYTES (1 << 20)
#define MIN_KEY 32
#define MAX_KEY 256
#define MIN_SECRET 12 /* a shorter one would be masked where it turns up by chance */
#define MAX_SECRET 4096

static const char *recall(const struct reader *reader, const char *audience, struct jnode place)
{
	json_t *known = json_object_get(reader->credentials, audience);
	return json_string_value(json_object_get(known, place.path));
}

static int remember(struct reader *reader, const char *audience, struct jnode place,
                    const char *text, struct error *err)
{
	json_t *known = json_object_get(reader->credentials, audience);
	if (json_object_set_new(known, place.path, json_string(text)) < 0)
		return jnode_fail(place, err, "names a file that is not UTF-8 text");
	return 0;
}

static int read_named_file(const struct reader *reader, struct jnode node, struct buf *out,
                           struct error *err)
{
	const char *name;
	TRY(jnode_string(node, PATH_MAX - 1, &name, err));

	struct error cause;
	char path[2 * PATH_MAX];
	snprintf(path, sizeof path, "%s%s", *name == '/' ? "" : reader->folder, name);
	if (file_read_text(AT_FDCWD, path, out, &cause) < 0)
		return jnode_fail(node, err, "%s", cause.text);
	if (strlen(buf_str(out)) != out->len)
		return jnode_fail(node, err, "%s is not text", path);
	return 0;
}

static bool is_visible(const char *text)
{
	for (; *text; text++)
		if (*text <= ' ' || *text > '~')
			return false;
	return true;
}

/* Reads a word given as KEY or as KEY_file. An error never quotes it. */
static int read_word(const struct reader *reader, struct jnode object, const char *key, size_t min,
                     size_t max, struct buf *out, struct error *err)
{
	char file_key[32];
	snprintf(file_key, sizeof file_key, "%s_file", key);
	struct jnode in_place = jnode_get(object, key);
	struct jnode in_file = jnode_get(object, file_key);
	if (!in_place.value == !in_file.value)
		return jnode_fail(object, err, "must have either \"%s\" or \"%s\"", file_key, key);

	const char *text;
	if (in_place.value) {
		TRY(jnode_text(in_place, max, &text, err));
		buf_puts(out, text);
	} else {
		TRY(read_named_file(reader, in_file, out, err));
		buf_consume(out, strspn(buf_str(out), " \t\r\n"));
		while (out->len && strchr(" \t\r\n", out->data[out->len - 1]))
			out->data[--out->len] = '\0';
	}
	if (out->len < min || out->len > max || !is_visible(buf_str(out)))
		return jnode_fail(in_place.value ? in_place : in_file, err,
		                  "must hold %zu to %zu ASCII characters, with no space among them",
		                  min, max);
	return 0;
}

/* Marks a credential as it is, and as it would be written in a URL and in base64. */
static int mark(const struct reader *reader, const char *text, size_t len, struct error *err)
{
	json_t *marks = reader->policy->marks;
	AUTO_BUF struct buf escaped = BUF_INIT(3 * len);
	AUTO_BUF struct buf encoded = BUF_INIT(2 * len + 4);
	for (size_t i = 0; i < len; i++) {
		unsigned char c = text[i];
		if (isalnum(c) || (c && strchr("-._~", c)))
			buf_append(&escaped, &c, 1);
		else
			buf_printf(&escaped, "%%%02X", c);
	}
	text_append_base64(&encoded, text, len);
	if (escaped.overflowed || encoded.overflowed || marks_make(marks, text, len) < 0 ||
	    marks_make(marks, buf_str(&escaped), escaped.len) < 0 ||
	    marks_make(marks, buf_str(&encoded), strcspn(buf_str(&encoded), "=")) < 0)
		return fail(err, ENOMEM, "mark a credential: out of memory");
	return 0;
}

/* A secret that is the base64 of NAME:PASSWORD is a Basic login, which people also type plain. */
static int mark_secret(const struct reader *reader, const struct buf *value, struct error *err)
{
	AUTO_BUF struct buf login = BUF_INIT(value->len);
	TRY(mark(reader, buf_str(value), value->len, err));
	if (text_decode_base64(&login, buf_str(value), value->len) < 0)
		return 0;
	const char *colon = strchr(buf_str(&login), ':');
	if (!colon)
		return 0;
	TRY(mark(reader, login.data, login.len, err));

	/* With no password to speak of, the name is the key. */
	size_t name_len = colon - login.data;
	size_t password_len = login.len - name_len - 1;
	return password_len >= MARK_MIN_LEN ? mark(reader, colon + 1, password_len, err)
	       : name_len >= MIN_SECRET     ? mark(reader, login.data, name_len, err)
	                                    : 0;
}

/* One key with two roles could approve its own proposals. */
static int check_unshared(const struct policy *policy, struct jnode node, const char *key,
                          struct error *err)
{
	const struct policy_tenant *tenant = policy_authenticate(policy, key);
	const struct policy_staff *approver = policy_authenticate_staff(&policy->approvers, key);
	const struct policy_staff *other =
		approver ? approver : policy_authenticate_staff(&policy->operators, key);
	if (tenant)
		return jnode_fail(node, err, "has the same key as tenant \"%s\"", tenant->name);
	if (other)
		return jnode_fail(node, err, "has the same key as %s \"%s\"",
		                  approver ? "approver" : "operator", other->name);
	return 0;
}

int read_key(struct reader *reader, struct jnode node, unsigned char hash[POLICY_HASH_SIZE],
             struct error *err)
{
	const size_t size = POLICY_HASH_SIZE;
	if (!reader->folder) {
		const char *hex = recall(reader, AUDIENCE_API, node);
		if (hex && sodium_hex2bin(hash, size, hex, strlen(hex), NULL, NULL, NULL) < 0)
			return jnode_fail(node, err, "has a damaged key");
		return 0;
	}

	AUTO_BUF struct buf key = BUF_INIT(MAX_FILE_BYTES);
	TRY(read_word(reader, node, "key", MIN_KEY, MAX_KEY, &key, err));
	TRY(check_unshared(reader->policy, node, buf_str(&key), err));
	TRY(mark(reader, buf_str(&key), key.len, err));

	char hex[2 * POLICY_HASH_SIZE + 1];
	crypto_hash_sha256(hash, (const unsigned char *)buf_str(&key), key.len);
	return remember(reader, AUDIENCE_API, node, sodium_bin2hex(hex, sizeof hex, hash, size),
	                err);
}

int read_secret_value(struct reader *reader, struct jnode node, struct policy_secret *secret,
                      struct error *err)
{
	if (reader->folder) {
		AUTO_BUF struct buf value = BUF_INIT(MAX_FILE_BYTES);
		TRY(read_word(reader, node, "value", MIN_SECRET, MAX_SECRET, &value, err));
		TRY(remember(reader, AUDIENCE_EGRESS, node, buf_str(&value), err));
		TRY(mark_secret(reader, &value, err));
		char fingerprint[FINGERPRINT_TEXT_SIZE];
		fingerprint_make(buf_str(&value), fingerprint);
		TRY(remember(reader, AUDIENCE_API, node, fingerprint, err));
	}
	secret->fingerprint = recall(reader, AUDIENCE_API, node);
	secret->value = recall(reader, AUDIENCE_EGRESS, node);
	return 0;
}

static int read_pem(struct reader *reader, const char *audience, struct jnode node,
                    const char **out, struct error *err)
{
	if (reader->folder) {
		AUTO_BUF struct buf text = BUF_INIT(MAX_FILE_BYTES);
		TRY(read_named_file(reader, node, &text, err));
		TRY(remember(reader, audience, node, buf_str(&text), err));
	}
	*out = recall(reader, audience, node);
	return 0;
}

/* With an empty pass phrase, so that OpenSSL does not ask the terminal for one. */
static bool key_fits(X509 *certificate, const char *pem)
{
	BIO *input = BIO_new_mem_buf(pem, -1);
	EVP_PKEY *key = input ? PEM_read_bio_PrivateKey(input, NULL, NULL, "") : NULL;
	bool fits = key && X509_check_private_key(certificate, key) == 1;
	EVP_PKEY_free(key);
	BIO_free(input);
	return fits;
}

/* Whether the text is one or more sound certificates, the first for `key` if that is given. */
static bool holds_certificates(const char *pem, const char *key)
{
	BIO *input = BIO_new_mem_buf(pem, -1);
	STACK_OF(X509_INFO) *entries = input ? PEM_X509_INFO_read_bio(input, NULL, NULL, "") : NULL;
	X509_INFO *first = sk_X509_INFO_value(entries, 0);
	bool holds = first && first->x509 && (!key || key_fits(first->x509, key));
	sk_X509_INFO_pop_free(entries, X509_INFO_free);
	BIO_free(input);
	ERR_clear_error();
	return holds;
}

static int read_chain(struct reader *reader, const char *audience, struct jnode node,
                      const char **out, struct error *err)
{
	TRY(read_pem(reader, audience, node, out, err));
	if (reader->folder && !holds_certificates(*out, NULL))
		return jnode_fail(node, err, "must name a file of certificates in PEM form");

	/* Another process gets this text whole. */
	if (reader->folder && strstr(*out, "PRIVATE KEY-----") &&
	    strcmp(audience, AUDIENCE_API) != 0)
		return jnode_fail(node, err, "names a file that also holds a private key");
	return 0;
}

int read_certificates(struct reader *reader, struct jnode root, struct error *err)
{
	static const char *const keys[] = {"certificate_file", "key_file", NULL};
	struct policy *policy = reader->policy;
	struct jnode authorities = jnode_get(root, "upstream_ca_file");
	if (authorities.value)
		TRY(read_chain(reader, AUDIENCE_ALL, authorities, &policy->upstream_ca, err));

	struct jnode tls = jnode_get(root, "tls");
	if (!tls.value)
		return 0;
	TRY(jnode_object(tls, keys, err));
	struct jnode key = jnode_get(tls, "key_file");
	TRY(read_chain(reader, AUDIENCE_API, jnode_get(tls, "certificate_file"),
	               &policy->tls_certificate, err));
	TRY(read_pem(reader, AUDIENCE_API, key, &policy->tls_key, err));
	if (reader->folder && !holds_certificates(policy->tls_certificate, policy->tls_key))
		return jnode_fail(key, err,
		                  "must name the certificate's key, in PEM form and not encrypted");
	return 0;
}

void read_strip_credentials(json_t *settings)
{
	size_t i, j;
	json_t *tenant, *secret, *member;
	json_object_del(json_object_get(settings, "cluster"), "key");
	json_array_foreach (json_object_get(settings, "approvers"), i, member)
		json_object_del(member, "key");
	json_array_foreach (json_object_get(settings, "operators"), i, member)
		json_object_del(member, "key");
	json_array_foreach (json_object_get(settings, "tenants"), i, tenant) {
		json_object_del(tenant, "key");
		json_array_foreach (json_object_get(tenant, "secrets"), j, secret)
			json_object_del(secret, "value");
	}
}
