#include "reference-sandbox/mcp/server.h"

#include <poll.h>
#include <signal.h>
#include <string.h>

#include "common/cleanup.h"
#include "reference-sandbox/mcp/rpc.h"
#include "reference-sandbox/mcp/session.h"

#define MAX_LINE (16 << 20) /* the API takes no larger body */

struct server {
	struct session session;
	json_t *tools;
	struct buf line;
	struct event *input;
	bool input_ended, stopped;
};

/* Standard output may be a socket that does not block. */
static bool write_all(const char *data, size_t len)
{
	while (len) {
		ssize_t written = write(STDOUT_FILENO, data, len);
		if (written < 0 && errno != EAGAIN && errno != EINTR)
			return false;
		if (written < 0)
			poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, -1);
		else
			data += written, len -= written;
	}
	return true;
}

static void send_message(void *context, json_t *message)
{
	struct server *server = context;
	AUTO_FREE char *text = json_dumps(message, JSON_COMPACT);
	json_decref(message);
	if (!text || !write_all(text, strlen(text)) || !write_all("\n", 1))
		server->stopped = true;
}

static void serve_request(struct server *server, const struct rpc_message *message)
{
	if (strcmp(message->method, "tools/call") == 0)
		session_call(&server->session, message);
	else
		send_message(server, rpc_answer(message, server->tools));
}

static void serve_line(struct server *server)
{
	struct rpc_message message = {0};
	json_t *error = server->line.overflowed
	                        ? rpc_error(NULL, RPC_INVALID_REQUEST, "a line may have 16 MiB")
	                        : rpc_parse(buf_str(&server->line), server->line.len, &message);
	json_t *cancelled = json_object_get(message.params, "requestId");
	if (error)
		send_message(server, error);
	else if (message.method && message.id)
		serve_request(server, &message);
	else if (cancelled && message.method &&
	         strcmp(message.method, "notifications/cancelled") == 0)
		session_cancel(&server->session, cancelled);
	json_decref(message.root);
	buf_free(&server->line);
}

static void on_input(evutil_socket_t fd, short what, void *context)
{
	static char piece[65536];
	struct server *server = context;
	(void)what;
	ssize_t len = read(fd, piece, sizeof piece);
	if (len < 0 && (errno == EAGAIN || errno == EINTR))
		return;
	if (len <= 0) {
		serve_line(server); /* the last needs no newline */
		server->input_ended = true;
		event_del(server->input);
		return;
	}
	for (const char *at = piece, *end = piece + len; at < end;) {
		const char *newline = memchr(at, '\n', end - at);
		buf_append(&server->line, at, (newline ? newline : end) - at);
		if (!newline)
			break;
		serve_line(server);
		at = newline + 1;
	}
}

static void on_signal(evutil_socket_t number, short what, void *context)
{
	(void)number, (void)what;
	((struct server *)context)->stopped = true;
}

static int run(struct server *server, struct event *const events[], size_t count, struct error *err)
{
	for (size_t i = 0; i < count; i++)
		if (!events[i] || event_add(events[i], NULL) < 0)
			return fail(err, EIO, "watch standard input and signals");
	while (!server->stopped && !(server->input_ended && session_idle(&server->session)))
		if (event_base_loop(server->session.lease.client->base, EVLOOP_ONCE) != 0)
			return fail(err, EIO, "wait for requests");
	return 0;
}

int mcp_serve(struct client *client, json_t *task, json_t *tools, const char *exports,
              struct error *err)
{
	struct error late;
	struct server server = {.session = {.lease = {.client = client, .exports = exports},
	                                    .task = task,
	                                    .send = send_message,
	                                    .context = &server},
	                        .tools = tools,
	                        .line = BUF_INIT(MAX_LINE)};
	server.input =
		event_new(client->base, STDIN_FILENO, EV_READ | EV_PERSIST, on_input, &server);
	struct event *events[] = {server.input,
	                          evsignal_new(client->base, SIGTERM, on_signal, &server),
	                          evsignal_new(client->base, SIGINT, on_signal, &server),
	                          evsignal_new(client->base, SIGHUP, on_signal, &server)};
	int rc = session_open(&server.session, err);
	if (rc == 0)
		rc = run(&server, events, ARRAY_LEN(events), err);
	if (server.input)
		event_del(server.input);
	int closed = session_close(&server.session, rc < 0 ? &late : err);
	for (size_t i = 0; i < ARRAY_LEN(events); i++)
		if (events[i])
			event_free(events[i]);
	buf_free(&server.line);
	return rc < 0 ? rc : closed;
}
