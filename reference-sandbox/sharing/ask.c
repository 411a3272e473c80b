#include "reference-sandbox/sharing/ask.h"

#include "common/cleanup.h"

struct asking {
	ask_done *done;
	void *context;
	struct response reply;
};

static bool on_head(void *context, const struct http_message *reply)
{
	((struct asking *)context)->reply.status = reply->parser.status_code;
	return true;
}

static void on_end(void *context, const char *failure)
{
	AUTO_FREE struct asking *asking = context;
	asking->reply.failure = failure;
	if (failure)
		asking->reply.status = 0;
	asking->done(asking->context, &asking->reply);
	buf_free(&asking->reply.text);
}

static bool on_body(void *context, const char *data, size_t len)
{
	if (buf_append(&((struct asking *)context)->reply.text, data, len) == 0)
		return true;
	on_end(context, "its answer is too large");
	return false;
}

static int write_request(struct evbuffer *out, const struct endpoint *to,
                         const struct question *question)
{
	TRY(evbuffer_add_printf(out,
	                        "%s %s HTTP/1.1\r\nHost: %s\r\nUser-Agent: refbox\r\n"
	                        "Content-Type: %s\r\nContent-Length: %zu\r\n",
	                        question->method, question->path,
	                        *to->address ? to->address : "kubernetes.default.svc",
	                        question->type ? question->type : "application/json",
	                        question->body_len));
	if (question->authorization)
		TRY(evbuffer_add_printf(out, "Authorization: %s\r\n", question->authorization));
	if (question->api_key)
		TRY(evbuffer_add_printf(out, "X-API-Key: %s\r\n", question->api_key));
	TRY(evbuffer_add(out, "\r\n", 2));
	return question->body_len ? evbuffer_add(out, question->body, question->body_len) : 0;
}

void ask(struct endpoint *to, const struct question *question, ask_done *done, void *context)
{
	static const struct link_handler handler = {on_head, on_body, NULL, on_end};
	struct asking *asking = malloc(sizeof *asking);
	struct link *link = asking ? link_open(to, question->method, &handler, asking) : NULL;
	if (link && write_request(link_output(link), to, question) == 0) {
		*asking = (struct asking){done, context, {.text = BUF_INIT(question->max_answer)}};
		link_sent(link);
		link_limit(link, question->timeout_sec);
		return;
	}
	if (link)
		link_cancel(link);
	free(asking);
	done(context, &(struct response){.failure = "out of memory"});
}
