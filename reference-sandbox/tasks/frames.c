#include "reference-sandbox/tasks/frames.h"

#include <string.h>
#include <sys/param.h>

#include "common/cleanup.h"

_Static_assert(2 * EXEC_MAX_PATH + EXEC_MAX_ARG_BYTES + 128 <= WIRE_MAX_PAYLOAD,
               "RUN is one frame");

static bool is_valid(const struct wire_header *header)
{
	switch (header->type) {
	case WIRE_READY:
		return header->len == 0;
	case WIRE_CLEARED:
	case WIRE_STARTED:
	case WIRE_TAKEN:
		return header->len == sizeof(uint32_t);
	case WIRE_STDOUT:
	case WIRE_STDERR:
	case WIRE_RESULTS:
		return header->len > 0 && header->len <= WIRE_MAX_PAYLOAD;
	case WIRE_DONE:
		return header->len == sizeof(struct wire_done);
	default:
		return false;
	}
}

int frames_take(struct evbuffer *input, struct frame *frame)
{
	struct wire_header header;
	if (evbuffer_copyout(input, &header, sizeof header) != sizeof header)
		return 0;
	if (!is_valid(&header))
		return -EPROTO;
	if (evbuffer_get_length(input) < sizeof header + header.len)
		return 0;
	evbuffer_drain(input, sizeof header);
	evbuffer_remove(input, frame->output, header.len);
	frame->type = header.type;
	frame->operation = header.operation;
	frame->len = header.len;
	if (frame->type == WIRE_DONE && (frame->done.exit_code > 255 || frame->done.error > 255))
		return -EPROTO;
	return 1;
}

int frames_put(struct evbuffer *output, enum wire_type type, uint32_t operation,
               const void *payload, size_t len)
{
	size_t at = 0;
	do {
		struct wire_header header = {type, MIN(len - at, WIRE_MAX_PAYLOAD), operation};
		if (evbuffer_add(output, &header, sizeof header) < 0 ||
		    (len && evbuffer_add(output, (const char *)payload + at, header.len) < 0))
			return -ENOMEM;
		at += header.len;
	} while (at < len);
	return 0;
}

static int put_any(struct evbuffer *output, enum wire_type type, uint32_t operation,
                   const struct buf *payload)
{
	if (payload->overflowed)
		return -ENOMEM;
	return payload->len ? frames_put(output, type, operation, payload->data, payload->len) : 0;
}

static void append_string(struct buf *payload, const char *text)
{
	buf_append(payload, text, strlen(text) + 1);
}

static int put_file(struct evbuffer *output, uint32_t operation, const struct exec_file *file)
{
	AUTO_BUF struct buf payload = BUF_INIT(WIRE_MAX_PAYLOAD);
	buf_append(&payload, &(uint32_t){file->mode}, sizeof(uint32_t));
	append_string(&payload, file->path);
	TRY(put_any(output, WIRE_FILE, operation, &payload));
	return put_any(output, WIRE_FILE_DATA, operation, &file->content);
}

int frames_put_exec(struct evbuffer *output, const struct exec_request *request)
{
	uint32_t operation = request->operation;
	AUTO_BUF struct buf payload = BUF_INIT(WIRE_MAX_PAYLOAD);
	struct wire_run run = {request->act,  request->language, request->has_input,
	                       request->mode, request->context,  request->range};
	TRY(frames_put(output, WIRE_OPEN, operation, NULL, 0));
	for (size_t i = 0; i < request->file_count; i++)
		TRY(put_file(output, operation, &request->files[i]));
	TRY(put_any(output, WIRE_VARIABLES, operation, &request->variables));

	buf_append(&payload, &run, sizeof run);
	append_string(&payload, request->path ? request->path : "");
	if (request->language == WIRE_BINARY)
		buf_puts(&payload, request->path ? GUEST_WORKSPACE "/" : "./");
	if (request->language >= WIRE_BINARY)
		append_string(&payload, request->code);
	else if (*request->code)
		TRY(frames_put(output, WIRE_CODE, operation, request->code, strlen(request->code)));
	for (size_t i = 0; i < request->arg_count; i++)
		append_string(&payload, request->args[i]);
	return put_any(output, WIRE_RUN, operation, &payload);
}

const char *frames_file_problem(uint32_t error)
{
	static const struct {
		uint32_t error;
		const char *reason;
	} problems[] = {
		{ENOENT, "not_found"}, {ELOOP, "link"},           {EISDIR, "not_a_file"},
		{ENXIO, "not_a_file"}, {ENOTDIR, "not_a_folder"}, {EACCES, "permission"},
		{EPERM, "permission"}, {EROFS, "permission"},     {EEXIST, "exists"},
		{ENOTEMPTY, "exists"}, {EBADMSG, "bad_archive"},
	};
	for (size_t i = 0; i < ARRAY_LEN(problems); i++)
		if (problems[i].error == error)
			return problems[i].reason;
	return "io";
}
