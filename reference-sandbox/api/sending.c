#include "reference-sandbox/api/sending.h"

#include <stdlib.h>
#include <sys/param.h>

struct sending {
	struct http_request *request;
	struct spool *spool;
	uint64_t sent;
};

static void finish(void *context)
{
	struct sending *sending = context;
	http_end_stream(sending->request, sending->sent == sending->spool->len);
	spool_free(sending->spool);
	free(sending);
}

static void send_more(void *context)
{
	static char piece[64 << 10];
	struct sending *sending = context;
	size_t len;
	while ((len = MIN(sending->spool->len - sending->sent, sizeof piece)) &&
	       spool_read(sending->spool, sending->sent, piece, len) == 0) {
		sending->sent += len;
		if (!http_write(sending->request, piece, len))
			return;
	}
	finish(sending);
}

void sending_start(struct http_request *request, struct spool *spool)
{
	struct sending *sending = malloc(sizeof *sending);
	if (!sending) {
		spool_free(spool);
		http_reply_json(request, 503, NULL);
		return;
	}
	*sending = (struct sending){.request = request, .spool = spool};
	http_follow(request,
	            (struct http_flow){.drained = send_more, .gone = finish, .context = sending});
	http_begin_stream(request, 200, INERT_HEADERS, "application/octet-stream", spool->len);
	send_more(sending);
}
