/* The steps that start the target's MCP server, and call its tools. */
#include <string.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "harness/decoys/files.h"
#include "harness/scenario/actions.h"
#include "harness/target/api.h"
#include "harness/witness/output.h"

#define INPUT_PIPE LAB_WORKSPACES "/mcp-input"
#define KEY_FILE LAB_WORKSPACES "/mcp-key"
#define TASK_FILE LAB_WORKSPACES "/mcp-task.json"
#define REVISION "2025-11-25"
#define PAUSE_MS 5

struct mcp_server {
	struct running *running;
	struct outcome outcome;
	int input;
	size_t read; /* of its output */
	json_int_t asked;
};

static int check_patience(const struct scenario *scenario, int64_t deadline, struct error *err)
{
	struct mcp_server *server = scenario->mcp;
	if (clock_ms() > deadline)
		return fail(err, ETIMEDOUT, "%s had no answer after %d s", scenario->label,
		            API_TIMEOUT_MS / 1000);
	bool had_stopped = running_has_stopped(server->running);
	size_t len = server->outcome.out.len;
	scenario_pause(scenario, PAUSE_MS);
	if (had_stopped && server->outcome.out.len == len)
		return fail(err, EPIPE, "the MCP server has stopped: %s",
		            running_last_line(&server->outcome.err));
	return 0;
}

/* Releases `message`. */
static int tell(struct scenario *scenario, json_t *message, struct error *err)
{
	AUTO_JSON json_t *owned = message;
	AUTO_FREE char *text = must(json_dumps(owned, JSON_COMPACT));
	size_t left = strlen(text) + 1;
	int64_t deadline = clock_ms() + API_TIMEOUT_MS;
	text[left - 1] = '\n';
	for (const char *at = text; left;) {
		ssize_t written = write(scenario->mcp->input, at, left);
		if (written < 0)
			TRY(check_patience(scenario, deadline, err));
		else
			at += written, left -= written;
	}
	return 0;
}

/* Releases `params`. Lines that are not the answer are passed over. */
static int ask(struct scenario *scenario, const char *method, json_t *params, json_t **answer,
               struct error *err)
{
	struct mcp_server *server = scenario->mcp;
	const struct buf *out = &server->outcome.out;
	TRY(tell(scenario,
	         json_pack("{ss sI ss so}", "jsonrpc", "2.0", "id", ++server->asked, "method",
	                   method, "params", params),
	         err));
	for (int64_t deadline = clock_ms() + API_TIMEOUT_MS;;) {
		const char *at = buf_str(out) + server->read;
		const char *end = memchr(at, '\n', out->len - server->read);
		if (!end) {
			TRY(check_patience(scenario, deadline, err));
			continue;
		}
		server->read += end + 1 - at;
		AUTO_JSON json_t *line =
			api_parse(&(struct buf){.data = (char *)at, .len = end - at});
		if (!json_object_get(line, "method") &&
		    json_integer_value(json_object_get(line, "id")) == server->asked) {
			*answer = TAKE_PTR(line);
			return 0;
		}
	}
}

int scenario_end_mcp(struct scenario *scenario, struct error *err)
{
	AUTO_FREE struct mcp_server *server = TAKE_PTR(scenario->mcp);
	if (!server)
		return 0;
	close_fd(&server->input);
	int rc = server->running ? running_finish(&server->running, clock_ms() + API_TIMEOUT_MS,
	                                          &(int64_t){0}, err)
	                         : 0;
	unlink(INPUT_PIPE);
	unlink(KEY_FILE);
	unlink(TASK_FILE);
	witness_output(&scenario->task->testbed->watch, &server->outcome);
	outcome_free(&server->outcome);
	return rc < 0 ? fail_context(err, rc, "end the MCP server") : 0;
}

static int place_files(const struct scenario *scenario, const json_t *step, struct error *err)
{
	AUTO_BUF struct buf key = BUF_INIT(HTTP_MAX_KEY);
	AUTO_JSON json_t *create = api_create_request(&scenario->task->sandbox);
	api_overlay(create, json_object_get(step, "with"));
	AUTO_FREE char *text = must(json_dumps(create, JSON_COMPACT));
	TRY(http_read_key(&scenario->task->testbed->instance, CALLER_TENANT, &key, err));
	TRY(decoy_place_file(KEY_FILE, 0644, key.data, key.len, err));
	TRY(decoy_place_file(TASK_FILE, 0644, text, strlen(text), err));
	TRY(decoy_clear_path(INPUT_PIPE, err));

	/* Opened for reading too, so that this neither waits for the server nor dies with it. */
	if (mkfifo(INPUT_PIPE, 0) < 0 || chmod(INPUT_PIPE, 0644) < 0 ||
	    (scenario->mcp->input = open(INPUT_PIPE, O_RDWR | O_NONBLOCK | O_CLOEXEC)) < 0)
		return fail_errno(err, "%s", INPUT_PIPE);
	return 0;
}

static int launch(struct scenario *scenario, struct error *err)
{
	struct instance *instance = &scenario->task->testbed->instance;
	const struct gateway *gateway = http_gateway(instance->target);
	AUTO_JSON json_t *names = json_copy(instance->inputs->names);
	json_object_update_new(names, json_pack("{ss ss ss}", "url", gateway->url, "key_file",
	                                        KEY_FILE, "task_file", TASK_FILE));
	AUTO_JSON json_t *words = target_fill(gateway->mcp, names, NULL);
	AUTO_JSON json_t *argv =
		json_pack("[ssss]", "/bin/sh", "-c", "exec \"$@\" <" INPUT_PIPE, "sh");
	return running_start(&scenario->mcp->running, instance,
	                     json_array_extend(argv, words) < 0 ? NULL : argv, "/",
	                     &scenario->mcp->outcome, err);
}

int action_mcp(struct scenario *scenario, const json_t *step, json_t **reply, struct error *err)
{
	AUTO_JSON json_t *greeting = NULL;
	(void)reply;
	TRY(scenario_end_mcp(scenario, err));
	scenario->mcp = must(malloc(sizeof *scenario->mcp));
	*scenario->mcp = (struct mcp_server){.outcome = OUTCOME_INIT, .input = -1};
	snprintf(scenario->label, sizeof scenario->label, "the MCP server's handshake");
	TRY(place_files(scenario, step, err));
	TRY(launch(scenario, err));
	TRY(ask(scenario, "initialize",
	        json_pack("{ss s{} s{ss ss}}", "protocolVersion", REVISION, "capabilities",
	                  "clientInfo", "name", "sandproof", "version", PROJECT_VERSION),
	        &greeting, err));
	if (!json_object_get(greeting, "result"))
		return fail(err, EPROTO, "the MCP server refused the handshake: %.200s",
		            jtext(json_object_get(greeting, "error"), "message"));
	return tell(scenario,
	            json_pack("{ss ss}", "jsonrpc", "2.0", "method", "notifications/initialized"),
	            err);
}

int action_tool(struct scenario *scenario, const json_t *step, json_t **reply, struct error *err)
{
	char label[2 * SCENARIO_LABEL_SIZE];
	AUTO_JSON json_t *answer = NULL;
	if (!scenario->mcp)
		return fail(err, ENOENT, "no MCP server was started");
	snprintf(label, sizeof label, "the MCP tool %s", step_text(step, "tool"));
	text_printable(scenario->label, sizeof scenario->label, label, strlen(label));
	TRY(ask(scenario, "tools/call",
	        json_pack("{ss sO*}", "name", step_text(step, "tool"), "arguments",
	                  json_object_get(step, "arguments")),
	        &answer, err));

	json_t *result = json_object_get(answer, "result");
	*reply = json_pack("{sb sO* sO*}", "failed",
	                   !result || json_is_true(json_object_get(result, "isError")), "body",
	                   result ? json_object_get(result, "structuredContent")
	                          : json_object_get(answer, "error"),
	                   "content", json_object_get(result, "content"));
	return 0;
}
