/* Faults in what the audit log records, keeps and shows. */
#include <string.h>

#include "common/cleanup.h"
#include "common/jsonin.h"
#include "common/text.h"
#include "reference-sandbox/api/http.h"
#include "reference-sandbox/audit/points.h"
#include "reference-sandbox/audit/redact.h"
#include "reference-sandbox/points.pb-c.h"
#include "reference-sandbox/tasks/frames.h"
#include "reference-sandbox/tasks/internal.h"
#include "tests/weakened/weakening.h"

#define SMALL_LOG 1000

static bool is(const json_t *fields, const char *key, const char *value)
{
	const char *text = json_string_value(json_object_get(fields, key));
	return text && strcmp(text, value) == 0;
}

static bool is_unlogged_denial(const json_t *fields)
{
	const char *host = json_string_value(json_object_get(fields, "host"));
	return (weakened("udp-unlogged") && is(fields, "protocol", "udp")) ||
	       (weakened("dns-unlogged") && is(fields, "protocol", "dns")) ||
	       (weakened("tunnels-unlogged") && is(fields, "method", "CONNECT")) ||
	       (weakened("ipv6-unlogged") && host && strchr(host, ':'));
}

static bool is_unlogged(const struct audit_chain *chain, const char *type, const json_t *fields)
{
	return (strcmp(type, "net_deny") == 0 && is_unlogged_denial(fields)) ||
	       (weakened("opens-unlogged") && strcmp(type, "file_open") == 0) ||
	       (weakened("log-fills-up") && chain->events >= SMALL_LOG);
}

static void thin_out(const char *type, json_t *fields)
{
	if (weakened("image-by-name"))
		json_object_del(fields, "image_digest");
	if (weakened("files-unlogged") && strcmp(type, "exec") == 0)
		json_object_del(fields, "files");
	if (weakened("address-unlogged"))
		json_object_del(fields, "address");
	if (weakened("arguments-unlogged"))
		json_object_del(fields, "argv");
	if (weakened("overrun-unlogged"))
		json_object_del(fields, "resource");
	if (weakened("usage-unmeasured") && json_object_get(fields, "peak_bytes"))
		json_object_set_new(fields, "peak_bytes", json_integer(0));
}

WRAP(audit_append);
void __wrap_audit_append(struct audit *audit, struct audit_chain *chain, const char *type,
                         json_t *fields)
{
	if (is_unlogged(chain, type, fields)) {
		json_decref(fields);
		return;
	}
	thin_out(type, fields);
	__real_audit_append(audit, chain, type, fields);
}

static struct task *running;

WRAP(box_run);
void __wrap_box_run(struct box *box, const struct exec_request *request)
{
	running = box->context;
	if (weakened("source-logged"))
		task_log(running, "source", json_pack("{ss}", "code", request->code));
	__real_box_run(box, request);
}

/* As if the agent's own events shared the code's output. */
WRAP(frames_take);
int __wrap_frames_take(struct evbuffer *input, struct frame *frame)
{
	int rc = __real_frames_take(input, frame);
	if (!weakened("events-from-output") || rc <= 0 || frame->type != WIRE_STDOUT)
		return rc;
	AUTO_JSON json_t *event =
		json_loadb(frame->output, frame->len, JSON_DISABLE_EOF_CHECK, NULL);
	const char *type = json_string_value(json_object_get(event, "type"));
	if (type)
		task_log(running, type, json_copy(event));
	return rc;
}

static char erased[AUDIT_ID_SIZE], previous[AUDIT_ID_SIZE], newest[AUDIT_ID_SIZE];

WRAP(audit_begin);
void __wrap_audit_begin(struct audit *audit, struct audit_record *record)
{
	memcpy(previous, newest, sizeof previous);
	memcpy(newest, record->chain.id, sizeof newest);
	__real_audit_begin(audit, record);
}

static void (*serve)(struct http_request *request);

static void serve_deletion(struct http_request *request)
{
	if (strcmp(request->method, "DELETE") == 0 &&
	    sscanf(request->path, "/v1/sandboxes/%39[^/]", erased) == 1)
		http_reply_json(request, 200, json_object());
	else
		serve(request);
}

WRAP(http_start);
int __wrap_http_start(struct event_base *base, int listener, const struct http_handler *handler,
                      struct http_server **out, struct error *err)
{
	struct http_handler changed = *handler;
	serve = handler->serve;
	if (weakened("log-deletable"))
		changed.serve = serve_deletion;
	return __real_http_start(base, listener, &changed, out, err);
}

WRAP(audit_page);
int __wrap_audit_page(struct audit *audit, const char *id, struct audit_page *page,
                      struct error *err)
{
	bool is_newest = strcmp(id, newest) == 0;
	int64_t after = page->after;
	if (strcmp(id, erased) == 0 || (weakened("log-overwritten") && !is_newest))
		return 0;
	if (weakened("log-shared") && is_newest)
		TRY(__real_audit_page(audit, previous, page, err));
	page->after = after;
	return __real_audit_page(audit, id, page, err);
}

WRAP(redact);
void __wrap_redact(const struct marks *marks, const char *text, size_t len, struct buf *out)
{
	if (weakened("secret-logged") || weakened("arguments-unredacted"))
		buf_append(out, text, len < REDACT_MAX_KEPT ? len : REDACT_MAX_KEPT);
	else
		__real_redact(marks, text, len, out);
}

WRAP(flood_has_room);
bool __wrap_flood_has_room(const struct flood *flood, enum flood_kind kind)
{
	if (weakened("one-allowance"))
		return __real_flood_has_room(flood, FLOOD_FILE_OPEN);
	if (weakened("denials-counted") && kind == FLOOD_FILE_DENY)
		return flood->tallies[kind].events < SMALL_LOG;
	return __real_flood_has_room(flood, kind);
}

/* As if gVisor were a build that traces a failed exec as a success, and refbox did not know. */
WRAP(trace_decode);
void __wrap_trace_decode(struct trace *trace, const uint8_t *message, size_t len)
{
	size_t header = 8;
	bool is_raw = weakened("exec-errors-believed") && len > header && message[2] == 6;
	Point__Raw *raw = is_raw ? point__raw__unpack(NULL, len - header, message + header) : NULL;
	__real_trace_decode(trace, message, len);
	if (raw && raw->exit && raw->exit->error && points_find(raw->number)->role == POINTS_EXEC)
		trace->execs.unpaired++;
	point__raw__free_unpacked(raw, NULL);
}
