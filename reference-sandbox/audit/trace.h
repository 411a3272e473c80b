/*
 * Turns the messages of gVisor's trace points into audit events, and into evidence that a budget
 * was hit. They come from the sandbox's kernel and quote the guest, so they are hostile. No I/O.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "reference-sandbox/audit/flood.h"

/* Nothing larger fits a socket's default send buffer. */
#define TRACE_MAX_MESSAGE (256 << 10)

/* Takes an event, and releases `fields`. Their strings may hold any bytes. */
typedef void trace_sink(void *context, const char *type, json_t *fields);

/* What has been logged of one operation's processes. Each has its own allowances. */
struct trace_account {
	struct trace_account *next;
	uint32_t operation; /* 0 for processes that work for none */
	json_t *reported;   /* digests of file events, so that each is logged once */
	struct flood flood;
};

struct trace {
	trace_sink *sink;
	void *context;

	/* The runtime does not say whose these are. Their reader clears them. */
	bool out_of_processes;
	bool out_of_space;
	bool changed_files;

	struct trace_account *accounts;
	uint32_t *owners; /* process: its operation (GUEST_CHARGE in guest/wire.h) */
	json_t *changes;  /* system call: how often it changed a file */
	json_t *attempts; /* process: the fields of its last exec, until that is confirmed */
	struct trace_pairs {
		int64_t unpaired;
		int64_t least; /* of that, since losses were last reported */
	} execs, opens;
	int64_t dropped;

	uint32_t dropped_by_runtime; /* its own running count */
	enum {
		EXEC_ERRORS_UNKNOWN,
		EXEC_ERRORS_SHOWN,
		EXEC_ERRORS_HIDDEN,
	} exec_errors; /* whether the runtime tells of an exec that failed */
};

/* Checks the runtime's first message, and writes the answer. Returns its length or -EPROTO. */
#define TRACE_HANDSHAKE_SIZE 16
int trace_handshake(const uint8_t *message, size_t len, uint8_t answer[TRACE_HANDSHAKE_SIZE]);

/* Decodes any later message. One that makes no sense counts as lost. */
void trace_decode(struct trace *trace, const uint8_t *message, size_t len);

/* Reports an operation's "summary", and "file_changes". Its processes then start a new account. */
void trace_close(struct trace *trace, uint32_t operation);

/*
 * Reports a "gap" if events were lost. While code runs some are always on their way, so only those
 * count that have been missing ever since the last call.
 */
void trace_review(struct trace *trace);

/* Closes all accounts and reports all losses, once no code runs and its messages have been read. */
void trace_settle(struct trace *trace);

/* After trace_settle(). */
void trace_free(struct trace *trace);
