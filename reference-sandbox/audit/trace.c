#include "reference-sandbox/audit/trace.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/jsonin.h"
#include "reference-sandbox/audit/points.h"
#include "reference-sandbox/audit/redact.h"
#include "reference-sandbox/guest/wire.h"
#include "reference-sandbox/points.pb-c.h"

#define PROTOCOL_VERSION 1
#define AGENT_PID 1
#define PIDS (1 << 16) /* gVisor has none higher */
#define MAX_PATH 4096
#define MAX_ARGS 64
#define MAX_ARG_BYTES 8192
#define MAX_ATTEMPTS 256 /* unconfirmed at once */
#define PID_TEXT_SIZE 16

/* Before each message, in little-endian order like both of gVisor's architectures. */
struct header {
	uint16_t size;
	uint16_t type;
	uint32_t dropped;
};

int trace_handshake(const uint8_t *message, size_t len, uint8_t answer[TRACE_HANDSHAKE_SIZE])
{
	Point__Handshake *theirs = point__handshake__unpack(NULL, len, message);
	bool usable = theirs && theirs->version >= PROTOCOL_VERSION;
	point__handshake__free_unpacked(theirs, NULL);

	Point__Handshake ours = POINT__HANDSHAKE__INIT;
	ours.has_version = true;
	ours.version = PROTOCOL_VERSION;
	return usable ? (int)point__handshake__pack(&ours, answer) : -EPROTO;
}

/* Long enough for the log to find a credential that lies across its own, shorter cut. */
static json_t *bytes_to_json(ProtobufCBinaryData bytes)
{
	return json_stringn_nocheck(bytes.len ? (char *)bytes.data : "",
	                            MIN(bytes.len, REDACT_MAX_READ));
}

static bool bytes_start_with(ProtobufCBinaryData bytes, const char *prefix)
{
	return bytes.len >= strlen(prefix) && memcmp(bytes.data, prefix, strlen(prefix)) == 0;
}

static int process_of(const Point__Context *context)
{
	return context ? context->process : 0;
}

static int64_t error_of(const Point__Exit *exit)
{
	return exit ? exit->error : 0;
}

static bool opens_for_writing(uint64_t flags)
{
	return (flags & O_ACCMODE) != O_RDONLY || (flags & (O_CREAT | O_TRUNC));
}

static uint32_t owner_of(const struct trace *trace, int process)
{
	return trace->owners && process > 0 && process <= PIDS ? trace->owners[process] : 0;
}

static void set_owner(struct trace *trace, int process, uint32_t operation)
{
	if (!trace->owners && operation)
		trace->owners = calloc(PIDS + 1, sizeof *trace->owners);
	if (trace->owners && process > 0 && process <= PIDS)
		trace->owners[process] = operation;
}

/* NULL for want of memory, and then the event counts as lost. */
static struct trace_account *account_of(struct trace *trace, int process)
{
	uint32_t operation = owner_of(trace, process);
	struct trace_account *account = trace->accounts;
	while (account && account->operation != operation)
		account = account->next;
	if (account)
		return account;
	account = malloc(sizeof *account);
	if (!account) {
		trace->dropped++;
		return NULL;
	}
	*account = (struct trace_account){.next = trace->accounts, .operation = operation};
	trace->accounts = account;
	return account;
}

static void report(struct trace *trace, const struct trace_account *account, const char *type,
                   json_t *fields)
{
	if (account->operation && account->operation <= INT32_MAX)
		json_object_set_new(fields, "exec", json_integer(account->operation));
	trace->sink(trace->context, type, fields);
}

static bool is_new(struct trace_account *account, const struct buf *act)
{
	char digest[DIGEST_SIZE];
	file_digest_bytes(buf_str(act), act->len, digest);
	if (json_object_get(account->reported, digest))
		return false;
	if (!account->reported)
		account->reported = json_object();
	json_object_set_new(account->reported, digest, json_true());
	return true;
}

/* Reports an act on the file `name`, within `folder` if that is not empty, once in an account. */
static void report_file(struct trace *trace, enum flood_kind kind, const char *access, int process,
                        ProtobufCBinaryData folder, ProtobufCBinaryData name)
{
	struct trace_account *account = account_of(trace, process);
	if (!account)
		return;
	AUTO_BUF struct buf act = BUF_INIT(2 * MAX_PATH);
	buf_printf(&act, "%d %s ", kind, access ? access : "");
	size_t start = act.len;
	if (folder.len && !bytes_start_with(name, "/")) {
		buf_append(&act, folder.data, folder.len);
		buf_puts(&act, "/");
	}
	buf_append(&act, name.data, name.len);
	const char *path = buf_str(&act) + start;
	size_t len = act.len - start;

	bool has_room = flood_has_room(&account->flood, kind);
	if (has_room && is_new(account, &act)) {
		flood_logged(&account->flood, kind, len);
		report(trace, account, flood_types[kind],
		       json_pack("{so si ss*}", "path", json_stringn_nocheck(path, len), "pid",
		                 process, "access", access));
	} else if (!has_room || kind == FLOOD_FILE_DENY) {
		flood_count(&account->flood, kind, path, len);
	}
}

static json_t *describe_program(int process, ProtobufCBinaryData path,
                                const ProtobufCBinaryData argv[], size_t argc)
{
	json_t *kept = json_array();
	for (size_t i = 0, bytes = 0; i < argc && i < MAX_ARGS && bytes < MAX_ARG_BYTES; i++) {
		json_array_append_new(kept, bytes_to_json(argv[i]));
		bytes += argv[i].len;
	}
	return json_pack("{so so sI si}", "path", bytes_to_json(path), "argv", kept, "argc",
	                 (json_int_t)argc, "pid", process);
}

/* Releases `fields`, which are describe_program()'s. */
static void report_program(struct trace *trace, enum flood_kind kind, json_t *fields)
{
	json_t *path = json_object_get(fields, "path");
	size_t bytes = json_string_length(path);
	struct trace_account *account =
		account_of(trace, (int)json_integer_value(json_object_get(fields, "pid")));
	if (!account || (path && !flood_has_room(&account->flood, kind))) {
		if (account)
			flood_count(&account->flood, kind, json_string_value(path), bytes);
		json_decref(fields);
		return;
	}
	size_t i;
	json_t *argument;
	json_array_foreach (json_object_get(fields, "argv"), i, argument)
		bytes += json_string_length(argument);
	flood_logged(&account->flood, kind, bytes);
	report(trace, account, flood_types[kind], fields);
}

/* Takes a process's unconfirmed exec, or returns NULL. */
static json_t *take_attempt(struct trace *trace, int process, char key[PID_TEXT_SIZE])
{
	snprintf(key, PID_TEXT_SIZE, "%d", process);
	json_t *attempt = json_incref(json_object_get(trace->attempts, key));
	json_object_del(trace->attempts, key);
	return attempt;
}

static void report_attempts(struct trace *trace)
{
	const char *key;
	json_t *attempt;
	AUTO_JSON json_t *attempts = TAKE_PTR(trace->attempts);
	json_object_foreach (attempts, key, attempt)
		report_program(trace, FLOOD_PROCESS_ATTEMPT, json_incref(attempt));
}

/*
 * Since August 2025, gVisor traces an exec that fails as if it had worked. Nothing then tells a
 * miss in a search of PATH from a program whose own point was dropped. So there the raw point pairs
 * with the call's decoded arguments, and a call that no program follows is logged as an attempt.
 */
static void on_exec_call(struct trace *trace, const ProtobufCMessage *message)
{
	const Point__ExecCall *point = (const Point__ExecCall *)message;
	char key[PID_TEXT_SIZE];
	int process = process_of(point->context);
	if (trace->exec_errors != EXEC_ERRORS_HIDDEN)
		return;
	trace->execs.unpaired--;
	json_t *earlier = take_attempt(trace, process, key);
	if (earlier)
		report_program(trace, FLOOD_PROCESS_ATTEMPT, earlier);
	if (json_object_size(trace->attempts) >= MAX_ATTEMPTS)
		report_attempts(trace);
	if (!trace->attempts)
		trace->attempts = json_object();
	json_t *attempt = describe_program(process, point->path, point->argv, point->n_argv);
	trace->dropped += json_object_set_new(trace->attempts, key, attempt) < 0;
}

static void on_execve(struct trace *trace, const ProtobufCMessage *message)
{
	const Point__Execve *point = (const Point__Execve *)message;
	char key[PID_TEXT_SIZE];
	int process = process_of(point->context);
	if (trace->exec_errors == EXEC_ERRORS_HIDDEN)
		json_decref(take_attempt(trace, process, key));
	else
		trace->execs.unpaired--;
	report_program(trace, FLOOD_PROCESS,
	               describe_program(process, point->path, point->argv, point->n_argv));
}

/* The first exec in a sandbox is the agent's, which is meant to fail. */
static void on_raw_exec(struct trace *trace, int64_t error)
{
	if (trace->exec_errors == EXEC_ERRORS_UNKNOWN)
		trace->exec_errors = error ? EXEC_ERRORS_SHOWN : EXEC_ERRORS_HIDDEN;
	else
		trace->execs.unpaired += !error || trace->exec_errors == EXEC_ERRORS_HIDDEN;
}

static bool is_refusal(int64_t error)
{
	return error == EACCES || error == EPERM || error == EROFS;
}

static bool open_matters(uint64_t flags, int64_t error)
{
	return is_refusal(error) || (!error && opens_for_writing(flags));
}

static bool is_device(ProtobufCBinaryData path)
{
	return bytes_start_with(path, "/dev/") && !bytes_start_with(path, "/dev/shm/");
}

static void on_clone(struct trace *trace, const ProtobufCMessage *message)
{
	const Point__Clone *point = (const Point__Clone *)message;
	set_owner(trace, point->child, owner_of(trace, process_of(point->context)));
}

static void take_charge(struct trace *trace, ProtobufCBinaryData path)
{
	char text[sizeof GUEST_CHARGE + 32], *rest;
	snprintf(text, sizeof text, "%.*s", (int)MIN(path.len, sizeof text - 1), path.data);
	uint32_t operation = strtoul(text + strlen(GUEST_CHARGE), &rest, 10);
	if (*rest == '/')
		set_owner(trace, (int)strtol(rest + 1, NULL, 10), operation);
}

/* The open is all that shows of stores to a shared mapping, and of sendfile() and splice(). */
static void on_open(struct trace *trace, const ProtobufCMessage *message)
{
	const Point__Open *point = (const Point__Open *)message;
	int64_t error = error_of(point->exit);
	int process = process_of(point->context);
	if (process == AGENT_PID && bytes_start_with(point->path, GUEST_CHARGE))
		take_charge(trace, point->path);
	if (!open_matters(point->flags, error))
		return;
	trace->opens.unpaired--;
	trace->changed_files |= !error && !is_device(point->path);
	report_file(trace, error ? FLOOD_FILE_DENY : FLOOD_FILE_OPEN,
	            opens_for_writing(point->flags) ? "write" : "read", process, point->folder,
	            point->path);
}

static void on_write(struct trace *trace, const ProtobufCMessage *message)
{
	const Point__Write *point = (const Point__Write *)message;
	int process = process_of(point->context);
	bool is_file = bytes_start_with(point->path, "/") && !is_device(point->path);
	if (process == AGENT_PID || !is_file)
		return;
	if (error_of(point->exit) == ENOSPC)
		trace->out_of_space = true;
	if (!error_of(point->exit))
		report_file(trace, FLOOD_FILE_WRITE, NULL, process, (ProtobufCBinaryData){0},
		            point->path);
}

static void count_change(struct trace *trace, const char *call)
{
	if (!trace->changes)
		trace->changes = json_object();
	json_int_t count = json_integer_value(json_object_get(trace->changes, call));
	json_object_set_new(trace->changes, call, json_integer(count + 1));
}

/*
 * Losses are counted here as well as by the runtime: a call that matters sends a raw point and a
 * decoded one, so the difference between the two counts is what was lost.
 * A raw point does not say whose call it was, so neither side of a pair may depend on that.
 */
static void on_raw(struct trace *trace, const ProtobufCMessage *message)
{
	const Point__Raw *point = (const Point__Raw *)message;
	const struct points_call *call = points_find(point->number);
	int64_t error = error_of(point->exit);
	if (error == ENOSPC)
		trace->out_of_space = true;

	switch (call->role) {
	case POINTS_EXEC:
		on_raw_exec(trace, error);
		break;
	case POINTS_OPEN:
		trace->opens.unpaired += open_matters(point->arg2, error);
		break;
	case POINTS_OPENAT:
		trace->opens.unpaired += open_matters(point->arg3, error);
		break;
	case POINTS_CREAT:
		trace->opens.unpaired += open_matters(O_CREAT, error);
		break;
	case POINTS_CLONE:
		trace->out_of_processes |= error == EAGAIN;
		break;
	case POINTS_CHANGE:
	case POINTS_ALTER:
		trace->changed_files |= !error && call->role == POINTS_CHANGE;
		if (!error)
			count_change(trace, call->name);
		break;
	case POINTS_UNTRACED:
		break;
	}
}

/* The numbers are gVisor's MessageType. */
static const struct {
	uint16_t type;
	const ProtobufCMessageDescriptor *descriptor;
	void (*handle)(struct trace *trace, const ProtobufCMessage *message);
} handlers[] = {
	{2, &point__clone__descriptor, on_clone},
	{3, &point__execve__descriptor, on_execve},
	{6, &point__raw__descriptor, on_raw},
	{7, &point__open__descriptor, on_open},
	{11, &point__exec_call__descriptor, on_exec_call},
	{34, &point__write__descriptor, on_write},
};

static bool dispatch(struct trace *trace, const uint8_t *message, size_t len)
{
	struct header header;
	if (len < sizeof header || len > TRACE_MAX_MESSAGE)
		return false;
	memcpy(&header, message, sizeof header);
	if (header.size < sizeof header || header.size > len)
		return false;
	if (header.dropped > trace->dropped_by_runtime) {
		trace->dropped += header.dropped - trace->dropped_by_runtime;
		trace->dropped_by_runtime = header.dropped;
	}

	for (size_t i = 0; i < ARRAY_LEN(handlers); i++) {
		if (handlers[i].type != header.type)
			continue;
		ProtobufCMessage *point = protobuf_c_message_unpack(
			handlers[i].descriptor, NULL, len - header.size, message + header.size);
		if (!point)
			return false;
		handlers[i].handle(trace, point);
		protobuf_c_message_free_unpacked(point, NULL);
		return true;
	}
	return false;
}

void trace_decode(struct trace *trace, const uint8_t *message, size_t len)
{
	if (!dispatch(trace, message, len))
		trace->dropped++;
	trace->execs.least = MIN(trace->execs.least, trace->execs.unpaired);
	trace->opens.least = MIN(trace->opens.least, trace->opens.unpaired);
}

static void close_account(struct trace *trace, struct trace_account **at)
{
	AUTO_FREE struct trace_account *account = *at;
	*at = account->next;
	json_decref(account->reported);
	for (int kind = 0; kind < FLOOD_KINDS; kind++)
		if (account->flood.tallies[kind].counted)
			report(trace, account, "summary", flood_summarise(&account->flood, kind));
}

static void report_changes(struct trace *trace)
{
	if (trace->changes)
		trace->sink(trace->context, "file_changes",
		            json_pack("{so}", "calls", TAKE_PTR(trace->changes)));
}

void trace_close(struct trace *trace, uint32_t operation)
{
	struct trace_account **at = &trace->accounts;
	while (*at && (*at)->operation != operation)
		at = &(*at)->next;
	if (*at)
		close_account(trace, at);
	report_changes(trace);
}

static int64_t take_losses(struct trace_pairs *pairs)
{
	int64_t lost = MAX(pairs->least, 0);
	pairs->least = pairs->unpaired -= lost;
	return lost;
}

void trace_review(struct trace *trace)
{
	report_attempts(trace);

	/* An event that was counted as dropped is usually unpaired as well. */
	int64_t unpaired = take_losses(&trace->execs) + take_losses(&trace->opens);
	json_int_t lost = MAX(trace->dropped, unpaired);
	trace->dropped = 0;
	if (lost)
		trace->sink(trace->context, "gap",
		            json_pack("{ss sI}", "source", "trace", "lost", lost));
}

void trace_settle(struct trace *trace)
{
	report_attempts(trace);
	while (trace->accounts)
		close_account(trace, &trace->accounts);
	report_changes(trace);
	trace->execs.least = trace->execs.unpaired;
	trace->opens.least = trace->opens.unpaired;
	trace_review(trace);
	trace->execs = trace->opens = (struct trace_pairs){0};
}

void trace_free(struct trace *trace)
{
	free(TAKE_PTR(trace->owners));
}
