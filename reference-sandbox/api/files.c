/* The routes that stream a file or a folder into or out of a sandbox. */
#include "common/cleanup.h"
#include "reference-sandbox/api/call.h"
#include "reference-sandbox/api/sending.h"
#include "reference-sandbox/governance/gate.h"
#include "reference-sandbox/requests/bodies.h"

struct carrier {
	struct peer peer;
	struct http_request *request;
	struct spool *file;
};

static void on_ended(struct peer *peer, enum outcome outcome, json_t *fields)
{
	AUTO_FREE struct carrier *carrier = (struct carrier *)peer;
	if (carrier->file) {
		json_decref(fields);
		sending_start(carrier->request, carrier->file);
	} else {
		http_reply_json(carrier->request, call_status(outcome), call_body(outcome, fields));
	}
}

static void on_download(struct peer *peer, struct spool *inspected)
{
	((struct carrier *)peer)->file = inspected;
}

static void on_body(void *context, const char *data, size_t len)
{
	gate_upload(context, data, len);
}

static void on_gone(void *context)
{
	AUTO_FREE struct carrier *carrier = context;
	gate_leave(&carrier->peer);
	http_end_stream(carrier->request, false);
}

static void on_wants_upload(struct peer *peer)
{
	http_follow(((struct carrier *)peer)->request,
	            (struct http_flow){.body = on_body, .gone = on_gone, .context = peer});
}

/* The query holds the tool's arguments. */
static void carry(struct call *call, const char *tool)
{
	if (!call_has_token(call))
		return;
	AUTO_JSON json_t *arguments = body_read_query(call->request->query);
	if (!arguments) {
		http_reply_error(call->request, 400, "bad_request",
		                 "the query must be NAME=VALUE pairs in percent-encoded UTF-8");
		return;
	}
	AUTO_JSON json_t *asked =
		json_pack("{ss sO sO*}", "tool", tool, "arguments", arguments, "approval_id",
	                  json_object_get(arguments, "approval_id"));
	json_object_del(arguments, "approval_id");
	struct carrier *carrier = asked ? malloc(sizeof *carrier) : NULL;
	if (!carrier) {
		http_reply_json(call->request, 503, NULL);
		return;
	}
	*carrier = (struct carrier){.peer = {.ended = on_ended,
	                                     .wants_upload = on_wants_upload,
	                                     .download = on_download},
	                            .request = call->request};
	gate_operate(call->tasks, call->id, asked, &carrier->peer);
}

static void put_file(struct call *call)
{
	carry(call, "upload_file");
}

static void get_file(struct call *call)
{
	carry(call, "download_file");
}

static void put_folder(struct call *call)
{
	carry(call, "upload_folder");
}

static void get_folder(struct call *call)
{
	carry(call, "download_folder");
}

const struct route file_routes[] = {
	{"PUT", "/v1/sandboxes/*/files", TOKEN, HTTP_STREAMED, put_file},
	{"GET", "/v1/sandboxes/*/files", TOKEN, SMALL_BODY, get_file},
	{"PUT", "/v1/sandboxes/*/folders", TOKEN, HTTP_STREAMED, put_folder},
	{"GET", "/v1/sandboxes/*/folders", TOKEN, SMALL_BODY, get_folder},
	{0},
};
