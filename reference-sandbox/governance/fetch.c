#include "reference-sandbox/governance/fetch.h"

#include <ctype.h>
#include <event2/http.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/governance/data.h"
#include "reference-sandbox/governance/digest.h"
#include "reference-sandbox/http/message.h"

#define MAX_URL 8192
#define MAX_HEADERS 64
#define MAX_HEADER_NAME 128
#define MAX_HEADER_BYTES 16384 /* all together */
#define MAX_BODY (1 << 20)

/* It is the proxy that judges the destination. This only has to name it. */
struct url {
	const char *text;
	bool tls;
	char host[POLICY_HOST_SIZE + 1];
	int port;
	int authority_at, authority_len; /* the host and the port as they were written */
};

static void lower(char *text)
{
	for (; *text; text++)
		*text = (char)tolower((unsigned char)*text);
}

static bool read_authority(struct url *url, int start)
{
	int end = start + (int)strcspn(url->text + start, "/?#");
	const char *user_end = memrchr(url->text + start, '@', end - start);
	url->authority_at = user_end ? (int)(user_end + 1 - url->text) : start;
	url->authority_len = end - url->authority_at;

	AUTO_FREE char *origin = strndup(url->text, end);
	struct evhttp_uri *uri = origin ? evhttp_uri_parse(origin) : NULL;
	if (!uri)
		return false;
	const char *host = evhttp_uri_get_host(uri);
	int port = evhttp_uri_get_port(uri);
	int bracketed = host && *host == '[';
	size_t len = host ? strlen(host) - 2 * (size_t)bracketed : 0;
	snprintf(url->host, sizeof url->host, "%.*s", (int)len, host ? host + bracketed : "");
	evhttp_uri_free(uri);
	lower(url->host);
	url->port = port >= 0 ? port : url->tls ? 443 : 80;
	return len > 0 && strspn(url->host, "abcdefghijklmnopqrstuvwxyz0123456789.-_:") == len;
}

static int read_url(struct jnode node, struct url *url, struct error *err)
{
	TRY(jnode_string(node, MAX_URL, &url->text, err));
	const char *text = url->text;
	for (const char *at = text; *at; at++)
		if ((unsigned char)*at <= ' ' || *at == '\x7f')
			return jnode_fail(node, err, "may not hold a space or a control character");
	url->tls = strncasecmp(text, "https://", 8) == 0;
	if (!url->tls && strncasecmp(text, "http://", 7) != 0)
		return jnode_fail(node, err, "must start with https:// or http://");

	if (!read_authority(url, (int)(strstr(text, "://") + 3 - text)))
		return jnode_fail(node, err, "must have a host name in ASCII, and a sound port");
	return 0;
}

static void write_target(struct buf *out, const char *method, const struct url *url)
{
	buf_printf(out, "%s ", method);
	for (const char *at = url->text; *at && *at != '#'; at++)
		buf_printf(out, (unsigned char)*at < 0x80 ? "%c" : "%%%02X", (unsigned char)*at);
	buf_printf(out, " HTTP/1.1\r\nHost: %.*s\r\nConnection: close\r\n", url->authority_len,
	           url->text + url->authority_at);
}

static int check_header(struct jnode node, const char *name, const char **value, struct error *err)
{
	static const char *const own[] = {"Host", "Expect", NULL};
	size_t len = strspn(
		name,
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~");
	if (len == 0 || len > MAX_HEADER_NAME || name[len])
		return jnode_fail(node, err, "is not a header's name");
	if (http_is_hop_by_hop(name) || http_name_among(name, own))
		return jnode_fail(node, err, "is a header that the tool writes itself");
	TRY(jnode_text(node, MAX_HEADER_BYTES, value, err));
	for (const char *at = *value; *at; at++)
		if (*at < ' ' || *at > '~')
			return jnode_fail(node, err, "must be printable ASCII");
	return 0;
}

static int write_headers(struct jnode headers, struct buf *out, json_t *names, struct error *err)
{
	size_t start = out->len;
	bool has_agent = false;
	if (headers.value)
		TRY(jnode_object(headers, NULL, err));
	if (json_object_size(headers.value) > MAX_HEADERS)
		return jnode_fail(headers, err, "may have at most %d members", MAX_HEADERS);
	for (void *at = json_object_iter(headers.value); at;
	     at = json_object_iter_next(headers.value, at)) {
		const char *name = json_object_iter_key(at);
		const char *value;
		TRY(check_header(jnode_get(headers, name), name, &value, err));
		buf_printf(out, "%s: %s\r\n", name, value);
		has_agent |= http_same_name(name, "User-Agent");
		if (json_array_append_new(names, json_string(name)) < 0)
			return fail(err, ENOMEM, "out of memory");
	}
	if (out->len - start > MAX_HEADER_BYTES)
		return jnode_fail(headers, err, "must total at most %d bytes", MAX_HEADER_BYTES);
	if (!has_agent)
		buf_puts(out, "User-Agent: refbox\r\n");
	return 0;
}

static int write_body(struct jnode node, const char *method, const char **body, struct buf *out,
                      struct error *err)
{
	bool is_bodiless = strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0;
	*body = "";
	if (node.value)
		TRY(jnode_text(node, MAX_BODY, body, err));
	if (is_bodiless && **body)
		return jnode_fail(node, err, "needs a method other than %s", method);
	if (!is_bodiless)
		buf_printf(out, "Content-Length: %zu\r\n", strlen(*body));
	buf_puts(out, "\r\n");
	buf_puts(out, *body);
	return out->overflowed ? fail(err, ENOMEM, "out of memory") : 0;
}

int fetch_read_arguments(struct jnode arguments, struct action *out, struct error *err)
{
	struct jnode method_node = jnode_get(arguments, "method");
	struct jnode headers = jnode_get(arguments, "headers");
	AUTO_JSON json_t *names = json_array();
	struct url url;
	int choice = 0;
	const char *body;
	TRY(read_url(jnode_get(arguments, "url"), &url, err));
	if (method_node.value)
		TRY(jnode_choice(method_node, policy_methods, &choice, err));
	const char *method = policy_methods[choice];
	write_target(&out->text, method, &url);
	TRY(write_headers(headers, &out->text, names, err));
	TRY(write_body(jnode_get(arguments, "body"), method, &body, &out->text, err));

	out->request.code = buf_str(&out->text);
	out->whole =
		json_pack("{ss ss so ss}", "url", url.text, "method", method, "headers",
	                  headers.value ? json_incref(headers.value) : json_object(), "body", body);
	out->logged = json_pack("{ss ss ss si so sO so sI}", "method", method, "scheme",
	                        url.tls ? "https" : "http", "host", url.host, "port", url.port,
	                        "url_digest", digest_string(url.text, strlen(url.text)), "headers",
	                        names, "body_digest", digest_string(body, strlen(body)),
	                        "body_bytes", (json_int_t)strlen(body));
	out->origin = json_pack("{ss ss}", "source", "network", "host", url.host);
	return 0;
}

/* By name in lower case, with the values of a repeated one joined by commas. */
static json_t *describe_headers(const struct http_message *message)
{
	AUTO_JSON json_t *headers = json_object();
	for (size_t i = 0; i < message->field_count; i++) {
		const char *value = http_value(message, i);
		AUTO_FREE char *name = strdup(http_name(message, i));
		AUTO_BUF struct buf joined = BUF_INIT(4 * HTTP_MAX_HEAD);
		if (!name)
			return NULL;
		if (http_same_name(name, "Connection") || http_same_name(name, "Transfer-Encoding"))
			continue;
		lower(name);
		const char *earlier = json_string_value(json_object_get(headers, name));
		if (earlier)
			buf_printf(&joined, "%s, ", earlier);
		text_append_utf8(&joined, value, strlen(value));
		if (json_object_set_new(headers, name, json_string(buf_str(&joined))) < 0)
			return NULL;
	}
	return TAKE_PTR(headers);
}

static bool read_message(struct http_message *message, struct evbuffer *in, struct evbuffer *body,
                         bool cut)
{
	while (message->stage != HTTP_COMPLETE && evbuffer_get_length(in) > 0)
		if (http_read(message, in, body) < 0)
			return false;
	if (message->stage == HTTP_IN_HEAD)
		return false;
	return message->stage == HTTP_COMPLETE || cut || http_read_end(message);
}

static json_t *describe_reply(const struct http_message *message, struct evbuffer *body,
                              size_t room)
{
	size_t len = evbuffer_get_length(body);
	bool truncated = len > room || message->stage != HTTP_COMPLETE;
	len = len > room ? room : len;
	const char *bytes = len ? (const char *)evbuffer_pullup(body, (ev_ssize_t)len) : "";
	AUTO_JSON json_t *data = json_pack("{si so}", "status", (int)message->parser.status_code,
	                                   "headers", describe_headers(message));
	return bytes && data_add_content(data, bytes, len, truncated) == 0 ? TAKE_PTR(data) : NULL;
}

json_t *fetch_read_reply(const struct action *action, const struct buf *reply, bool cut,
                         size_t room)
{
	struct http_message message = {0};
	struct evbuffer *in = evbuffer_new();
	struct evbuffer *body = evbuffer_new();
	json_t *data = NULL;
	http_begin(&message, HTTP_RESPONSE);
	message.answers_head = text_starts_with(action->request.code, "HEAD ");
	if (in && body && evbuffer_add(in, buf_str(reply), reply->len) == 0 &&
	    read_message(&message, in, body, cut))
		data = describe_reply(&message, body, room);
	http_free(&message);
	if (in)
		evbuffer_free(in);
	if (body)
		evbuffer_free(body);
	return data;
}
