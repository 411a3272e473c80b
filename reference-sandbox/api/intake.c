#include "reference-sandbox/api/intake.h"

#include <string.h>
#include <strings.h>

#include "common/cleanup.h"

static enum intake_progress read_head(struct intake *intake, struct evbuffer *in)
{
	struct http_message *message = &intake->message;
	struct http_request *request = &intake->request;
	int rc = http_read(message, in, NULL);
	if (rc < 0)
		return rc == -EFBIG ? INTAKE_TOO_LARGE : INTAKE_MALFORMED;
	if (message->stage == HTTP_IN_HEAD)
		return INTAKE_NEEDS_MORE;
	if (http_count(message, "Authorization") > 1)
		return INTAKE_MALFORMED;

	request->path = strdup(http_target(message));
	intake->body = evbuffer_new();
	if (!request->path || !intake->body)
		return INTAKE_TOO_LARGE;
	request->query = strchrnul(request->path, '?');
	if (*request->query)
		*request->query++ = '\0';
	request->method = http_method(message);
	request->authorization = http_find(message, "Authorization");
	const char *expectation = http_find(message, "Expect");
	intake->expects_continue = expectation && strcasecmp(expectation, "100-continue") == 0;
	return INTAKE_HEAD_READ;
}

enum intake_progress intake_read_piece(struct intake *intake, struct evbuffer *in)
{
	struct http_message *message = &intake->message;
	if (http_read(message, in, intake->body) < 0)
		return INTAKE_MALFORMED;
	if (message->stage != HTTP_COMPLETE)
		return INTAKE_NEEDS_MORE;
	intake->keep_alive = message->keep_alive && message->parser.http_minor > 0;
	return INTAKE_COMPLETE;
}

static enum intake_progress read_body(struct intake *intake, struct evbuffer *in)
{
	struct http_message *message = &intake->message;
	struct buf *body = &intake->request.body;
	if (message->length != HTTP_NO_LENGTH && message->length > body->limit)
		return INTAKE_TOO_LARGE;
	enum intake_progress progress = intake_read_piece(intake, in);
	if (progress == INTAKE_MALFORMED)
		return progress;
	size_t len = evbuffer_get_length(intake->body);
	const unsigned char *bytes = evbuffer_pullup(intake->body, -1);
	if (len && (!bytes || buf_append(body, bytes, len) < 0)) {
		intake->keep_alive = false;
		return INTAKE_TOO_LARGE;
	}
	evbuffer_drain(intake->body, len);
	return progress;
}

enum intake_progress intake_read(struct intake *intake, struct evbuffer *in)
{
	return intake->message.stage == HTTP_IN_HEAD ? read_head(intake, in)
	                                             : read_body(intake, in);
}

void intake_free(struct intake *intake)
{
	buf_free(&intake->request.body);
	free(TAKE_PTR(intake->request.path));
	http_free(&intake->message);
	if (intake->body)
		evbuffer_free(TAKE_PTR(intake->body));
}

void intake_reset(struct intake *intake)
{
	intake_free(intake);
	*intake = (struct intake){0};
	http_begin(&intake->message, HTTP_REQUEST);
	intake->message.text.limit = INTAKE_MAX_HEAD;
}
