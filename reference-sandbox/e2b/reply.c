#include "reference-sandbox/e2b/reply.h"

#include <arpa/inet.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/e2b/translate.h"
#include "reference-sandbox/json/compact.h"

#define MAX_MESSAGE 1024

/* The clients know a sandbox that has ended by the last three words. */
#define GONE "the sandbox was not found"

struct fault {
	int status;
	const char *code; /* Connect's */
};

static struct fault fault_of_status(int status)
{
	static const struct fault faults[] = {
		{400, "invalid_argument"},   {401, "unauthenticated"}, {403, "permission_denied"},
		{404, "not_found"},          {409, "aborted"},         {413, "resource_exhausted"},
		{429, "resource_exhausted"}, {501, "unimplemented"},
	};
	for (size_t i = 0; i < ARRAY_LEN(faults); i++)
		if (faults[i].status == status)
			return faults[i];
	return (struct fault){status, "unavailable"};
}

static struct fault fault_of(enum outcome outcome, const json_t *fields)
{
	static const struct {
		enum outcome outcome;
		const char *key, *value;
		struct fault fault;
	} special[] = {
		{OUTCOME_FILE_ERROR, "reason", "not_found", {404, "not_found"}},
		{OUTCOME_FILE_ERROR, "reason", "exists", {409, "already_exists"}},
		{OUTCOME_FILE_ERROR, "reason", "permission", {403, "permission_denied"}},
		{OUTCOME_RESOURCE_LIMIT, "resource", "disk", {507, "resource_exhausted"}},
		{OUTCOME_RESOURCE_LIMIT, "resource", "time", {413, "deadline_exceeded"}},
	};
	for (size_t i = 0; i < ARRAY_LEN(special); i++)
		if (special[i].outcome == outcome &&
		    strcmp(jtext(fields, special[i].key), special[i].value) == 0)
			return special[i].fault;
	return fault_of_status(outcome == OUTCOME_GONE         ? 502
	                       : outcome == OUTCOME_FILE_ERROR ? 400
	                                                       : call_status(outcome));
}

static bool is_connect(const struct http_request *request)
{
	return text_starts_with(request->path, "/process.") ||
	       text_starts_with(request->path, "/filesystem.");
}

static bool has_type(const struct http_request *request, const char *prefix)
{
	const char *type = http_header(request, "Content-Type");
	return type && text_starts_with(type, prefix);
}

static int add_text(const char *text, size_t len, void *out)
{
	return buf_append(out, text, len);
}

int e2b_append_json(struct buf *out, const json_t *value)
{
	return compact_write(value, COMPACT_AS_INSERTED, add_text, out) < 0 ? -ENOMEM : 0;
}

int e2b_frame(struct buf *out, unsigned char flags, const json_t *value)
{
	size_t start = out->len;
	TRY(buf_append(out, (unsigned char[E2B_FRAME_HEAD]){flags}, E2B_FRAME_HEAD));
	TRY(e2b_append_json(out, value));
	uint32_t len = htonl(out->len - start - E2B_FRAME_HEAD);
	memcpy(out->data + start + 1, &len, sizeof len);
	return 0;
}

/* Releases `body`, which lacks only its code. A stream's error has the status 200. */
static void send_error(struct http_request *request, struct fault fault, json_t *body)
{
	json_object_set_new(body, "code",
	                    is_connect(request) ? json_string(fault.code)
	                                        : json_integer(fault.status));
	if (!is_connect(request) || !has_type(request, E2B_STREAM_TYPE)) {
		http_reply_json(request, fault.status, body);
		return;
	}
	AUTO_JSON json_t *last = json_pack("{so}", "error", body);
	AUTO_BUF struct buf frame = BUF_INIT(SMALL_BODY);
	if (e2b_frame(&frame, E2B_FRAME_LAST, last) < 0)
		http_reply_json(request, 503, NULL);
	else
		http_reply(request, 200, NULL, E2B_STREAM_TYPE, frame.data, frame.len);
}

void e2b_refuse(struct http_request *request, int status, const char *error, const char *message)
{
	char text[MAX_MESSAGE];
	text_printable(text, sizeof text, message, strlen(message));
	send_error(request, fault_of_status(status),
	           json_pack("{ss ss}", "error", error, "message", text));
}

void e2b_refuse_unoffered(struct http_request *request, const char *what)
{
	struct error err;
	error_format(&err, "refbox does not offer %s", what);
	e2b_refuse_unread(request, -ENOTSUP, &err);
}

void e2b_refuse_unread(struct http_request *request, int rc, const struct error *err)
{
	if (rc == -ENOTSUP)
		e2b_refuse(request, 501, "not_offered", err->text);
	else if (rc == -ENOMEM)
		e2b_refuse(request, 503, outcome_errors[OUTCOME_UNAVAILABLE], "out of memory");
	else
		e2b_refuse(request, 400, outcome_errors[OUTCOME_BAD_REQUEST], err->text);
}

/* To a sandbox's own routes, 404 would mean that a file or a process is missing. */
void e2b_refuse_gone(struct http_request *request)
{
	bool is_of_life = text_starts_with(request->path, "/sandboxes") ||
	                  text_starts_with(request->path, "/v2/");
	e2b_refuse(request, is_of_life ? 404 : 502, outcome_errors[OUTCOME_NOT_FOUND], GONE);
}

json_t *e2b_explain(enum outcome outcome, const json_t *fields)
{
	const char *message = outcome == OUTCOME_GONE ? GONE : jtext(fields, "message");
	const char *reason = jtext(fields, "reason");
	const char *proposal = jtext(fields, "proposal_id");
	if (outcome == OUTCOME_APPROVAL_REQUIRED)
		return json_sprintf("%s: repeat this call once %s is approved",
		                    outcome_errors[outcome], proposal);
	if (outcome == OUTCOME_CAPACITY && !*message)
		message = "there is no room for another just now";
	return json_sprintf("%s: %s%s%s%s", outcome_errors[outcome], message, *reason ? " (" : "",
	                    reason, *reason ? ")" : "");
}

static json_t *describe_error(enum outcome outcome, const json_t *fields)
{
	return json_pack("{ss so sO* sO* sO*}", "error", outcome_errors[outcome], "message",
	                 e2b_explain(outcome, fields), "reason", json_object_get(fields, "reason"),
	                 "proposal_id", json_object_get(fields, "proposal_id"), "retry_after",
	                 json_object_get(fields, "retry_after"));
}

json_t *e2b_stream_error(enum outcome outcome, const json_t *fields)
{
	json_t *error = describe_error(outcome, fields);
	json_object_set_new(error, "code", json_string(fault_of(outcome, fields).code));
	return error;
}

void e2b_refuse_outcome(struct http_request *request, enum outcome outcome, json_t *fields)
{
	AUTO_JSON json_t *owned = fields;
	if (!owned || !outcome_errors[outcome])
		e2b_refuse_unread(request, -ENOMEM, NULL);
	else
		send_error(request, fault_of(outcome, owned), describe_error(outcome, owned));
}

void e2b_reply_empty(struct http_request *request)
{
	http_reply(request, 204, NULL, "application/json", "", 0);
}

bool e2b_parse(const struct call *call, struct jdoc *body)
{
	struct error err;
	struct http_request *request = call->request;
	if (has_type(request, "application/proto") ||
	    has_type(request, "application/connect+proto") ||
	    has_type(request, "application/grpc")) {
		e2b_refuse_unoffered(request, "binary messages: send JSON");
		return false;
	}
	int rc = e2b_read_body(body, call->body, has_type(request, E2B_STREAM_TYPE), &err);
	if (rc < 0)
		e2b_refuse_unread(request, rc, &err);
	return rc == 0;
}
