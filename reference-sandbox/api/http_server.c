/* The server of http.h: its connections, and their shares. */
#include "reference-sandbox/api/http.h"

#include <arpa/inet.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <event2/listener.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/queue.h>

#include "common/cleanup.h"
#include "common/jsonin.h"
#include "common/text.h"
#include "reference-sandbox/api/connection.h"
#include "reference-sandbox/http/status.h"
#include "reference-sandbox/json/compact.h"

/* Of all parties together. */
#define MAX_WAITING 1024
#define MAX_UPLOADS (256 << 20)

/* Of each. */
#define MAX_SERVING 1024
#define MAX_UNSENT_ANSWERS (64 << 20) /* beyond this, a large one must leave in HASTE_SEC */

#define LARGE_ANSWER (64 << 10)
#define LINGER_SEC 2
#define HASTE_SEC 3
#define ACCEPTS_IN_A_TURN 16

struct http_server {
	struct http_handler handler;
	struct evconnlistener *listener;
	struct event *resume;
	SSL_CTX *tls;
	unsigned accepted;
	struct shares shares;
	TAILQ_HEAD(, connection) connections; /* by when a request last began or was answered */
};

void connection_hold(struct connection *connection, enum load load, size_t amount)
{
	share_hold(&connection->server->shares, &connection->share, load, amount);
}

static void release_body(struct connection *connection)
{
	connection_hold(connection, LOAD_UPLOADS, 0);
	buf_free(&connection->intake.request.body);
}

static void drop(struct connection *connection)
{
	if (connection->stream)
		bufferevent_free(TAKE_PTR(connection->stream));
	if (connection->state == SERVING) { /* the handler still holds the request */
		struct http_flow flow = connection->flow;
		connection->flow = (struct http_flow){0};
		evtimer_del(connection->deadline);
		if (flow.gone)
			flow.gone(flow.context);
		return;
	}
	TAILQ_REMOVE(&connection->server->connections, connection, link);
	share_leave(&connection->server->shares, &connection->share);
	intake_free(&connection->intake);
	if (connection->deadline)
		event_free(connection->deadline);
	free(connection);
}

static void make_newest(struct connection *connection)
{
	TAILQ_REMOVE(&connection->server->connections, connection, link);
	TAILQ_INSERT_TAIL(&connection->server->connections, connection, link);
}

/* The one that is to give way: the oldest of the party that holds the most. */
static struct connection *choose_loser(const struct http_server *server, enum load load)
{
	const struct party *party = shares_heaviest(&server->shares, load);
	struct connection *at = TAILQ_FIRST(&server->connections);
	while (at && (at->share.party != party || !at->share.load[load]))
		at = TAILQ_NEXT(at, link);
	return at;
}

bool http_congested(const struct http_request *request)
{
	const struct connection *connection = (const struct connection *)request;
	return connection->share.party->load[LOAD_ANSWERS] > MAX_UNSENT_ANSWERS / 2;
}

static int patience_sec(const struct connection *connection)
{
	const struct share *share = &connection->share;
	if (connection->state == LINGERING)
		return LINGER_SEC;
	if (share->load[LOAD_ANSWERS] > LARGE_ANSWER &&
	    share->party->load[LOAD_ANSWERS] > MAX_UNSENT_ANSWERS)
		return HASTE_SEC;
	return PATIENCE_SEC;
}

static void enter(struct connection *connection, enum state state)
{
	connection->state = state;
	connection_hold(connection, LOAD_SERVING, state == SERVING);
	connection_hold(connection, LOAD_WAITING, state != SERVING);
	if (state != WRITING)
		connection_hold(connection, LOAD_ANSWERS, 0);
	if (state == SERVING)
		evtimer_del(connection->deadline);
	else
		evtimer_add(connection->deadline,
		            &(struct timeval){.tv_sec = patience_sec(connection)});
	if (state == READING || state == LINGERING)
		bufferevent_enable(connection->stream, EV_READ);
	else
		bufferevent_disable(connection->stream, EV_READ);
}

struct evbuffer *connection_begin_answer(struct connection *connection, int status,
                                         const char *headers, const char *type, uint64_t len)
{
	char framing[48] = "";
	const char *method = connection->intake.request.method;
	if (!connection->stream)
		return NULL;
	struct evbuffer *output = bufferevent_get_output(connection->stream);
	connection->is_chunked =
		len == HTTP_NO_LENGTH && connection->intake.message.parser.http_minor;
	if (connection->is_chunked)
		snprintf(framing, sizeof framing, "Transfer-Encoding: chunked\r\n");
	else if (len != HTTP_NO_LENGTH)
		snprintf(framing, sizeof framing, "Content-Length: %" PRIu64 "\r\n", len);
	evbuffer_add_printf(
		output,
		"HTTP/1.1 %d %s\r\nContent-Type: %s\r\n%s"
		"Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n%s%s\r\n",
		status, http_status_phrase(status), type, framing, headers ? headers : "",
		connection->intake.keep_alive ? "" : "Connection: close\r\n");
	return method && strcmp(method, "HEAD") == 0 ? NULL : output;
}

void connection_end_answer(struct connection *connection, size_t len)
{
	connection->state = WRITING;
	connection->flow = (struct http_flow){0};
	connection->has_body_to_come = false;
	if (!connection->stream) {
		drop(connection);
		return;
	}
	connection_hold(connection, LOAD_ANSWERS, len); /* until the last byte has left */
	release_body(connection);
	enter(connection, WRITING);
}

void http_reply(struct http_request *request, int status, const char *headers, const char *type,
                const char *body, size_t len)
{
	struct connection *connection = (struct connection *)request;
	struct evbuffer *output = connection_begin_answer(connection, status, headers, type, len);
	if (output)
		evbuffer_add(output, body, len);
	connection_end_answer(connection, len);
}

static int add_text(const char *text, size_t len, void *buffer)
{
	return evbuffer_add(buffer, text, len);
}

/* In a buffer whose memory can be handed to the connection, since a copy costs as much again. */
static struct evbuffer *json_line(const json_t *value)
{
	struct evbuffer *text = evbuffer_new();
	if (text && (compact_write(value, COMPACT_AS_INSERTED, add_text, text) < 0 ||
	             evbuffer_add(text, "\n", 1) < 0))
		evbuffer_free(TAKE_PTR(text));
	return text;
}

void http_reply_json(struct http_request *request, int status, json_t *body)
{
	struct connection *connection = (struct connection *)request;
	char headers[64] = "";
	AUTO_JSON json_t *owned = body;
	struct evbuffer *text = json_line(owned);
	if (!text) {
		static const char failure[] = "{\"error\":\"unavailable\"}\n";
		http_reply(request, 503, NULL, "application/json", failure, sizeof failure - 1);
		return;
	}
	json_int_t delay = json_integer_value(json_object_get(owned, "retry_after"));
	if (delay)
		snprintf(headers, sizeof headers, "Retry-After: %lld\r\n", (long long)delay);
	if (status == 401)
		snprintf(headers, sizeof headers, "WWW-Authenticate: Bearer\r\n");
	size_t len = evbuffer_get_length(text);
	struct evbuffer *output =
		connection_begin_answer(connection, status, headers, "application/json", len);
	if (output)
		evbuffer_add_buffer(output, text);
	evbuffer_free(text);
	connection_end_answer(connection, len);
}

void http_reply_error(struct http_request *request, int status, const char *name,
                      const char *message)
{
	char text[512];
	text_printable(text, sizeof text, message, strlen(message));
	http_reply_json(request, status, json_pack("{ss ss}", "error", name, "message", text));
}

void connection_invite_body(struct connection *connection)
{
	static const char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
	if (connection->intake.expects_continue)
		bufferevent_write(connection->stream, go_on, sizeof go_on - 1);
	connection->intake.expects_continue = false;
}

static void admit(struct connection *connection)
{
	struct http_server *server = connection->server;
	struct http_request *request = &connection->intake.request;
	char party[PARTY_NAME_SIZE] = "";
	request->context = server->handler.context;
	request->body.limit = server->handler.body_limit(request);
	server->handler.name_party(request, party, sizeof party);
	share_join(&server->shares, &connection->share, *party ? party : connection->address);
	make_newest(connection);
	connection->has_body_to_come = request->body.limit == HTTP_STREAMED;
	if (!connection->has_body_to_come)
		connection_invite_body(connection);
}

static void count_upload(struct connection *connection)
{
	struct http_server *server = connection->server;
	connection_hold(connection, LOAD_UPLOADS, connection->intake.request.body.len);
	for (struct connection *loser; server->shares.total[LOAD_UPLOADS] > MAX_UPLOADS &&
	                               (loser = choose_loser(server, LOAD_UPLOADS));)
		http_reply_error(&loser->intake.request, 503, "unavailable",
		                 "this client has too many large requests unfinished");
}

static void serve(struct connection *connection)
{
	struct http_request *request = &connection->intake.request;
	if (connection->share.party->load[LOAD_SERVING] >= MAX_SERVING) {
		http_reply_error(request, 503, "unavailable",
		                 "this client has too many requests unanswered");
		return;
	}
	enter(connection, SERVING);
	connection->server->handler.serve(request);
	release_body(connection); /* an exec may be answered minutes later */
}

/* The handler may answer at any piece, which ends this. */
static void pass_body(struct connection *connection, struct evbuffer *input)
{
	struct evbuffer *body = connection->intake.body;
	struct http_flow flow = connection->flow;
	enum intake_progress progress = intake_read_piece(&connection->intake, input);
	size_t len = evbuffer_get_length(body);
	const char *bytes = (const char *)evbuffer_pullup(body, -1);
	if (progress == INTAKE_MALFORMED || (len && !bytes)) {
		drop(connection);
		return;
	}
	if (progress == INTAKE_COMPLETE)
		evtimer_del(connection->deadline);
	else
		evtimer_add(connection->deadline, &(struct timeval){.tv_sec = PATIENCE_SEC});
	if (len)
		flow.body(flow.context, bytes, len);
	evbuffer_drain(body, len);
	if (progress != INTAKE_COMPLETE || !connection->has_body_to_come || !connection->flow.body)
		return;
	connection->has_body_to_come = false;
	connection->flow.body(connection->flow.context, "", 0);
}

static void on_readable(struct bufferevent *stream, void *context)
{
	struct connection *connection = context;
	struct http_request *request = &connection->intake.request;
	struct evbuffer *input = bufferevent_get_input(stream);
	if (connection->state == LINGERING)
		evbuffer_drain(input, evbuffer_get_length(input));
	if (connection->has_body_to_come && connection->flow.body) {
		pass_body(connection, input);
		return;
	}
	if (connection->state != READING)
		return;

	enum intake_progress progress = intake_read(&connection->intake, input);
	if (progress == INTAKE_HEAD_READ) {
		admit(connection);
		progress = connection->has_body_to_come ? INTAKE_COMPLETE
		                                        : intake_read(&connection->intake, input);
	}
	if (progress == INTAKE_COMPLETE)
		serve(connection);
	else if (progress == INTAKE_MALFORMED)
		http_reply_error(request, 400, "bad_request", "the request is not valid HTTP/1.1");
	else if (progress == INTAKE_TOO_LARGE)
		http_reply_error(request, 400, "too_large", "the request is larger than its limit");
	else
		count_upload(connection);
}

static void on_written(struct bufferevent *stream, void *context)
{
	struct connection *connection = context;
	if (evbuffer_get_length(bufferevent_get_output(stream)))
		return;
	if (connection->state == SERVING)
		connection_hold(connection, LOAD_ANSWERS, 0);
	if (connection->state != WRITING) {
		if (connection->flow.drained)
			connection->flow.drained(connection->flow.context);
		return;
	}
	if (connection->intake.keep_alive) {
		make_newest(connection);
		intake_reset(&connection->intake);
		enter(connection, READING);
		on_readable(stream, connection);
		return;
	}
	if (connection->server->tls)
		SSL_shutdown(bufferevent_openssl_get_ssl(stream));
	shutdown(bufferevent_getfd(stream), SHUT_WR);
	enter(connection, LINGERING);
}

static void on_trouble(struct bufferevent *stream, short what, void *context)
{
	(void)stream;
	if (what & (BEV_EVENT_EOF | BEV_EVENT_ERROR | BEV_EVENT_TIMEOUT))
		drop(context);
}

static void on_deadline(evutil_socket_t fd, short what, void *context)
{
	(void)fd, (void)what;
	drop(context);
}

static struct bufferevent *open_stream(struct event_base *base, int fd, SSL_CTX *tls)
{
	int options = BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS;
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
	if (!tls)
		return bufferevent_socket_new(base, fd, options);
	SSL *session = SSL_new(tls);
	return session ? bufferevent_openssl_socket_new(base, fd, session,
	                                                BUFFEREVENT_SSL_ACCEPTING, options)
	               : NULL;
}

/* One customer has all the addresses of an IPv6 /64. */
static void name_address(const struct sockaddr *peer, char out[INET6_ADDRSTRLEN])
{
	if (peer->sa_family != AF_INET6) {
		inet_ntop(AF_INET, &((const struct sockaddr_in *)peer)->sin_addr, out,
		          INET6_ADDRSTRLEN);
		return;
	}
	struct in6_addr address = ((const struct sockaddr_in6 *)peer)->sin6_addr;
	if (!IN6_IS_ADDR_V4MAPPED(&address))
		memset(address.s6_addr + 8, 0, 8);
	inet_ntop(AF_INET6, &address, out, INET6_ADDRSTRLEN);
}

static void rest(struct http_server *server, int milliseconds)
{
	evconnlistener_disable(server->listener);
	evtimer_add(server->resume, &(struct timeval){.tv_usec = 1000L * milliseconds});
}

static void on_accept(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *peer,
                      int peer_len, void *context)
{
	struct http_server *server = context;
	struct event_base *base = evconnlistener_get_base(listener);
	struct connection *connection = calloc(1, sizeof *connection);
	(void)peer_len;
	if (!connection) {
		close(fd);
		return;
	}
	for (struct connection *loser; server->shares.total[LOAD_WAITING] >= MAX_WAITING &&
	                               (loser = choose_loser(server, LOAD_WAITING));)
		drop(loser);

	/* A flood must not push a new client out before it has been read, and has said who it is.
	 */
	if (++server->accepted % ACCEPTS_IN_A_TURN == 0)
		rest(server, 0);

	connection->server = server;
	TAILQ_INSERT_TAIL(&server->connections, connection, link);
	intake_reset(&connection->intake);
	name_address(peer, connection->address);
	if (share_join(&server->shares, &connection->share, connection->address) == 0)
		connection->deadline = evtimer_new(base, on_deadline, connection);
	connection->stream = connection->deadline ? open_stream(base, fd, server->tls) : NULL;
	if (!connection->stream) {
		close(fd);
		drop(connection);
		return;
	}
	bufferevent_setcb(connection->stream, on_readable, on_written, on_trouble, connection);
	enter(connection, READING);
}

/* Out of descriptors, most likely. The listener stays readable, so rest instead of spinning. */
static void on_accept_failure(struct evconnlistener *listener, void *context)
{
	(void)listener;
	rest(context, 100);
}

static void on_resume(evutil_socket_t fd, short what, void *context)
{
	(void)fd, (void)what;
	evconnlistener_enable(((struct http_server *)context)->listener);
}

int http_start(struct event_base *base, int listener, const struct http_handler *handler,
               struct http_server **out, struct error *err)
{
	struct http_server *server = *out = calloc(1, sizeof *server);
	if (!server)
		return fail_errno(err, "start the API");
	server->handler = *handler;
	TAILQ_INIT(&server->connections);
	server->resume = evtimer_new(base, on_resume, server);
	server->listener =
		evconnlistener_new(base, on_accept, server,
	                           LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, listener);
	if (!server->resume || !server->listener)
		return fail(err, ENOMEM, "start the API: out of memory");
	evconnlistener_set_error_cb(server->listener, on_accept_failure);
	return 0;
}

void http_use_tls(struct http_server *server, SSL_CTX *tls)
{
	SSL_CTX_free(server->tls);
	server->tls = tls;
}

bool http_busy(const struct http_server *server)
{
	for (struct connection *at = TAILQ_FIRST(&server->connections); at;
	     at = TAILQ_NEXT(at, link))
		if (at->state == SERVING || at->state == WRITING)
			return true;
	return false;
}
