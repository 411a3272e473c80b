/*
 * Writing files: one as the request's body, or several as a form. Each is an upload_file of its
 * own. While one is inspected and written the body waits, so little of it is ever held.
 */
#include <string.h>
#include <strings.h>

#include "common/cleanup.h"
#include "reference-sandbox/e2b/e2b.h"
#include "reference-sandbox/e2b/exchange.h"
#include "reference-sandbox/e2b/multipart.h"
#include "reference-sandbox/e2b/translate.h"
#include "reference-sandbox/requests/bodies.h"

#define MAX_UNREAD (4 << 20) /* several times what the server gives at once */
#define FORM_TYPE "multipart/form-data"

struct upload {
	struct exchange exchange;
	json_t *query, *written;
	char path[E2B_PATH_SIZE];
	bool is_form;
	struct multipart form;
	struct buf unread;
	bool is_listening, has_arrived; /* the latter once all of the body has */
	enum {
		BETWEEN_FILES,
		RECEIVING,
		WAITING, /* for the gate */
		REFUSED,
	} stage;
	struct answer refusal;
	bool is_advancing; /* the gate may call back from within any call */
};

static void advance(struct upload *upload);

static void release(struct exchange *exchange)
{
	struct upload *upload = (struct upload *)exchange;
	json_decref(upload->query);
	json_decref(upload->written);
	buf_free(&upload->unread);
}

static void refuse(struct upload *upload, enum outcome outcome, json_t *fields)
{
	upload->stage = REFUSED;
	upload->refusal = (struct answer){outcome, fields};
}

static void refuse_malformed(struct upload *upload, const char *message)
{
	refuse(upload, OUTCOME_BAD_REQUEST, json_pack("{ss}", "message", message));
}

static void on_wants_upload(struct peer *peer)
{
	struct upload *upload = (struct upload *)peer;
	upload->stage = RECEIVING;
	advance(upload);
}

static json_t *describe_written(const char *path)
{
	const char *slash = strrchr(path, '/');
	return json_pack("{ss ss so}", "name", slash ? slash + 1 : path, "type", "file", "path",
	                 e2b_show_path(path));
}

static void on_written(struct exchange *exchange, enum outcome outcome, json_t *fields)
{
	struct upload *upload = (struct upload *)exchange;
	AUTO_JSON json_t *result = fields;
	upload->stage = BETWEEN_FILES;
	if (outcome != OUTCOME_DONE)
		refuse(upload, outcome, TAKE_PTR(result));
	else if (json_array_append_new(upload->written, describe_written(upload->path)) < 0)
		refuse(upload, OUTCOME_UNAVAILABLE, NULL);
	advance(upload);
}

/* A path in the query is that of the only file. */
static void begin_file(struct upload *upload, const char *name)
{
	struct error err;
	const char *only = jtext(upload->query, "path");
	AUTO_JSON json_t *given = json_string(*only ? only : name);
	if (*only && json_array_size(upload->written)) {
		refuse_malformed(upload, "path: is for one file, and the form has more");
	} else if (!json_string_length(given)) {
		refuse_malformed(upload, "path: each file needs one, in UTF-8");
	} else if (e2b_resolve_path(json_string_value(given), upload->path, &err) < 0) {
		refuse_malformed(upload, err.text);
	} else {
		upload->stage = WAITING;
		exchange_operate(&upload->exchange, "upload_file",
		                 json_pack("{ss}", "path", upload->path));
	}
}

static void end_file(struct upload *upload)
{
	upload->stage = WAITING;
	gate_upload(&upload->exchange.peer, "", 0);
}

/* Each takes one step, and returns false if it needs more of the body for that. */
static bool step_through_form(struct upload *upload)
{
	struct error err;
	enum multipart_event event;
	struct buf *unread = &upload->unread;
	ssize_t len = multipart_read(&upload->form, unread->data, unread->len, &event, &err);
	if (len < 0)
		refuse_malformed(upload, err.text);
	else if (!len && upload->has_arrived && upload->form.stage != MULTIPART_COMPLETE)
		refuse_malformed(upload, "request: ends before its last boundary");
	else if (event == MULTIPART_FILE)
		begin_file(upload, upload->form.name);
	else if (event == MULTIPART_CONTENT)
		gate_upload(&upload->exchange.peer, unread->data, len);
	else if (event == MULTIPART_FILE_END)
		end_file(upload);
	if (len > 0)
		buf_consume(unread, len);
	return len || upload->stage == REFUSED;
}

static bool step_through_body(struct upload *upload)
{
	if (json_array_size(upload->written))
		return false;
	if (upload->stage == BETWEEN_FILES) {
		begin_file(upload, "");
	} else if (upload->unread.len) {
		gate_upload(&upload->exchange.peer, upload->unread.data, upload->unread.len);
		buf_reset(&upload->unread);
	} else if (upload->has_arrived) {
		end_file(upload);
	} else {
		return false;
	}
	return true;
}

static void on_body(void *context, const char *data, size_t len)
{
	struct upload *upload = context;
	upload->has_arrived = !len;
	if (buf_append(&upload->unread, data, len) < 0)
		refuse(upload, OUTCOME_UNAVAILABLE, NULL);
	advance(upload);
}

static void advance(struct upload *upload)
{
	struct exchange *exchange = &upload->exchange;
	if (upload->is_advancing)
		return;
	upload->is_advancing = true;
	while (upload->stage < WAITING &&
	       (upload->is_form ? step_through_form : step_through_body)(upload))
		continue;
	upload->is_advancing = false;

	if (upload->stage == REFUSED)
		exchange_refuse(exchange, upload->refusal.outcome, upload->refusal.fields);
	else if (upload->stage == BETWEEN_FILES && upload->has_arrived)
		exchange_reply(exchange, json_incref(upload->written));
	else if (upload->is_listening != (upload->stage != WAITING))
		exchange_listen(exchange, (upload->is_listening ^= true) ? on_body : NULL);
}

static void receive(struct call *call)
{
	static const struct exchange_steps steps = {
		.ended = on_written, .wants_upload = on_wants_upload, .release = release};
	struct error err;
	const char *type = http_header(call->request, "Content-Type");
	struct upload *upload = exchange_new(call, sizeof *upload, &steps);
	if (!upload)
		return;
	upload->query = body_read_query(call->request->query);
	upload->written = json_array();
	upload->unread = BUF_INIT(MAX_UNREAD);
	upload->is_form = type && strncasecmp(type, FORM_TYPE, strlen(FORM_TYPE)) == 0;
	if (!upload->query)
		refuse_malformed(upload,
		                 "the query must be NAME=VALUE pairs in percent-encoded UTF-8");
	else if (upload->is_form && multipart_begin(&upload->form, type, &err) < 0)
		refuse_malformed(upload, err.text);
	advance(upload);
}

const struct route e2b_upload_routes[] = {
	{"POST", "/files", TOKEN, HTTP_STREAMED, receive},
	{0},
};
