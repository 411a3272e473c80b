#include "reference-sandbox/sharing/link.h"

#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <string.h>

#include "common/channel.h"
#include "common/cleanup.h"

#define CONNECT_SEC 5
#define IDLE_SEC 15 /* well within the 30 s for which a replica waits for the next request */
#define MAX_IDLE 8
#define MAX_DIALLING 2048
#define MAX_ASKED 8

struct link {
	struct endpoint *to;
	const struct link_handler *handler; /* NULL while it is idle */
	void *context;
	struct event *dial;         /* until the supervisor has answered */
	struct bufferevent *stream; /* from then on */
	struct evbuffer *early;     /* what was written before */
	struct event *patience;     /* for the handshake, and later for the next request */
	struct event *limit;
	const char *failure; /* that `patience` is to report */
	bool is_in_line, is_dialling, is_sent;
	struct http_message reply;
	struct evbuffer *body;
	LIST_ENTRY(link) idle;
	TAILQ_ENTRY(link) line;
};

static void advance_line(struct switchboard *switchboard);

void switchboard_init(struct switchboard *switchboard, struct event_base *base, int supervisor)
{
	*switchboard = (struct switchboard){.base = base, .supervisor = supervisor};
	TAILQ_INIT(&switchboard->line);
}

static void set_dialling(struct link *link, bool is_dialling)
{
	link->to->dialling += is_dialling;
	link->to->dialling -= link->is_dialling;
	link->is_dialling = is_dialling;
}

static void end_dial(struct link *link)
{
	int channel = event_get_fd(link->dial);
	event_free(TAKE_PTR(link->dial));
	close(channel);
	link->to->switchboard->asked--;
	advance_line(link->to->switchboard);
}

static void release(struct link *link)
{
	set_dialling(link, false);
	if (link->is_in_line)
		TAILQ_REMOVE(&link->to->switchboard->line, link, line);
	if (link->dial)
		end_dial(link);
	if (link->stream)
		bufferevent_free(link->stream);
	if (link->patience)
		event_free(link->patience);
	if (link->limit)
		event_free(link->limit);
	if (link->early)
		evbuffer_free(link->early);
	if (link->body)
		evbuffer_free(link->body);
	http_free(&link->reply);
	free(link);
}

void link_cancel(struct link *link)
{
	release(link);
}

static struct link *take_idle(struct link *link)
{
	LIST_REMOVE(link, idle);
	link->to->idle_count--;
	evtimer_del(link->patience);
	return link;
}

static void close_idle(struct endpoint *endpoint)
{
	for (struct link *next, *link = LIST_FIRST(&endpoint->idle); link; link = next) {
		next = LIST_NEXT(link, idle);
		release(take_idle(link));
	}
}

void endpoint_move(struct endpoint *endpoint, const char *address)
{
	if (strcmp(endpoint->address, address) == 0)
		return;
	snprintf(endpoint->address, sizeof endpoint->address, "%s", address);
	close_idle(endpoint);
}

/* Whatever broke this connection has probably broken the idle ones, which would not show it. */
static void give_up(struct link *link, const char *failure)
{
	const struct link_handler *handler = link->handler;
	void *context = link->context;
	if (!handler) {
		release(take_idle(link));
		return;
	}
	close_idle(link->to);
	release(link);
	handler->end(context, failure);
}

static void finish(struct link *link)
{
	const struct link_handler *handler = TAKE_PTR(link->handler);
	void *context = link->context;
	struct endpoint *to = link->to;
	if (link->is_sent && link->reply.keep_alive && to->idle_count < MAX_IDLE &&
	    !evbuffer_get_length(bufferevent_get_output(link->stream)) &&
	    !evbuffer_get_length(bufferevent_get_input(link->stream))) {
		LIST_INSERT_HEAD(&to->idle, link, idle);
		to->idle_count++;
		evtimer_del(link->limit);
		evtimer_add(link->patience, &(struct timeval){.tv_sec = IDLE_SEC});
		link_pause(link, false);
	} else {
		release(link);
	}
	handler->end(context, NULL);
}

/* Returns 0, -ECANCELED if the handler wants no more, or another negative errno. */
static int read_reply(struct link *link, struct evbuffer *input)
{
	struct http_message *reply = &link->reply;
	if (reply->stage == HTTP_IN_HEAD) {
		TRY(http_read(reply, input, link->body));
		if (reply->stage == HTTP_IN_HEAD)
			return 0;
		if (!link->handler->head(link->context, reply))
			return -ECANCELED;
	}
	TRY(http_read(reply, input, link->body));
	size_t len = evbuffer_get_length(link->body);
	const char *bytes = (const char *)evbuffer_pullup(link->body, -1);
	if (len && !bytes)
		return -ENOMEM;
	if (len && !link->handler->body(link->context, bytes, len))
		return -ECANCELED;
	evbuffer_drain(link->body, len);
	return 0;
}

static void on_readable(struct bufferevent *stream, void *context)
{
	struct link *link = context;
	int rc = link->handler ? read_reply(link, bufferevent_get_input(stream)) : -EPROTO;
	if (rc == -ECANCELED)
		release(link);
	else if (rc < 0)
		give_up(link, "its answer is not valid HTTP");
	else if (link->reply.stage == HTTP_COMPLETE)
		finish(link);
}

static void on_written(struct bufferevent *stream, void *context)
{
	struct link *link = context;
	if (link->handler && link->handler->drained &&
	    !evbuffer_get_length(bufferevent_get_output(stream)))
		link->handler->drained(link->context);
}

static void on_event(struct bufferevent *stream, short what, void *context)
{
	struct link *link = context;
	if (!(what & (BEV_EVENT_EOF | BEV_EVENT_ERROR))) {
		set_dialling(link, false);
		evtimer_del(link->patience);
		return;
	}
	bool is_refused = false;
	for (unsigned long code; (code = bufferevent_get_openssl_error(stream));)
		is_refused |= ERR_GET_LIB(code) == ERR_LIB_SSL;
	ERR_clear_error();
	give_up(link, !link->is_dialling ? "the connection broke"
	              : is_refused       ? "the TLS handshake failed"
	                                 : "it cannot be reached");
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
	struct link *link = context;
	(void)fd, (void)what;
	give_up(link, link->failure ? link->failure : "it did not answer in time");
}

/* An exec may be silent for a day, so only TCP can tell that its replica's node has died. */
static void tune(int fd)
{
	static const struct {
		int level, name, value;
	} options[] = {
		{IPPROTO_TCP, TCP_NODELAY, 1},          {SOL_SOCKET, SO_KEEPALIVE, 1},
		{IPPROTO_TCP, TCP_KEEPIDLE, 10},        {IPPROTO_TCP, TCP_KEEPINTVL, 5},
		{IPPROTO_TCP, TCP_USER_TIMEOUT, 35000},
	};
	for (size_t i = 0; i < ARRAY_LEN(options); i++)
		setsockopt(fd, options[i].level, options[i].name, &options[i].value, sizeof(int));
}

static void on_dialled(evutil_socket_t channel, short what, void *context)
{
	struct link *link = context;
	struct error ignored;
	char byte;
	AUTO_FDS struct channel_fds fds = {0};
	(void)what;
	bool has_socket = channel_receive(channel, &byte, 1, &fds, &ignored) == 1 && fds.count == 1;
	end_dial(link);
	SSL *tls = has_socket ? link->to->secure(link->to->context) : NULL;
	if (tls)
		link->stream = bufferevent_openssl_socket_new(
			link->to->switchboard->base, fds.fd[0], tls, BUFFEREVENT_SSL_CONNECTING,
			BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS);
	if (!link->stream) {
		give_up(link, "it cannot be reached");
		return;
	}
	tune(fds.fd[--fds.count]);
	bufferevent_setcb(link->stream, on_readable, on_written, on_event, link);
	bufferevent_enable(link->stream, EV_READ | EV_WRITE);
	if (bufferevent_write_buffer(link->stream, link->early) < 0)
		give_up(link, "out of memory");
}

static int ask_supervisor(struct link *link)
{
	struct error ignored;
	struct request request = {.type = REQUEST_DIAL};
	struct switchboard *switchboard = link->to->switchboard;
	int ends[2];
	TRY(channel_pair(ends, &ignored));
	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	memcpy(request.peer, link->to->address, sizeof request.peer);
	TRY(channel_send(switchboard->supervisor, &request, sizeof request,
	                 &(struct channel_fds){1, {theirs}}, &ignored));
	link->dial = event_new(switchboard->base, ours, EV_READ, on_dialled, link);
	if (!link->dial)
		return -ENOMEM;
	take_fd(&ours);
	switchboard->asked++;
	return event_add(link->dial, NULL);
}

static void fail_soon(struct link *link)
{
	link->failure = "no more connections can be opened";
	evtimer_add(link->patience, &(struct timeval){0});
}

static void advance_line(struct switchboard *switchboard)
{
	for (struct link *link;
	     switchboard->asked < MAX_ASKED && (link = TAILQ_FIRST(&switchboard->line));) {
		TAILQ_REMOVE(&switchboard->line, link, line);
		link->is_in_line = false;
		if (ask_supervisor(link) < 0)
			fail_soon(link);
	}
}

static struct link *dial(struct endpoint *to)
{
	struct link *link = malloc(sizeof *link);
	if (!link)
		return NULL;
	*link = (struct link){.to = to,
	                      .early = evbuffer_new(),
	                      .body = evbuffer_new(),
	                      .patience = evtimer_new(to->switchboard->base, on_timer, link),
	                      .limit = evtimer_new(to->switchboard->base, on_timer, link)};
	if (!link->early || !link->body || !link->patience || !link->limit) {
		release(link);
		return NULL;
	}
	set_dialling(link, true);
	if (to->dialling > MAX_DIALLING) {
		fail_soon(link);
		return link;
	}
	evtimer_add(link->patience, &(struct timeval){.tv_sec = CONNECT_SEC});
	link->is_in_line = true;
	TAILQ_INSERT_TAIL(&to->switchboard->line, link, line);
	advance_line(to->switchboard);
	return link;
}

struct link *link_open(struct endpoint *to, const char *method, const struct link_handler *handler,
                       void *context)
{
	struct link *link = LIST_EMPTY(&to->idle) ? dial(to) : take_idle(LIST_FIRST(&to->idle));
	if (!link)
		return NULL;
	link->handler = handler;
	link->context = context;
	link->is_sent = false;
	http_begin(&link->reply, HTTP_RESPONSE);
	link->reply.answers_head = strcmp(method, "HEAD") == 0;
	return link;
}

struct evbuffer *link_output(struct link *link)
{
	return link->stream ? bufferevent_get_output(link->stream) : link->early;
}

void link_sent(struct link *link)
{
	link->is_sent = true;
}

void link_limit(struct link *link, int seconds)
{
	evtimer_add(link->limit, &(struct timeval){.tv_sec = seconds});
}

void link_pause(struct link *link, bool paused)
{
	if (link->stream && paused)
		bufferevent_disable(link->stream, EV_READ);
	else if (link->stream)
		bufferevent_enable(link->stream, EV_READ);
}
