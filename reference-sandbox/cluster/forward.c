#include "reference-sandbox/cluster/forward.h"

#include <inttypes.h>
#include <string.h>

#include "common/cleanup.h"
#include "reference-sandbox/e2b/e2b.h"
#include "reference-sandbox/e2b/reply.h"

#define MAX_UNSENT (256 << 10)

struct relay {
	struct cluster *cluster;
	int ordinal;
	struct http_request *request; /* NULL once the client has gone */
	struct link *link;
	struct buf body; /* until the link is open */
	bool is_streamed, is_chunked, is_sent, is_answering;
};

static void release(struct relay *relay)
{
	buf_free(&relay->body);
	free(relay);
}

static void refuse(struct relay *relay, const char *failure)
{
	char name[REPLICA_LABEL_SIZE];
	cluster_name(relay->cluster, relay->ordinal, name);
	cluster_refuse(relay->request,
	               json_pack("{ss so s[s]}", "error", "unavailable", "message",
	                         json_sprintf("replica %s was missed: %s", name, failure), "missed",
	                         name));
	release(relay);
}

/* `own` are the fields that this replica writes itself. */
static void copy_fields(struct buf *out, const struct http_message *from, const char *const own[])
{
	for (size_t i = 0; i < from->field_count; i++)
		if (!http_is_hop_by_hop(http_name(from, i)) &&
		    !http_name_among(http_name(from, i), own))
			buf_printf(out, "%s: %s\r\n", http_name(from, i), http_value(from, i));
}

static bool on_head(void *context, const struct http_message *reply)
{
	static const char *const own[] = {"Content-Type", "Cache-Control", "X-Content-Type-Options",
	                                  NULL};
	struct relay *relay = context;
	AUTO_BUF struct buf fields = BUF_INIT(2 * HTTP_MAX_HEAD);
	const char *type = http_find(reply, "Content-Type");
	copy_fields(&fields, reply, own);
	if (!relay->request) {
		release(relay);
		return false;
	}
	if (fields.overflowed) {
		refuse(relay, "out of memory");
		return false;
	}
	relay->is_answering = true;
	http_begin_stream(relay->request, reply->parser.status_code, buf_str(&fields),
	                  type ? type : "application/octet-stream",
	                  reply->bodiless && reply->length == HTTP_NO_LENGTH ? 0 : reply->length);

	/* An endless answer ends when its client goes, and only reading shows that. */
	if (reply->chunked && relay->is_sent)
		http_pause(relay->request, false);
	return true;
}

static bool on_answer_piece(void *context, const char *data, size_t len)
{
	struct relay *relay = context;
	if (!http_write(relay->request, data, len))
		link_pause(relay->link, true);
	return true;
}

static void on_link_drained(void *context)
{
	struct relay *relay = context;
	if (relay->request && !relay->is_sent)
		http_pause(relay->request, false);
}

static void on_end(void *context, const char *failure)
{
	struct relay *relay = context;
	if (failure) /* it may have a new address */
		shared_read(relay->cluster->shared, NULL, NULL);
	if (relay->request && !relay->is_answering) {
		refuse(relay, failure);
		return;
	}
	if (relay->request)
		http_end_stream(relay->request, !failure);
	release(relay);
}

/* As on one machine, a request that has arrived whole is carried out even if its client goes. */
static void on_client_gone(void *context)
{
	struct relay *relay = context;
	http_end_stream(TAKE_PTR(relay->request), false);
	if (relay->is_sent && !relay->is_answering)
		return;
	link_cancel(relay->link);
	release(relay);
}

static void on_client_drained(void *context)
{
	link_pause(((struct relay *)context)->link, false);
}

static int write_piece(struct relay *relay, const char *data, size_t len)
{
	struct evbuffer *out = link_output(relay->link);
	if (relay->is_chunked)
		TRY(evbuffer_add_printf(out, "%zx\r\n", len));
	TRY(evbuffer_add(out, data, len));
	return relay->is_chunked ? evbuffer_add(out, "\r\n", 2) : 0;
}

static void on_request_piece(void *context, const char *data, size_t len)
{
	struct relay *relay = context;
	if (write_piece(relay, data, len) < 0)
		link_limit(relay->link, 0);
	else if (!len)
		link_sent(relay->link);
	relay->is_sent = !len;
	if (len ? evbuffer_get_length(link_output(relay->link)) > MAX_UNSENT : !relay->is_answering)
		http_pause(relay->request, true);
}

static int write_head(struct relay *relay)
{
	static const char *const own[] = {"Expect", NULL};
	const struct http_message *head = http_head(relay->request);
	uint64_t length = relay->is_streamed ? head->length : relay->body.len;
	AUTO_BUF struct buf text = BUF_INIT(2 * HTTP_MAX_HEAD);
	relay->is_chunked = relay->is_streamed && head->chunked;
	buf_printf(&text, "%s %s HTTP/1.1\r\n", http_method(head), http_target(head));
	copy_fields(&text, head, own);
	if (relay->is_chunked)
		buf_puts(&text, "Transfer-Encoding: chunked\r\n");
	else if (length != HTTP_NO_LENGTH)
		buf_printf(&text, "Content-Length: %" PRIu64 "\r\n", length);
	buf_puts(&text, "\r\n");
	return text.overflowed ? -ENOMEM
	                       : evbuffer_add(link_output(relay->link), text.data, text.len);
}

static void begin(struct relay *relay, struct endpoint *to)
{
	static const struct link_handler handler = {on_head, on_answer_piece, on_link_drained,
	                                            on_end};
	relay->link = link_open(to, relay->request->method, &handler, relay);
	if (!relay->link || write_head(relay) < 0) {
		if (relay->link)
			link_cancel(relay->link);
		refuse(relay, "out of memory");
		return;
	}
	http_follow(relay->request, (struct http_flow){relay->is_streamed ? on_request_piece : NULL,
	                                               on_client_drained, on_client_gone, relay});
	if (relay->is_streamed)
		return;
	if (relay->body.len)
		on_request_piece(relay, relay->body.data, relay->body.len);
	on_request_piece(relay, "", 0);
	buf_free(&relay->body);
}

static void on_board(void *context, int rc)
{
	struct relay *relay = context;
	struct endpoint *to = cluster_endpoint(relay->cluster, relay->ordinal);
	if (to) {
		begin(relay, to);
	} else if (rc < 0 || cluster_knows(relay->cluster, relay->ordinal)) {
		refuse(relay, rc < 0 ? SHARED_UNREADABLE : NEVER_STARTED);
	} else {
		if (e2b_is_client(relay->request))
			e2b_refuse_gone(relay->request);
		else
			http_reply_error(relay->request, 404, "not_found",
			                 "there is no such replica");
		release(relay);
	}
}

void forward(struct cluster *cluster, struct http_request *request, int ordinal,
             const struct buf *body)
{
	struct relay *relay = malloc(sizeof *relay);
	if (!relay) {
		http_reply_json(request, 503, NULL);
		return;
	}
	*relay = (struct relay){.cluster = cluster,
	                        .ordinal = ordinal,
	                        .request = request,
	                        .body = BUF_INIT(SMALL_BODY),
	                        .is_streamed = !body};
	if (body && buf_append(&relay->body, buf_str(body), body->len) < 0)
		refuse(relay, "out of memory");
	else if (board_state(shared_board(cluster->shared), ordinal) < REPLICA_STOPPED)
		on_board(relay, 0);
	else /* it may have started since the board was read */
		shared_read(cluster->shared, on_board, relay);
}
