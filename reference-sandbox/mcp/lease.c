#include "reference-sandbox/mcp/lease.h"

#include <ctype.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"

#define MAX_PROPOSALS 256
#define MAX_NAME 100 /* of the part that the model chose */

int lease_init(struct lease *lease, struct error *err)
{
	lease->proposals = json_object();
	lease->saved = json_object();
	return lease->proposals && lease->saved ? 0 : fail(err, ENOMEM, "out of memory");
}

void lease_free(struct lease *lease)
{
	json_decref(TAKE_PTR(lease->created));
	json_decref(TAKE_PTR(lease->proposals));
	json_decref(TAKE_PTR(lease->saved));
}

struct client_request lease_request(const struct lease *lease, const char *route, json_t *body,
                                    char path[LEASE_PATH_SIZE])
{
	snprintf(path, LEASE_PATH_SIZE, "/v1/sandboxes/%s/%s", jtext(lease->created, "sandbox_id"),
	         route);
	return (struct client_request){.path = path,
	                               .body = body,
	                               .bearer = jtext(lease->created, "execution_token"),
	                               .timeout_sec = LEASE_PATIENCE_SEC};
}

static const char *digest_of(json_t *call, char out[DIGEST_SIZE])
{
	AUTO_FREE char *text = json_dumps(call, JSON_COMPACT | JSON_SORT_KEYS);
	file_digest_bytes(text ? text : "", text ? strlen(text) : 0, out);
	return out;
}

json_t *lease_proposal(const struct lease *lease, json_t *call)
{
	char digest[DIGEST_SIZE];
	return json_object_size(lease->proposals)
	               ? json_object_get(lease->proposals, digest_of(call, digest))
	               : NULL;
}

/* A call that was turned away before its approval was looked at has not used that up. */
void lease_note_answer(struct lease *lease, json_t *call, json_t *answer)
{
	char digest[DIGEST_SIZE];
	json_t *proposals = lease->proposals;
	const char *error = jtext(answer, "error");
	if (strcmp(error, "approval_required") == 0) {
		if (json_object_size(proposals) == MAX_PROPOSALS)
			json_object_del(proposals,
			                json_object_iter_key(json_object_iter(proposals)));
		json_object_set(proposals, digest_of(call, digest),
		                json_object_get(answer, "proposal_id"));
	} else if (json_object_size(proposals) && *jtext(answer, "evidence_id") &&
	           strcmp(error, "breaker_open") != 0) {
		json_object_del(proposals, digest_of(call, digest));
	}
}

/* Keeps the end, where the extension is, and nothing that a shell or a terminal would act on. */
static void append_name(struct buf *path, const char *source)
{
	const char *slash = strrchr(source, '/');
	const char *name = slash ? slash + 1 : source;
	for (size_t left = strlen(name), len; left; name += len, left -= len) {
		char shown[32];
		uint32_t code = 0;
		len = text_decode_utf8(name, left, &code);
		bool is_plain = code < 0x80
		                        ? len && (isalnum((int)code) || strchr(".-", (int)code))
		                        : *text_printable(shown, sizeof shown, name, len) != '\\';
		len += !len;
		if (left <= MAX_NAME)
			buf_append(path, is_plain ? name : "_", is_plain ? len : 1);
	}
}

/*
 * The digest in front keeps a name from being one that a tool obeys, or another file's. The same
 * bytes are saved once, so that the tenant's quota bounds the folder too.
 */
int lease_save(struct lease *lease, const char *source, const char *digest, const struct buf *bytes,
               json_t **path, struct error *err)
{
	char found[DIGEST_SIZE];
	file_digest_bytes(buf_str(bytes), bytes->len, found);
	if (strcmp(found, digest) != 0)
		return fail(err, EBADMSG, "the bytes that came are not the export's");
	if (!json_object_get(lease->saved, digest)) {
		AUTO_BUF struct buf name = BUF_INIT(PATH_MAX + 2 * MAX_NAME);
		buf_printf(&name, "%s/%.16s-", lease->exports, found + strlen("sha256:"));
		append_name(&name, source);
		if (name.overflowed ||
		    json_object_set_new(lease->saved, digest, json_string(name.data)) < 0)
			return fail(err, ENOMEM, "out of memory");
	}
	*path = json_object_get(lease->saved, digest);
	return file_replace(AT_FDCWD, json_string_value(*path), 0600, buf_str(bytes), bytes->len,
	                    err);
}
