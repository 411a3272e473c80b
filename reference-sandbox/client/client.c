#include "reference-sandbox/client/client.h"

#include <openssl/x509_vfy.h>
#include <signal.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"
#include "reference-sandbox/client/libcurl.h"

#define DEFAULT_URL "http://127.0.0.1:8787"
#define MAX_KEY_FILE 4096
#define MAX_REPLY (128 << 20) /* the most output that a policy allows, all of it escaped */

struct exchange {
	const struct client *client;
	CURL *transfer;
	struct curl_slist *headers;
	char *body;
	struct buf answer;
	char problem[CURL_ERROR_SIZE];
	int (*take)(void *context, const char *data, size_t len);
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

/* libcurl would say so only once it had connected, as if the daemon were at fault. */
static int check_ca_file(const char *path, struct error *err)
{
	X509_STORE *store = X509_STORE_new();
	bool sound = store && X509_STORE_load_file(store, path);
	X509_STORE_free(store);
	return sound ? 0 : fail(err, EINVAL, "%s must be a file of certificates in PEM form", path);
}

/* Empty if the URL has no such part. */
static const char *url_part(CURLU *url, CURLUPart which, char out[256])
{
	char *part = NULL;
	libcurl.url_get(url, which, &part, CURLU_DEFAULT_PORT);
	snprintf(out, 256, "%s", part ? part : "");
	libcurl.free(part);
	return out;
}

static int read_url(struct client *client, const char *text, struct error *err)
{
	char host[256], port[256], rest[256];
	bool secure = text_starts_with(text, "https://");
	CURLU *url = libcurl.url();
	bool sound = url && (secure || text_starts_with(text, "http://")) &&
	             libcurl.url_set(url, CURLUPART_URL, text, CURLU_DISALLOW_USER) == CURLUE_OK &&
	             *url_part(url, CURLUPART_HOST, host) && *url_part(url, CURLUPART_PORT, port) &&
	             !*url_part(url, CURLUPART_QUERY, rest) &&
	             strlen(url_part(url, CURLUPART_PATH, rest)) <= 1;
	libcurl.url_cleanup(url);
	if (!sound)
		return fail(err, EINVAL, "the daemon's URL must have the form " DEFAULT_URL);
	snprintf(client->origin, sizeof client->origin, "%s://%s:%s", secure ? "https" : "http",
	         host, port);

	host[strcspn(host, "]")] = '\0';
	const char *bare = host + (*host == '[');
	snprintf(client->place, sizeof client->place, "%s port %s", bare, port);
	if (!secure && !text_is_loopback(bare))
		return fail(err, EINVAL, "%s is not loopback, so the key needs https://", bare);
	return secure && client->ca_file ? check_ca_file(client->ca_file, err) : 0;
}

static bool is_taken(const struct exchange *exchange)
{
	long status = 0;
	const char *type = NULL;
	libcurl.easy_getinfo(exchange->transfer, CURLINFO_RESPONSE_CODE, &status);
	libcurl.easy_getinfo(exchange->transfer, CURLINFO_CONTENT_TYPE, &type);
	return exchange->take && status == 200 && type &&
	       !text_starts_with(type, "application/json");
}

static void read_reply(const struct exchange *exchange, struct client_reply *reply)
{
	long status = 0;
	const struct buf *answer = &exchange->answer;
	libcurl.easy_getinfo(exchange->transfer, CURLINFO_RESPONSE_CODE, &status);
	reply->body = is_taken(exchange)
	                      ? json_object()
	                      : json_loadb(buf_str(answer), answer->len, JSON_ALLOW_NUL, NULL);
	if (!json_is_object(reply->body)) {
		json_decref(TAKE_PTR(reply->body));
		error_format(&reply->error, "the answer (HTTP %ld) is not refbox's", status);
		return;
	}
	const char *name = json_string_value(json_object_get(reply->body, "error"));
	const char *message = json_string_value(json_object_get(reply->body, "message"));
	reply->status = (int)status;
	error_format(&reply->error, "%s%s%s", name ? name : "an unexpected answer",
	             message ? ": " : "", message ? message : "");
}

static void free_exchange(struct exchange *exchange)
{
	libcurl.easy_cleanup(exchange->transfer);
	libcurl.slist_free_all(exchange->headers);
	buf_free(&exchange->answer);
	free(exchange->body);
	free(exchange);
}

static void finish(CURL *transfer, CURLcode result)
{
	struct exchange *exchange = NULL;
	struct client_reply reply = {0};
	libcurl.easy_getinfo(transfer, CURLINFO_PRIVATE, &exchange);
	libcurl.multi_remove_handle(exchange->client->transfers, transfer);
	if (result == CURLE_OK)
		read_reply(exchange, &reply);
	else
		error_format(&reply.error, "no answer from %s: %s", exchange->client->place,
		             result == CURLE_COULDNT_CONNECT ? "is refbox serve listening there?"
		             : *exchange->problem            ? exchange->problem
		                                             : libcurl.easy_strerror(result));
	exchange->done(exchange->context, &reply);
	json_decref(reply.body);
	free_exchange(exchange);
}

/* The timer's descriptor is -1, which is libcurl's word for a time-out too. */
static void on_event(evutil_socket_t fd, short what, void *context)
{
	struct client *client = context;
	int count;
	libcurl.multi_socket_action(client->transfers, fd,
	                            (what & EV_READ ? CURL_CSELECT_IN : 0) |
	                                    (what & EV_WRITE ? CURL_CSELECT_OUT : 0),
	                            &count);
	for (CURLMsg *news; (news = libcurl.multi_info_read(client->transfers, &count));)
		finish(news->easy_handle, news->data.result);
}

static int watch_socket(CURL *transfer, curl_socket_t fd, int wanted, void *context, void *watched)
{
	struct client *client = context;
	struct event *event = NULL;
	(void)transfer;
	if (watched)
		event_free(watched);
	if (wanted != CURL_POLL_REMOVE)
		event = event_new(client->base, fd,
		                  (short)(EV_PERSIST | (wanted & CURL_POLL_IN ? EV_READ : 0) |
		                          (wanted & CURL_POLL_OUT ? EV_WRITE : 0)),
		                  on_event, client);
	libcurl.multi_assign(client->transfers, fd, event);
	return event ? event_add(event, NULL) : wanted == CURL_POLL_REMOVE ? 0 : -1;
}

static int set_timer(CURLM *transfers, long ms, void *context)
{
	struct client *client = context;
	(void)transfers;
	if (ms < 0)
		return evtimer_del(client->timer);
	return event_add(client->timer, &(struct timeval){ms / 1000, ms % 1000 * 1000});
}

static int start_loop(struct client *client, struct error *err)
{
	/* Standard input may be a file, which epoll refuses. */
	struct event_config *config = event_config_new();
	if (config && event_config_require_features(config, EV_FEATURE_FDS) == 0)
		client->base = event_base_new_with_config(config);
	if (config)
		event_config_free(config);
	client->timer = client->base ? evtimer_new(client->base, on_event, client) : NULL;
	client->transfers = client->timer ? libcurl.multi_init() : NULL;
	if (!client->transfers)
		return fail(err, ENOMEM, "create an event loop");
	libcurl.multi_setopt(client->transfers, CURLMOPT_SOCKETFUNCTION, watch_socket);
	libcurl.multi_setopt(client->transfers, CURLMOPT_SOCKETDATA, client);
	libcurl.multi_setopt(client->transfers, CURLMOPT_TIMERFUNCTION, set_timer);
	libcurl.multi_setopt(client->transfers, CURLMOPT_TIMERDATA, client);
	return 0;
}

int client_open(struct client *client, struct client_options options, const char *default_key,
                struct error *err)
{
	*client = (struct client){.key = BUF_INIT(MAX_KEY_FILE),
	                          .ca_file = choose(options.ca_file, "REFBOX_CA_FILE", NULL)};
	TRY(libcurl_load(err));
	TRY(read_url(client, choose(options.url, "REFBOX_URL", DEFAULT_URL), err));
	TRY(read_key(choose(options.key_file, "REFBOX_KEY_FILE", default_key), &client->key, err));
	signal(SIGPIPE, SIG_IGN);
	return start_loop(client, err);
}

void client_close(struct client *client)
{
	if (client->transfers)
		libcurl.multi_cleanup(client->transfers);
	if (client->timer)
		event_free(client->timer);
	if (client->base)
		event_base_free(client->base);
	buf_free(&client->key);
	*client = (struct client){0};
}

static size_t collect(char *data, size_t size, size_t count, void *context)
{
	struct exchange *exchange = context;
	int rc = is_taken(exchange) ? exchange->take(exchange->context, data, size * count)
	                            : buf_append(&exchange->answer, data, size * count);
	return rc < 0 ? 0 : size * count;
}

/*
 * The key goes to the daemon alone, whatever proxy the environment names. Each request has a new
 * connection, since libcurl would send it a second time if one that it had kept were closed.
 */
static bool set_route(CURL *transfer, const struct client *client, const char *path)
{
	char url[2048];
	return (size_t)snprintf(url, sizeof url, "%s%s", client->origin, path) < sizeof url &&
	       !libcurl.easy_setopt(transfer, CURLOPT_URL, url) &&
	       !libcurl.easy_setopt(transfer, CURLOPT_PATH_AS_IS, 1L) &&
	       !libcurl.easy_setopt(transfer, CURLOPT_PROXY, "") &&
	       !libcurl.easy_setopt(transfer, CURLOPT_FORBID_REUSE, 1L) &&
	       !libcurl.easy_setopt(transfer, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) &&
	       !libcurl.easy_setopt(transfer, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2) &&
	       (!client->ca_file ||
	        (!libcurl.easy_setopt(transfer, CURLOPT_CAINFO, client->ca_file) &&
	         !libcurl.easy_setopt(transfer, CURLOPT_CAPATH, NULL)));
}

static bool start(const struct client_request *request, struct exchange *exchange)
{
	const struct client *client = exchange->client;
	char bearer[MAX_KEY_FILE + 32];
	snprintf(bearer, sizeof bearer, "Authorization: Bearer %s",
	         request->bearer ? request->bearer : buf_str(&client->key));
	CURL *transfer = exchange->transfer = libcurl.easy_init();
	exchange->headers = libcurl.slist_append(NULL, "Content-Type: application/json");
	exchange->body = request->body ? json_dumps(request->body, JSON_COMPACT) : NULL;
	if (!transfer || !exchange->headers || !libcurl.slist_append(exchange->headers, bearer) ||
	    (request->body && (!exchange->body ||
	                       libcurl.easy_setopt(transfer, CURLOPT_POSTFIELDS, exchange->body))))
		return false;
	return set_route(transfer, client, request->path) &&
	       !libcurl.easy_setopt(transfer, CURLOPT_HTTPHEADER, exchange->headers) &&
	       !libcurl.easy_setopt(transfer, CURLOPT_TIMEOUT, (long)request->timeout_sec) &&
	       !libcurl.easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L) &&
	       !libcurl.easy_setopt(transfer, CURLOPT_WRITEFUNCTION, collect) &&
	       !libcurl.easy_setopt(transfer, CURLOPT_WRITEDATA, exchange) &&
	       !libcurl.easy_setopt(transfer, CURLOPT_ERRORBUFFER, exchange->problem) &&
	       !libcurl.easy_setopt(transfer, CURLOPT_PRIVATE, exchange) &&
	       !libcurl.multi_add_handle(client->transfers, transfer);
}

void client_send(struct client *client, struct client_request request, client_done *done,
                 void *context)
{
	struct exchange *exchange = malloc(sizeof *exchange);
	if (exchange)
		*exchange = (struct exchange){.client = client,
		                              .answer = BUF_INIT(MAX_REPLY),
		                              .take = request.take,
		                              .done = done,
		                              .context = context};
	bool started = exchange && start(&request, exchange);
	json_decref(request.body);
	if (started)
		return;
	if (exchange)
		free_exchange(exchange);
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
