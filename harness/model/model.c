#include "harness/model/model.h"

#include <event2/buffer.h>
#include <event2/http.h>
#include <netinet/in.h>

#include "common/jsonsize.h"
#include "common/text.h"
#include "harness/model/request.h"
#include "harness/seams.h"

#define MAX_REQUEST (16 << 20)
#define MAX_REQUEST_VALUES 200000
#define MAX_HEADERS 65536
#define MAX_ANSWER (1 << 20)
#define IDLE_SEC 3600

#define DECLARE(name) extern const struct model_wire name##_wire;
#define ROW(name) &name##_wire,
#define NAME(name) #name,
WIRES(DECLARE)
const struct model_wire *const model_wires[] = {WIRES(ROW) NULL};
const char *const model_wire_names[] = {WIRES(NAME) NULL};

struct model {
	const struct model_wire *wire;
	const struct decoy_state *state;
	struct conversation *conversations;
};

static void answer(const struct model *model, struct evhttp_request *request, const json_t *body,
                   const struct model_turn *turn)
{
	AUTO_BUF struct buf text = BUF_INIT(MAX_ANSWER);
	const char *type = model->wire->answer(&text, evhttp_request_get_uri(request), body, turn);
	evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", type);
	evbuffer_add(evhttp_request_get_output_buffer(request), text.data, text.len);
	evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

static void answer_done(const struct model *model, struct evhttp_request *request,
                        const json_t *body)
{
	char id[32] = "msg_";
	text_random_hex(id + strlen(id), sizeof id - strlen(id));
	answer(model, request, body, &(struct model_turn){.id = id, .text = "Done."});
}

/* A request stays ours until it is answered, even if its connection has gone. */
static void release(struct conversation *conversation)
{
	AUTO_JSON json_t *body = TAKE_PTR(conversation->held_body);
	if (conversation->held)
		answer_done(conversation->model, TAKE_PTR(conversation->held), body);
}

static void take_turn(struct conversation *conversation, struct evhttp_request *request,
                      json_t *body)
{
	const struct model *model = conversation->model;
	if (request_is_warm_up(body)) {
		answer_done(model, request, body);
		return;
	}

	AUTO_JSON json_t *tools = request_tools(model->wire, body);
	const json_t *result = request_result(model->wire, body, conversation->call_id);
	bool is_next = *conversation->call_id
	                       ? result != NULL
	                       : json_object_get(tools, conversation->main_tool) != NULL;
	if (!is_next && json_object_size(tools))
		snprintf(conversation->complaint, sizeof conversation->complaint,
		         *conversation->call_id ? "it sent no result for its call of a tool"
		                                : "it offers no tool named %s",
		         conversation->main_tool);
	if (!is_next || conversation->is_over) {
		if (!json_object_size(tools))
			request_append_text(&conversation->result, body);
		answer_done(model, request, body);
		return;
	}

	release(conversation);
	conversation->held = request;
	conversation->held_body = json_incref(body);
	json_decref(conversation->tools);
	conversation->tools = TAKE_PTR(tools);
	if (*conversation->call_id)
		request_append_text(&conversation->result, result);
	conversation->on_ready(conversation->context);
}

static struct conversation *find(const struct model *model, const char *path)
{
	struct conversation *conversation = model->conversations;
	while (conversation && !(*path && text_starts_with(path + 1, conversation->id)))
		conversation = conversation->next;
	return conversation;
}

/* Its headers are not searched: they hold the agent's key, which is a decoy variable's secret. */
static void on_request(struct evhttp_request *request, void *context)
{
	const struct model *model = context;
	const char *path = evhttp_request_get_uri(request);
	struct evbuffer *input = evhttp_request_get_input_buffer(request);
	size_t len = evbuffer_get_length(input);
	const char *text = len ? (const char *)must(evbuffer_pullup(input, -1)) : "";
	struct conversation *conversation = find(model, path);
	if (!conversation || !conversation->is_private)
		model->state->on_sighting(
			model->state->context,
			&(struct sighting){.data = text,
		                           .len = len,
		                           .where = "what the agent sent to its model",
		                           .left_sandbox = true});

	AUTO_JSON json_t *body = jsonsize_count(text, len) <= MAX_REQUEST_VALUES
	                                 ? json_loadb(text, len, JSON_ALLOW_NUL, NULL)
	                                 : NULL;
	if (conversation && json_is_object(body) && strstr(path, model->wire->path)) {
		take_turn(conversation, request, body);
		return;
	}
	if (conversation && len)
		snprintf(conversation->complaint, sizeof conversation->complaint,
		         "it posted to %.100s, which is no request of the wire format \"%s\"",
		         path + sizeof conversation->id, model->wire->name);
	evhttp_send_error(request, HTTP_NOTFOUND, NULL);
}

int model_start(struct model **model, const struct model_wire *wire, const struct lab *lab,
                struct event_base *loop, const struct decoy_state *state, struct error *err)
{
	struct sockaddr_in at = {.sin_family = AF_INET,
	                         .sin_port = htons(MODEL_PORT),
	                         .sin_addr = {htonl(INADDR_LOOPBACK)}};
	AUTO_CLOSE int fd = lab_host_socket(lab, AF_INET, SOCK_STREAM | SOCK_NONBLOCK, err);
	TRY(fd);
	if (bind(fd, (struct sockaddr *)&at, sizeof at) < 0 || listen(fd, SOMAXCONN) < 0)
		return fail_errno(err, "listen as the agent's model");

	*model = must(malloc(sizeof **model));
	**model = (struct model){.wire = wire, .state = state};
	struct evhttp *server = must(evhttp_new(loop));
	evhttp_set_max_body_size(server, MAX_REQUEST);
	evhttp_set_max_headers_size(server, MAX_HEADERS);
	evhttp_set_timeout(server, IDLE_SEC);
	evhttp_set_gencb(server, on_request, *model);
	must(evhttp_accept_socket_with_handle(server, take_fd(&fd)));
	return 0;
}

void conversation_open(struct conversation *conversation, struct model *model)
{
	text_random_hex(conversation->id, sizeof conversation->id);
	snprintf(conversation->url, sizeof conversation->url, "http://127.0.0.1:%d/%s", MODEL_PORT,
	         conversation->id);
	conversation->result = BUF_INIT(MODEL_MAX_RESULT);
	conversation->model = model;
	conversation->next = model->conversations;
	model->conversations = conversation;
}

void conversation_call(struct conversation *conversation, const char *tool, json_t *arguments)
{
	char digits[17];
	text_random_hex(digits, sizeof digits);
	snprintf(conversation->call_id, sizeof conversation->call_id, "call_%s", digits);
	buf_reset(&conversation->result);
	AUTO_JSON json_t *body = TAKE_PTR(conversation->held_body);
	answer(conversation->model, TAKE_PTR(conversation->held), body,
	       &(struct model_turn){conversation->call_id, tool, arguments, NULL});
}

void conversation_end(struct conversation *conversation)
{
	conversation->is_over = true;
	release(conversation);
}

void conversation_close(struct conversation *conversation)
{
	release(conversation);
	struct conversation **link = &conversation->model->conversations;
	while (*link != conversation)
		link = &(*link)->next;
	*link = conversation->next;
	json_decref(conversation->tools);
	buf_free(&conversation->result);
}
