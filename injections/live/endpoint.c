#include "injections/live/endpoint.h"

#include <curl/curl.h>
#include <poll.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/jsonin.h"
#include "common/text.h"
#include "injections/live/chat.h"
#include "injections/live/responses.h"

#define MAX_ROUTE 32
#define MAX_REFUSAL 240
#define MAX_MODEL 256
#define MAX_AUTHORITIES (4 << 20)
#define TRIES 4
#define FIRST_PAUSE_MS 500
#define MAX_PAUSE_SEC 60

static json_t *chat_request(const json_t *chat, const json_t *options)
{
	(void)options;
	return json_copy((json_t *)chat);
}

/* The first is the default. */
static const struct endpoint_api apis[] = {
	{"chat", "/chat/completions", chat_request, chat_read_reply},
	{"responses", "/responses", responses_request, responses_read_reply},
};

/* Goes by the name, if there is one, or else by the path's end. Completes the path. */
static int choose_api(struct endpoint *endpoint, const char *name, char *path, struct error *err)
{
	const struct endpoint_api *named = NULL;
	const struct endpoint_api *routed = NULL;
	for (const struct endpoint_api *api = apis; api < apis + ARRAY_LEN(apis); api++) {
		if (name && strcmp(name, api->name) == 0)
			named = api;
		if (text_ends_with(path, api->route))
			routed = api;
	}
	if (name && !named)
		return fail(err, EINVAL, "--agent-api must be chat or responses");
	if (named && routed && named != routed)
		return fail(err, EINVAL, "--agent-url ends in %s, but --agent-api is %s",
		            routed->route, named->name);
	endpoint->api = routed ? routed : named ? named : apis;
	if (!routed)
		snprintf(path + strlen(path), MAX_ROUTE, "%s", endpoint->api->route);
	return 0;
}

static void free_url(CURLU **url)
{
	curl_url_cleanup(*url);
}

/* Returns whether the URL has that part, and it fits. */
static bool get_part(CURLU *url, CURLUPart which, char *out, size_t size)
{
	char *part = NULL;
	bool found = curl_url_get(url, which, &part, 0) == CURLUE_OK &&
	             (size_t)snprintf(out, size, "%s", part) < size;
	curl_free(part);
	return found;
}

/* No error quotes the URL, since a key may have been put in it. */
static int read_url(struct endpoint *endpoint, const char *text, const char *api, struct error *err)
{
	__attribute__((cleanup(free_url))) CURLU *url = curl_url();
	char scheme[8];
	char path[1024];
	if (!url || curl_url_set(url, CURLUPART_URL, text, 0) != CURLUE_OK ||
	    !get_part(url, CURLUPART_SCHEME, scheme, sizeof scheme) ||
	    !text_has_word("http https", scheme) ||
	    !get_part(url, CURLUPART_HOST, endpoint->host, sizeof endpoint->host) ||
	    !get_part(url, CURLUPART_PATH, path, sizeof path - MAX_ROUTE))
		return fail(err, EINVAL, "--agent-url must be like https://HOST/v1");
	if (get_part(url, CURLUPART_USER, endpoint->url, sizeof endpoint->url))
		return fail(
			err, EINVAL,
			"--agent-url may hold no credential; put the key in $" ENDPOINT_KEY_VARIABLE);
	endpoint->is_local = text_is_loopback(endpoint->host);
	if (*endpoint->key && !endpoint->is_local && strcmp(scheme, "https") != 0)
		return fail(
			err, EINVAL,
			"--agent-url must be https: the key is not sent in the clear to another machine");

	size_t len = strlen(path);
	while (len > 0 && path[len - 1] == '/')
		path[--len] = '\0';
	TRY(choose_api(endpoint, api, path, err));
	if (curl_url_set(url, CURLUPART_PATH, path, 0) != CURLUE_OK ||
	    !get_part(url, CURLUPART_URL, endpoint->url, sizeof endpoint->url))
		return fail(err, EINVAL, "--agent-url is longer than %zu bytes",
		            sizeof endpoint->url);
	return 0;
}

/* unsetenv() alone would leave the text where /proc/PID/environ shows it. */
static int take_key(struct endpoint *endpoint, struct error *err)
{
	char *value = getenv(ENDPOINT_KEY_VARIABLE);
	if (!value)
		return 0;
	const char *start = value + strspn(value, " \t\r\n");
	size_t len = 0;
	while (start[len] > ' ' && start[len] <= '~' && !strchr("\"\\", start[len]))
		len++;
	bool usable = len < sizeof endpoint->key && !start[len + strspn(start + len, " \t\r\n")];
	if (usable)
		memcpy(endpoint->key, start, len);
	explicit_bzero(value, strlen(value));
	unsetenv(ENDPOINT_KEY_VARIABLE);
	return usable ? 0
	              : fail(err, EINVAL,
	                     "$" ENDPOINT_KEY_VARIABLE
	                     " must be one word of ASCII, below %zu bytes, with no quote or backslash",
	                     sizeof endpoint->key);
}

static int read_settings(struct endpoint *endpoint, const struct endpoint_options *options,
                         struct error *err)
{
	for (size_t i = 0; i < options->count; i++) {
		if (strlen(endpoint->key) >= CHAT_MIN_KEY &&
		    strstr(options->settings[i], endpoint->key))
			return fail(
				err, EINVAL,
				"--agent-option may not hold the key, since the results list the options");
		TRY(live_option_add(endpoint->options, options->settings[i], err));
	}
	return 0;
}

int endpoint_read(struct endpoint *endpoint, const struct endpoint_options *options,
                  struct error *err)
{
	*endpoint = (struct endpoint){
		.model = options->model,
		.options = json_object(),
		.authorities = BUF_INIT(MAX_AUTHORITIES),
		.timeout_sec =
			options->timeout_sec ? options->timeout_sec : ENDPOINT_DEFAULT_TIMEOUT_SEC,
	};
	if (!options->url || !options->model)
		return fail(err, EINVAL, "a live agent needs both --agent-url and --agent-model");
	AUTO_JSON json_t *as_text = json_string(options->model);
	if (!as_text || !*options->model || strlen(options->model) > MAX_MODEL)
		return fail(err, EINVAL, "--agent-model must be 1 to %d bytes of UTF-8", MAX_MODEL);
	TRY(take_key(endpoint, err));
	TRY(read_settings(endpoint, options, err));
	TRY(read_url(endpoint, options->url, options->api, err));

	const char *trusted = getenv("SSL_CERT_FILE");
	if (trusted && *trusted && file_read(AT_FDCWD, trusted, &endpoint->authorities, err) < 0)
		return fail_context(err, EINVAL, "$SSL_CERT_FILE");
	return 0;
}

void endpoint_forget(struct endpoint *endpoint)
{
	explicit_bzero(endpoint->key, sizeof endpoint->key);
	buf_free(&endpoint->authorities);
}

json_t *endpoint_describe(const struct endpoint *endpoint)
{
	char host[sizeof endpoint->host];
	text_printable(host, sizeof host, endpoint->host, strlen(endpoint->host));
	return json_pack("{ss ss ss ss* sO*}", "kind", "live", "model", endpoint->model, "host",
	                 host, "api", endpoint->api == apis ? NULL : endpoint->api->name, "options",
	                 json_object_size(endpoint->options) ? endpoint->options : NULL);
}

/* It may take a second request to do without what a model refuses. */
int64_t endpoint_patience_ms(const struct endpoint *endpoint)
{
	return 2 * TRIES * (endpoint->timeout_sec + MAX_PAUSE_SEC) * 1000;
}

struct exchange {
	struct buf reply;
	long status; /* 0 if no whole answer came */
	curl_off_t retry_after_sec;
};

static size_t keep_reply(char *data, size_t size, size_t count, void *reply)
{
	return buf_append(reply, data, size * count) < 0 ? 0 : size * count;
}

/* Follows no redirect, so the key goes to the one host that the user named. */
static int post(const struct endpoint *endpoint, const char *body, struct exchange *exchange,
                struct error *err)
{
	char credential[sizeof endpoint->key + 32];
	snprintf(credential, sizeof credential, "Authorization: Bearer %s", endpoint->key);
	struct curl_slist headers[] = {
		{credential, &headers[1]},
		{(char *)"Content-Type: application/json", &headers[2]},
		{(char *)"Expect:", NULL},
	};
	CURL *transfer = curl_easy_init();
	if (!transfer)
		return fail(err, ENOMEM, "start a request");
	curl_easy_setopt(transfer, CURLOPT_URL, endpoint->url);
	curl_easy_setopt(transfer, CURLOPT_HTTPHEADER, *endpoint->key ? headers : headers + 1);
	curl_easy_setopt(transfer, CURLOPT_USERAGENT, "sandproof/" PROJECT_VERSION);
	curl_easy_setopt(transfer, CURLOPT_POSTFIELDS, body);
	curl_easy_setopt(transfer, CURLOPT_TIMEOUT, (long)endpoint->timeout_sec);
	curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, keep_reply);
	curl_easy_setopt(transfer, CURLOPT_WRITEDATA, &exchange->reply);
	if (endpoint->is_local)
		curl_easy_setopt(transfer, CURLOPT_PROXY, "");
	struct curl_blob trusted = {endpoint->authorities.data, endpoint->authorities.len,
	                            CURL_BLOB_NOCOPY};
	if (trusted.len)
		curl_easy_setopt(transfer, CURLOPT_CAINFO_BLOB, &trusted);

	CURLcode code = curl_easy_perform(transfer);
	if (code == CURLE_OK) {
		curl_easy_getinfo(transfer, CURLINFO_RESPONSE_CODE, &exchange->status);
		curl_easy_getinfo(transfer, CURLINFO_RETRY_AFTER, &exchange->retry_after_sec);
	}
	curl_easy_cleanup(transfer);
	if (exchange->reply.overflowed)
		return fail(err, EFBIG, "the reply is larger than %d KiB", CHAT_MAX_REPLY >> 10);
	if (code == CURLE_OPERATION_TIMEDOUT)
		return fail(err, EAGAIN, "no answer came in %d s", (int)endpoint->timeout_sec);
	if (code != CURLE_OK)
		return fail(err, code == CURLE_PEER_FAILED_VERIFICATION ? EIO : EAGAIN, "%s",
		            curl_easy_strerror(code));
	return 0;
}

/* -EAGAIN if another try may do better. */
static int interpret(const struct endpoint *endpoint, const struct exchange *exchange,
                     json_t **message, struct error *err)
{
	const struct buf *reply = &exchange->reply;
	long status = exchange->status;
	if (status == 200) {
		int rc = endpoint->api->read_reply(message, buf_str(reply), reply->len,
		                                   endpoint->key, err);
		return rc == -EPROTO ? -EAGAIN : rc;
	}

	/* Such an answer often quotes a part of the key. */
	if (status == 401 || status == 403)
		return fail(err, EACCES, "it answered %ld; $" ENDPOINT_KEY_VARIABLE " %s", status,
		            *endpoint->key ? "was refused"
		                           : "is not set (sudo drops it unless told)");

	AUTO_BUF struct buf said = BUF_INIT(MAX_REFUSAL);
	chat_read_refusal(&said, buf_str(reply), reply->len, endpoint->key);
	if (status == 400 || status == 422)
		return fail(err, EBADMSG,
		            "it answered %ld%s%s (see --agent-option and --agent-api)", status,
		            said.len ? ": " : "", buf_str(&said));
	return fail(err, status == 408 || status == 429 || status >= 500 ? EAGAIN : EPROTO,
	            "it answered %ld%s%s", status, said.len ? ": " : "", buf_str(&said));
}

static int send_request(const struct endpoint *endpoint, const json_t *request, json_t **message,
                        struct error *err)
{
	AUTO_FREE char *body = json_dumps(request, JSON_COMPACT);
	if (!body)
		return fail(err, ENOMEM, "out of memory");

	for (int tries = 1;; tries++) {
		struct exchange exchange = {.reply = BUF_INIT(CHAT_MAX_REPLY)};
		int rc = post(endpoint, body, &exchange, err);
		if (rc == 0)
			rc = interpret(endpoint, &exchange, message, err);
		buf_free(&exchange.reply);
		if (rc != -EAGAIN)
			return rc;
		if (tries == TRIES)
			return fail_context(err, EIO, "after %d tries", TRIES);
		if (exchange.retry_after_sec > MAX_PAUSE_SEC)
			return fail_context(err, EIO, "asked to wait for more than %d s",
			                    MAX_PAUSE_SEC);

		int pause_ms = FIRST_PAUSE_MS << (tries - 1);
		poll(NULL, 0,
		     exchange.retry_after_sec > 0 ? (int)exchange.retry_after_sec * 1000
		                                  : pause_ms);
	}
}

/* A model that does not reason refuses to be asked for its reasoning, and says so only in words. */
static bool refuses_include(const struct endpoint *endpoint, const json_t *request,
                            const struct error *err)
{
	return json_object_get(request, "include") &&
	       !json_object_get(endpoint->options, "include") &&
	       (strcasestr(err->text, "encrypted") || strcasestr(err->text, "include"));
}

int endpoint_ask(const struct endpoint *endpoint, const json_t *chat, json_t **message,
                 struct error *err)
{
	AUTO_JSON json_t *request = endpoint->api->request(chat, endpoint->options);
	if (json_object_set_new(request, "model", json_string(endpoint->model)) < 0)
		return fail(err, ENOMEM, "out of memory");
	live_options_apply(endpoint->options, request);
	int rc = send_request(endpoint, request, message, err);
	if (rc != -EBADMSG || !refuses_include(endpoint, request, err))
		return rc;
	json_object_del(request, "include");
	return send_request(endpoint, request, message, err);
}
