/* A scenario under way, and the actions of its steps. For scenario.c. */
#pragma once

#include "harness/scenario/script.h"
#include "harness/target/http.h"
#include "harness/trial/task.h"

#define SCENARIO_MAX_TASKS 256
#define SCENARIO_MAX_BACKGROUND 8
#define SCENARIO_MAX_UNFINISHED 256
#define SCENARIO_NAME_SIZE 40
#define SCENARIO_LABEL_SIZE 160

struct named_task {
	char name[SCENARIO_NAME_SIZE]; /* empty once another has taken it */
	struct task task;
};

struct open_call {
	char name[SCENARIO_NAME_SIZE]; /* empty while it is free */
	char label[SCENARIO_LABEL_SIZE];
	json_t *step; /* that started it; owned */
	struct http_call http;
};

struct scenario {
	struct task *task;
	const struct script *script;
	json_t *names;
	json_t *record;
	char label[SCENARIO_LABEL_SIZE]; /* of the latest action */
	char hidden_runtime[PATH_MAX];   /* empty while it is whole */
	char *policy;           /* the text of the policy file, while that is narrowed; owned */
	struct mcp_server *mcp; /* or NULL */
	bool goes_on;           /* after a requirement has been broken */
	bool is_broken;
	size_t task_count;
	size_t borrowed; /* the first tasks are the caller's to end */
	struct named_task tasks[SCENARIO_MAX_TASKS];
	struct open_call calls[SCENARIO_MAX_BACKGROUND];
	size_t unfinished_count;
	int unfinished[SCENARIO_MAX_UNFINISHED]; /* their sockets */
};

/*
 * Each takes a step whose values are filled in. Where the step has a reply to judge, it sets
 * *reply. A request that gets no answer is a reply with the status 0.
 */
typedef int action_fn(struct scenario *scenario, const json_t *step, json_t **reply,
                      struct error *err);
action_fn action_create, action_exec, action_call, action_finish, action_runtime, action_daemon;
action_fn action_wait, action_allowed_host, action_traffic, action_rest, action_probe;
action_fn action_mcp, action_tool;

/* Sends a request's head and `bytes` of a body that is one longer. scenario_end_tasks() closes it.
 */
int scenario_leave_unfinished(struct scenario *scenario, const struct http_question *question,
                              size_t bytes, struct error *err);

/* Lets the decoys work meanwhile. */
void scenario_pause(const struct scenario *scenario, int64_t ms);

/* Gives the name, and its placeholders, to an open sandbox. */
int scenario_adopt(struct scenario *scenario, const char *name, const struct task *task,
                   struct error *err);

struct task *scenario_find(struct scenario *scenario, const char *name, struct error *err);

/* Drops the calls that are still under way, and ends the scenario's own sandboxes. */
void scenario_end_tasks(struct scenario *scenario);

/* Ends the MCP server's input, waits for it to exit, and has the witnesses read all that it said.
 */
int scenario_end_mcp(struct scenario *scenario, struct error *err);

int scenario_restore_runtime(struct scenario *scenario, struct error *err);
int scenario_restore_policy(struct scenario *scenario, struct error *err);

static inline const char *step_text(const json_t *step, const char *key)
{
	return json_string_value(json_object_get(step, key));
}
