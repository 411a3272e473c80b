/*
 * One request that is being served by operations, one after another. A route's own state begins
 * with this. The exchange is freed when its request is answered, or when its client has gone.
 */
#pragma once

#include "reference-sandbox/e2b/reply.h"
#include "reference-sandbox/governance/gate.h"

struct exchange;

/* How a route goes on. Only `ended` is required, and all but `release` are as in peer.h. */
struct exchange_steps {
	void (*ended)(struct exchange *exchange, enum outcome outcome, json_t *fields);
	void (*started)(struct peer *peer);
	void (*output)(struct peer *peer, enum stream stream, const char *data, size_t len);
	void (*wants_upload)(struct peer *peer);
	void (*download)(struct peer *peer, struct spool *inspected);
	void (*release)(struct exchange *exchange); /* of the route's own state */
	bool dies_with_client;                      /* its operation, which otherwise goes on */
};

struct exchange {
	struct peer peer;
	struct http_request *request;
	struct tasks *tasks;
	char id[CALL_ID_SIZE];
	const struct exchange_steps *steps; /* may be changed between operations */
	bool is_streaming;

	/* Private. */
	char digest[DIGEST_SIZE]; /* of the call */
	struct event *heartbeat;
	const char *beat;
	size_t beat_len;
};

/* Of `size` bytes, zeroed after the exchange. Answers the request itself if it returns NULL. */
void *exchange_new(const struct call *call, size_t size, const struct exchange_steps *steps);
void exchange_free(struct exchange *exchange);

/*
 * Each of these three leads to one `ended`, perhaps before it returns.
 *
 * E2B's clients cannot show an approval's id. So a call that has been told to wait for an approval
 * is given that id when it is repeated. This releases `arguments`.
 */
void exchange_operate(struct exchange *exchange, const char *tool, json_t *arguments);
void exchange_watch(struct exchange *exchange, uint32_t number);

/* After SIGKILL, `ended` waits until the operation has. It has OUTCOME_DONE, or a refusal. */
void exchange_signal(struct exchange *exchange, uint32_t number, int signal);

/* Each answers the request, releases the value and frees the exchange. */
void exchange_reply(struct exchange *exchange, json_t *body);
void exchange_refuse(struct exchange *exchange, enum outcome outcome, json_t *fields);

/* An `ended` that answers {} or the refusal. */
void exchange_acknowledge(struct exchange *exchange, enum outcome outcome, json_t *fields);

/* Has `body` get the request's body, or with NULL has that wait. */
void exchange_listen(struct exchange *exchange, void (*body)(void *, const char *, size_t));

/* Begins the answer. `beat` is static, and is written now and then so that the client waits on. */
void exchange_begin_stream(struct exchange *exchange, const char *type, const char *beat,
                           size_t beat_len);

/* Pauses the operation if the client is slow. A piece that has overflowed breaks the stream. */
void exchange_write(struct exchange *exchange, const struct buf *piece);
void exchange_end_stream(struct exchange *exchange);

/* For a call that answers before it returns. */
struct answer {
	enum outcome outcome;
	json_t *fields;
};
struct caller answer_into(struct answer *answer);

/* A new array of a sandbox's operations of one tool that have started, or NULL after a refusal. */
json_t *exchange_list(const struct call *call, const char *tool);
