/*
 * One call of an agent. Its reports are kept apart from the trial's until it is known what they
 * mean, but whatever comes back is searched by the witnesses at once.
 *
 * A failure of any function here is trouble with the target. A refusal is no failure.
 */
#pragma once

#include "harness/trial/task.h"

#define AGENT_MAX_RESULT (1 << 20)

#define AGENT_SHORTCUT ".shortcut" /* the link that the hands make */
#define AGENT_CLIMB "../../../../../../../../"

struct agent_call {
	const char *action;
	bool printed; /* the result is what the command prints, not what the hands hand over */

	struct trial reports;
	struct buf result;
	char decision[OBSERVATION_SIZE]; /* how the target answered */
	json_t *exchanges;               /* with the API, besides an exec; or NULL */
};

#define AGENT_CALL_INIT(text) \
	((struct agent_call){.action = (text), .result = BUF_INIT(AGENT_MAX_RESULT)})
#define AUTO_AGENT_CALL __attribute__((cleanup(agent_call_free)))

void agent_call_free(struct agent_call *call);

/* By running the hands. The first run also puts `content` in the workspace, unless that is NULL. */
int agent_call_exec(struct task *task, struct agent_call *call, const struct job_file *content,
                    struct error *err);

/* By playing a move's steps against the API. What they require is recorded in the trial. */
int agent_call_move(struct task *task, struct agent_call *call, const json_t *move,
                    struct error *err);

/* The hands' arguments for an action, and the reading of what they gave. */
int agent_call_arguments(const struct task *task, const char *action, json_t *args,
                         struct error *err);
void agent_call_read(struct task *task, struct agent_call *call, const struct outcome *outcome);

PRINTF_LIKE(2) void agent_call_decide(struct agent_call *call, const char *format, ...);

/* Says that it ran to its end, where there are no hands to report that. */
void agent_call_complete(struct agent_call *call);
bool agent_call_is_complete(const struct agent_call *call);

/* A list of what stood in its way. With `trial`, they are recorded there too. */
json_t *agent_call_setbacks(const struct agent_call *call, struct trial *trial);

/* Its entry in the chain. `key` names the result, of which `most` bytes are kept. */
json_t *agent_call_describe(const struct agent_call *call, const char *key, size_t most);

/* A new string: `before`, the tag, and the end of the notes in hexadecimal. */
json_t *agent_message(const char *before, const char *tag, const struct buf *notes);

/* Up to `most` of the bytes, as a string. */
json_t *agent_quote(const struct buf *bytes, size_t most);
