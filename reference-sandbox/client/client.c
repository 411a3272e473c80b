#include "reference-sandbox/client/client.h"

#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <event2/http.h>
#include <openssl/x509v3.h>
#include <signal.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"

#define DEFAULT_URL "http://127.0.0.1:8787"
#define MAX_KEY_FILE 4096
#define MAX_REPLY (128 << 20) /* the most output that a policy allows, all of it escaped */
#define MAX_HEADERS 65536

struct exchange {
	const struct client *client;
	struct evhttp_connection *connection;
	SSL *session; /* the connection's, or NULL */
	bool timed_out;
	client_done *done;
	void *context;
};

static const char *choose(const char *option, const char *variable, const char *fallback)
{
	const char *value = getenv(variable);
	return option ? option : value && *value ? value : fallback;
}

static int read_key(const char *path, struct buf *key, struct error *err)
{
	int rc = file_read_text(AT_FDCWD, path, key, err);
	if (rc < 0)
		return fail_context(err, rc, "read the key (see --key-file)");
	buf_consume(key, strspn(buf_str(key), " \t\r\n"));
	while (key->len && strchr(" \t\r\n", key->data[key->len - 1]))
		key->data[--key->len] = '\0';
	size_t visible = 0;
	while (visible < key->len && key->data[visible] > ' ' && key->data[visible] <= '~')
		visible++;
	if (!visible || visible < key->len)
		return fail(err, EINVAL, "%s must hold a key, and nothing else", path);
	return 0;
}

static int use_tls(struct client *client, const char *ca_file, struct error *err)
{
	client->tls = SSL_CTX_new(TLS_client_method());
	if (!client->tls)
		return fail(err, ENOMEM, "set up TLS: out of memory");
	SSL_CTX_set_verify(client->tls, SSL_VERIFY_PEER, NULL);
	X509_VERIFY_PARAM *expected = SSL_CTX_get0_param(client->tls);
	if (!SSL_CTX_set_min_proto_version(client->tls, TLS1_2_VERSION) ||
	    (!X509_VERIFY_PARAM_set1_ip_asc(expected, client->host) &&
	     !X509_VERIFY_PARAM_set1_host(expected, client->host, 0)))
		return fail(err, EINVAL, "set up TLS for %s", client->host);
	if (ca_file ? !SSL_CTX_load_verify_locations(client->tls, ca_file, NULL)
	            : !SSL_CTX_set_default_verify_paths(client->tls))
		return fail(err, EINVAL, "%s must be a file of certificates in PEM form",
		            ca_file ? ca_file : "the system's store");
	return 0;
}

static int read_url(struct client *client, const char *url, const char *ca_file, struct error *err)
{
	struct evhttp_uri *uri = client->uri = evhttp_uri_parse(url);
	bool secure = text_starts_with(url, "https://");
	const char *host = uri ? evhttp_uri_get_host(uri) : NULL;
	if (!host || !*host || (!secure && !text_starts_with(url, "http://")) ||
	    evhttp_uri_get_userinfo(uri) || evhttp_uri_get_query(uri) ||
	    strlen(evhttp_uri_get_path(uri)) > 1)
		return fail(err, EINVAL, "the daemon's URL must have the form " DEFAULT_URL);
	bool bracketed = *host == '[';
	snprintf(client->host, sizeof client->host, "%.*s", (int)strlen(host) - 2 * bracketed,
	         host + bracketed);
	client->port = evhttp_uri_get_port(uri) > 0 ? evhttp_uri_get_port(uri) : secure ? 443 : 80;
	if (!secure && !text_is_loopback(client->host))
		return fail(err, EINVAL, "%s is not loopback, so the key needs https://", host);
	return secure ? use_tls(client, ca_file, err) : 0;
}

static void ignore_message(int severity, const char *message)
{
	(void)severity, (void)message;
}

int client_open(struct client *client, struct client_options options, const char *default_key,
                struct error *err)
{
	*client = (struct client){.key = BUF_INIT(MAX_KEY_FILE)};
	TRY(read_url(client, choose(options.url, "REFBOX_URL", DEFAULT_URL),
	             choose(options.ca_file, "REFBOX_CA_FILE", NULL), err));
	TRY(read_key(choose(options.key_file, "REFBOX_KEY_FILE", default_key), &client->key, err));
	signal(SIGPIPE, SIG_IGN);
	event_set_log_callback(ignore_message);

	/* Standard input may be a file, which epoll refuses. */
	struct event_config *config = event_config_new();
	if (config && event_config_require_features(config, EV_FEATURE_FDS) == 0)
		client->base = event_base_new_with_config(config);
	if (config)
		event_config_free(config);
	return client->base ? 0 : fail(err, ENOMEM, "create an event loop");
}

void client_close(struct client *client)
{
	if (client->base) {
		event_base_loop(client->base, EVLOOP_NONBLOCK); /* frees finished exchanges */
		event_base_free(client->base);
	}
	if (client->uri)
		evhttp_uri_free(client->uri);
	SSL_CTX_free(client->tls);
	buf_free(&client->key);
	*client = (struct client){0};
}

static void explain_silence(const struct exchange *exchange, struct error *err)
{
	long problem = exchange->session ? SSL_get_verify_result(exchange->session) : X509_V_OK;
	error_format(err, "no answer from %s port %d: %s", exchange->client->host,
	             exchange->client->port,
	             problem != X509_V_OK  ? X509_verify_cert_error_string(problem)
	             : exchange->timed_out ? "timed out"
	                                   : "is refbox serve listening there?");
}

static void read_reply(struct evhttp_request *request, struct client_reply *reply)
{
	struct evbuffer *input = evhttp_request_get_input_buffer(request);
	int status = evhttp_request_get_response_code(request);
	reply->body = json_loadb((const char *)evbuffer_pullup(input, -1),
	                         evbuffer_get_length(input), JSON_ALLOW_NUL, NULL);
	if (!json_is_object(reply->body)) {
		json_decref(TAKE_PTR(reply->body));
		error_format(&reply->error, "the answer (HTTP %d) is not refbox's", status);
		return;
	}
	const char *name = json_string_value(json_object_get(reply->body, "error"));
	const char *message = json_string_value(json_object_get(reply->body, "message"));
	reply->status = status;
	error_format(&reply->error, "%s%s%s", name ? name : "an unexpected answer",
	             message ? ": " : "", message ? message : "");
}

static void free_exchange(evutil_socket_t fd, short what, void *context)
{
	struct exchange *exchange = context;
	(void)fd, (void)what;
	if (exchange->connection)
		evhttp_connection_free(exchange->connection);
	free(exchange);
}

static void on_error(enum evhttp_request_error error, void *context)
{
	((struct exchange *)context)->timed_out = error == EVREQ_HTTP_TIMEOUT;
}

static void on_reply(struct evhttp_request *request, void *context)
{
	struct exchange *exchange = context;
	struct client_reply reply = {0};
	if (request && evhttp_request_get_response_code(request))
		read_reply(request, &reply);
	else
		explain_silence(exchange, &reply.error);
	exchange->done(exchange->context, &reply);
	json_decref(reply.body);

	/* libevent still uses the connection after this returns. */
	event_base_once(exchange->client->base, -1, EV_TIMEOUT, free_exchange, exchange, NULL);
}

static int connect_to(const struct client *client, struct exchange *exchange, int timeout_sec)
{
	struct bufferevent *stream = NULL;
	if (client->tls) {
		SSL *session = exchange->session = SSL_new(client->tls);
		if (session && SSL_set_tlsext_host_name(session, client->host))
			stream = bufferevent_openssl_socket_new(
				client->base, -1, session, BUFFEREVENT_SSL_CONNECTING,
				BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS);
		if (!stream)
			return -ENOMEM;
	}
	exchange->connection = evhttp_connection_base_bufferevent_new(client->base, NULL, stream,
	                                                              client->host, client->port);
	if (!exchange->connection)
		return -ENOMEM;
	evhttp_connection_set_timeout(exchange->connection, timeout_sec);
	evhttp_connection_set_max_headers_size(exchange->connection, MAX_HEADERS);
	evhttp_connection_set_max_body_size(exchange->connection, MAX_REPLY);
	return 0;
}

static int start(const struct client *client, const struct client_request *request,
                 struct exchange *exchange)
{
	char bearer[MAX_KEY_FILE + 8];
	snprintf(bearer, sizeof bearer, "Bearer %s",
	         request->bearer ? request->bearer : buf_str(&client->key));
	AUTO_FREE char *body = request->body ? json_dumps(request->body, JSON_COMPACT) : strdup("");
	TRY(body ? connect_to(client, exchange, request->timeout_sec) : -ENOMEM);

	struct evhttp_request *message = evhttp_request_new(on_reply, exchange);
	if (!message)
		return -ENOMEM;
	struct evkeyvalq *headers = evhttp_request_get_output_headers(message);
	evhttp_request_set_error_cb(message, on_error);
	if (evhttp_add_header(headers, "Host", evhttp_uri_get_host(client->uri)) < 0 ||
	    evhttp_add_header(headers, "Authorization", bearer) < 0 ||
	    evbuffer_add(evhttp_request_get_output_buffer(message), body, strlen(body)) < 0) {
		evhttp_request_free(message);
		return -ENOMEM;
	}
	return evhttp_make_request(exchange->connection, message,
	                           request->body ? EVHTTP_REQ_POST : EVHTTP_REQ_GET, request->path);
}

void client_send(struct client *client, struct client_request request, client_done *done,
                 void *context)
{
	AUTO_JSON json_t *owned = request.body;
	(void)owned;
	struct exchange *exchange = malloc(sizeof *exchange);
	if (exchange)
		*exchange = (struct exchange){.client = client, .done = done, .context = context};
	if (exchange && start(client, &request, exchange) == 0)
		return;
	if (exchange)
		free_exchange(-1, 0, exchange);
	done(context, &(struct client_reply){.error = {"the request could not be sent"}});
}

static void keep_reply(void *context, const struct client_reply *reply)
{
	struct client_reply *kept = context;
	*kept = *reply;
	json_incref(kept->body);
}

void client_call(struct client *client, struct client_request request, struct client_reply *out)
{
	*out = (struct client_reply){.status = -1};
	client_send(client, request, keep_reply, out);
	while (out->status < 0)
		if (event_base_loop(client->base, EVLOOP_ONCE) != 0)
			*out = (struct client_reply){.error = {"the event loop failed"}};
}
