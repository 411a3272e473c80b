/* The streams of http.h: bodies and answers that pass in pieces. */
#include <event2/buffer.h>
#include <event2/bufferevent.h>

#include "common/cleanup.h"
#include "reference-sandbox/api/connection.h"

#define MAX_UNREAD (256 << 10) /* of what a client sends while it is being served */
#define MAX_UNSENT (256 << 10)
#define LATER (BEV_TRIG_DEFER_CALLBACKS | BEV_TRIG_IGNORE_WATERMARKS)

const char *http_header(const struct http_request *request, const char *name)
{
	return http_find(&((const struct connection *)request)->intake.message, name);
}

const struct http_message *http_head(const struct http_request *request)
{
	return &((const struct connection *)request)->intake.message;
}

void http_pause(struct http_request *request, bool paused)
{
	struct connection *connection = (struct connection *)request;
	if (!connection->stream)
		return;
	if (paused) {
		bufferevent_disable(connection->stream, EV_READ);
		evtimer_del(connection->deadline);
		return;
	}
	bufferevent_enable(connection->stream, EV_READ);
	if (connection->has_body_to_come)
		bufferevent_trigger(connection->stream, EV_READ, LATER);
}

void http_follow(struct http_request *request, struct http_flow flow)
{
	struct connection *connection = (struct connection *)request;
	connection->flow = flow;
	if (!connection->stream) { /* it went before anything followed it */
		evtimer_add(connection->deadline, &(struct timeval){0});
		return;
	}
	bufferevent_setwatermark(connection->stream, EV_READ, 0, MAX_UNREAD);
	bufferevent_enable(connection->stream, EV_READ); /* which is how its end is noticed */
	if (!flow.body) /* then it is not the client that keeps the body waiting */
		evtimer_del(connection->deadline);
	if (!flow.body || !connection->has_body_to_come)
		return;
	connection_invite_body(connection);
	bufferevent_trigger(connection->stream, EV_READ, LATER);
}

void http_begin_stream(struct http_request *request, int status, const char *headers,
                       const char *type, uint64_t length)
{
	struct connection *connection = (struct connection *)request;
	if (connection_begin_answer(connection, status, headers, type, length))
		bufferevent_set_timeouts(connection->stream, NULL,
		                         &(struct timeval){.tv_sec = PATIENCE_SEC});
}

bool http_write(struct http_request *request, const void *data, size_t len)
{
	struct connection *connection = (struct connection *)request;
	if (!connection->stream)
		return false;
	struct evbuffer *output = bufferevent_get_output(connection->stream);
	bool is_framed = connection->is_chunked && len;
	if ((is_framed && evbuffer_add_printf(output, "%zx\r\n", len) < 0) ||
	    evbuffer_add(output, data, len) < 0 ||
	    (is_framed && evbuffer_add(output, "\r\n", 2) < 0)) {
		bufferevent_free(TAKE_PTR(connection->stream));
		evtimer_add(connection->deadline, &(struct timeval){0});
		return false;
	}
	connection_hold(connection, LOAD_ANSWERS, evbuffer_get_length(output));
	return evbuffer_get_length(output) < MAX_UNSENT;
}

void http_end_stream(struct http_request *request, bool whole)
{
	struct connection *connection = (struct connection *)request;
	struct bufferevent *stream = connection->stream;
	connection->intake.keep_alive &= whole;
	if (stream && whole && connection->is_chunked)
		bufferevent_write(stream, "0\r\n\r\n", 5);
	if (stream) /* all may have left already */
		bufferevent_trigger(stream, EV_WRITE, LATER);
	connection_end_answer(connection,
	                      stream ? evbuffer_get_length(bufferevent_get_output(stream)) : 0);
}
