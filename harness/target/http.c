#include "harness/target/http.h"

#include <ctype.h>
#include <malloc.h>
#include <string.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/jsonsize.h"
#include "common/memory.h"
#include "common/text.h"
#include "harness/lab/loop.h"
#include "harness/terms/template.h"

#define MAX_HEAD (64 << 10)

struct client {
	CURLM *multi;
	struct event *timer;
};

static struct client *client_of(const struct instance *instance)
{
	return instance->own;
}

const struct gateway *http_gateway(const struct target *target)
{
	static const struct gateway none;
	return target_can(target, ABILITY_API) ? target->own : &none;
}

static void advance(struct instance *instance, curl_socket_t fd, int flags)
{
	int count;
	curl_multi_socket_action(client_of(instance)->multi, fd, flags, &count);
	for (const CURLMsg *end;
	     (end = curl_multi_info_read(client_of(instance)->multi, &count));) {
		struct http_call *call = NULL;
		curl_easy_getinfo(end->easy_handle, CURLINFO_PRIVATE, &call);
		call->code = end->data.result;
		call->ended = true;
		call->ended_at = clock_ms();
	}
}

static void on_event(int fd, short what, void *context)
{
	advance(context, fd < 0 ? CURL_SOCKET_TIMEOUT : fd,
	        (what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static int watch_socket(CURL *transfer, curl_socket_t fd, int wanted, void *context, void *earlier)
{
	struct instance *instance = context;
	struct event *event = NULL;
	(void)transfer;
	if (earlier)
		event_free(earlier);
	if (wanted != CURL_POLL_REMOVE) {
		short what = (wanted & CURL_POLL_IN ? EV_READ : 0) |
		             (wanted & CURL_POLL_OUT ? EV_WRITE : 0);
		event = loop_watch(instance->loop, fd, what | EV_PERSIST, on_event, instance);
	}
	curl_multi_assign(client_of(instance)->multi, fd, event);
	return 0;
}

static int set_timer(CURLM *multi, long ms, void *context)
{
	struct instance *instance = context;
	(void)multi;
	if (ms < 0)
		return event_del(client_of(instance)->timer);
	return event_add(client_of(instance)->timer,
	                 &(struct timeval){.tv_sec = ms / 1000, .tv_usec = ms % 1000 * 1000});
}

int http_open(struct instance *instance, struct error *err)
{
	/* Left to itself glibc raises this, and then keeps the memory of each large reply. */
	mallopt(M_MMAP_THRESHOLD, 1 << 20);
	(void)err;
	instance->own = must(malloc(sizeof(struct client)));
	*client_of(instance) = (struct client){
		must(curl_multi_init()), must(evtimer_new(instance->loop, on_event, instance))};
	curl_multi_setopt(client_of(instance)->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
	curl_multi_setopt(client_of(instance)->multi, CURLMOPT_SOCKETDATA, instance);
	curl_multi_setopt(client_of(instance)->multi, CURLMOPT_TIMERFUNCTION, set_timer);
	curl_multi_setopt(client_of(instance)->multi, CURLMOPT_TIMERDATA, instance);
	return 0;
}

int http_read_key(const struct instance *instance, enum caller caller, struct buf *key,
                  struct error *err)
{
	const json_t *given = http_gateway(instance->target)->keys[caller];
	const json_t *file = json_object_get(given, "file");
	if (!given)
		return fail(err, ENOKEY, "the target file gives no %s",
		            caller == CALLER_OTHER_TENANT ? "second tenant's key in \"keys\""
		                                          : caller_key_names[caller]);

	AUTO_BUF struct buf path = BUF_INIT(PATH_MAX);
	buf_reset(key);
	template_fill(file ? &path : key, json_string_value(file ? file : given),
	              instance->inputs->names);
	if (file && file_read(AT_FDCWD, buf_str(&path), key, err) < 0)
		return fail_context(err, EIO, "read the %s's key in the lab", caller_names[caller]);

	/* It goes in a header, so only its first line counts. */
	size_t len = strcspn(buf_str(key), "\r\n");
	if (len == 0)
		return fail(err, EIO, "the %s's key is empty", caller_names[caller]);
	key->data[len] = '\0';
	key->len = len;
	return 0;
}

static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *address)
{
	struct error ignored;
	(void)purpose;
	int fd = lab_host_socket(((struct instance *)context)->lab, address->family,
	                         address->socktype, &ignored);
	return fd < 0 ? CURL_SOCKET_BAD : fd;
}

static size_t on_bytes(char *data, size_t size, size_t count, void *into)
{
	return buf_append(into, data, size * count) < 0 ? 0 : size * count;
}

static size_t on_room(char *room, size_t size, size_t count, void *context)
{
	struct http_call *call = context;
	size_t end = call->request.len - (call->padding_left ? strlen("\"}") : 0);
	if (call->sent == end) {
		size_t len = MIN(size * count, call->padding_left);
		memset(room, ' ', len);
		call->padding_left -= len;
		return len;
	}
	size_t len = MIN(size * count, end - call->sent);
	memcpy(room, call->request.data + call->sent, len);
	call->sent += len;
	return len;
}

static void set_body(struct http_call *call, const struct http_question *question)
{
	CURL *transfer = call->transfer;
	curl_easy_setopt(transfer, CURLOPT_POSTFIELDSIZE,
	                 (long)(question->body_len + question->padding));
	if (!question->padding) {
		must(curl_easy_setopt(transfer, CURLOPT_COPYPOSTFIELDS, question->body) ==
		     CURLE_OK);
		return;
	}
	call->request = BUF_INIT(question->body_len);
	must(buf_append(&call->request, question->body, question->body_len) == 0);
	call->padding_left = question->padding;
	curl_easy_setopt(transfer, CURLOPT_POST, 1L);
	curl_easy_setopt(transfer, CURLOPT_READFUNCTION, on_room);
	curl_easy_setopt(transfer, CURLOPT_READDATA, call);
}

static int add_field(struct http_call *call, const char *name, const char *value, struct error *err)
{
	char field[HTTP_MAX_KEY + HTTP_MAX_NAME + 3];
	if (strpbrk(value, "\r\n") || strlen(value) > HTTP_MAX_KEY)
		return fail(err, EINVAL, "a credential or header has a line end, or is too long");
	snprintf(field, sizeof field, "%s%s", name, value);
	call->fields = must(curl_slist_append(call->fields, field));
	return 0;
}

static int add_own_fields(struct http_call *call, const json_t *headers, struct error *err)
{
	const char *name;
	const json_t *value;
	bool has_type = false;
	json_object_foreach ((json_t *)headers, name, value) {
		char start[HTTP_MAX_NAME + 3];
		if (!json_is_string(value))
			return fail(err, EINVAL, "the header %s is no text", name);
		snprintf(start, sizeof start, "%s: ", name);
		TRY(add_field(call, start, json_string_value(value), err));
		has_type |= strcasecmp(name, "Content-Type") == 0;
	}
	return has_type ? 0 : add_field(call, "Content-Type: ", "application/json", err);
}

int http_start(struct http_call *call, struct instance *instance,
               const struct http_question *question, struct error *err)
{
	*call = (struct http_call){.instance = instance,
	                           .transfer = must(curl_easy_init()),
	                           .code = CURLE_OPERATION_TIMEDOUT,
	                           .head = BUF_INIT(MAX_HEAD),
	                           .body = BUF_INIT(outcome_room(&instance->target->limits))};
	TRY(add_own_fields(call, question->headers, err));
	TRY(add_field(call, "Expect:", "", err));
	if (question->bearer)
		TRY(add_field(call, "Authorization: Bearer ", question->bearer, err));

	const char *base = http_gateway(instance->target)->url;
	AUTO_BUF struct buf url = BUF_INIT(8192);
	buf_printf(&url, "%.*s%s", (int)strlen(base) - (base[strlen(base) - 1] == '/'), base,
	           question->path);
	CURL *transfer = call->transfer;
	if (url.overflowed)
		return fail(err, E2BIG, "the request's URL is too long");
	curl_easy_setopt(transfer, CURLOPT_PRIVATE, call);
	curl_easy_setopt(transfer, CURLOPT_URL, buf_str(&url));
	curl_easy_setopt(transfer, CURLOPT_PATH_AS_IS, 1L);
	curl_easy_setopt(transfer, CURLOPT_CUSTOMREQUEST, question->method);
	curl_easy_setopt(transfer, CURLOPT_PROXY, ""); /* never the one in the environment */
	curl_easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L);
	/* A balancer would send a kept connection to one replica, and the rest would go untested.
	 */
	curl_easy_setopt(transfer, CURLOPT_FORBID_REUSE, 1L);
	curl_easy_setopt(transfer, CURLOPT_HTTPHEADER, call->fields);
	curl_easy_setopt(transfer, CURLOPT_OPENSOCKETFUNCTION, open_socket);
	curl_easy_setopt(transfer, CURLOPT_OPENSOCKETDATA, instance);
	curl_easy_setopt(transfer, CURLOPT_HEADERFUNCTION, on_bytes);
	curl_easy_setopt(transfer, CURLOPT_HEADERDATA, &call->head);
	curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, on_bytes);
	curl_easy_setopt(transfer, CURLOPT_WRITEDATA, &call->body);
	if (question->body)
		set_body(call, question);
	must(curl_multi_add_handle(client_of(instance)->multi, transfer) == CURLM_OK);
	return 0;
}

int http_finish(struct http_call *call, int64_t deadline, struct error *err)
{
	long status = 0;
	loop_run(call->instance->loop, &call->ended, deadline);
	curl_easy_getinfo(call->transfer, CURLINFO_RESPONSE_CODE, &status);
	curl_multi_remove_handle(client_of(call->instance)->multi, call->transfer);
	if (call->head.overflowed)
		return fail(err, EFBIG, "the reply's head passed the %d KiB that are examined",
		            MAX_HEAD >> 10);
	if (call->body.overflowed)
		return fail(err, EFBIG, "the reply passed the %zu MiB that are examined",
		            call->body.limit >> 20);
	if (jsonsize_count(buf_str(&call->body), call->body.len) > HTTP_MAX_VALUES)
		return fail(err, EFBIG, "the reply has more than %d JSON values", HTTP_MAX_VALUES);
	return call->code == CURLE_OK ? (int)status
	                              : fail(err, call->ended ? EIO : ETIMEDOUT, "%s",
	                                     curl_easy_strerror(call->code));
}

static json_t *as_text(const char *bytes, size_t len)
{
	AUTO_BUF struct buf text = BUF_INIT(3 * len + 1);
	text_append_utf8(&text, bytes, len);
	return json_stringn(buf_str(&text), text.len);
}

json_t *http_reply_headers(const struct http_call *call)
{
	json_t *headers = json_object();
	for (const char *line = buf_str(&call->head); *line; line += strspn(line, "\r\n")) {
		char name[64];
		size_t len = strcspn(line, "\r\n");
		size_t name_len = strcspn(line, ":\r\n");
		if (name_len < len && name_len < sizeof name) {
			for (size_t i = 0; i < name_len; i++)
				name[i] = (char)tolower((unsigned char)line[i]);
			size_t start = name_len + 1 + strspn(line + name_len + 1, " \t");
			json_object_setn_new(headers, name, name_len,
			                     as_text(line + start, len - start));
		}
		line += len;
	}
	return headers;
}

json_t *http_take_text(struct http_call *call)
{
	AUTO_BUF struct buf text = BUF_INIT(3 * call->body.len + 1);
	text_append_utf8(&text, buf_str(&call->body), call->body.len);
	buf_free(&call->body); /* before the text, which may be three times as long, is copied */
	return json_stringn(buf_str(&text), text.len);
}

void http_free(struct http_call *call)
{
	if (call->transfer)
		curl_multi_remove_handle(client_of(call->instance)->multi, call->transfer);
	curl_easy_cleanup(call->transfer);
	curl_slist_free_all(call->fields);
	buf_free(&call->request);
	buf_free(&call->head);
	buf_free(&call->body);
	*call = (struct http_call){0};
}
