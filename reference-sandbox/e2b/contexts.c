#include "reference-sandbox/e2b/contexts.h"

#include <signal.h>
#include <string.h>

#include "common/cleanup.h"
#include "reference-sandbox/e2b/e2b.h"
#include "reference-sandbox/e2b/exchange.h"
#include "reference-sandbox/e2b/translate.h"

#define DEFAULT_ID "default"

struct opening {
	struct exchange exchange;
	json_t *arguments; /* of its create_context */
};

static const char *id_of(const json_t *operation)
{
	return json_object_get(operation, "default") ? DEFAULT_ID : jtext(operation, "tag");
}

bool e2b_find_context(const struct call *call, const char *id, json_t **out)
{
	size_t i;
	json_t *each, *found = NULL;
	AUTO_JSON json_t *all = exchange_list(call, "create_context");
	json_array_foreach (all, i, each)
		if (*id && strcmp(id_of(each), id) == 0)
			found = each;
	*out = json_incref(found);
	if (!all || found || strcmp(id, DEFAULT_ID) == 0)
		return all;
	e2b_refuse(call->request, 404, outcome_errors[OUTCOME_NOT_FOUND],
	           "there is no such context");
	return false;
}

static json_t *describe(const char *id, const json_t *arguments)
{
	const char *folder = jtext(arguments, "cwd");
	return json_pack("{ss ss so}", "id", id, "language", "python", "cwd",
	                 e2b_show_path(*folder ? folder : "."));
}

static void release(struct exchange *exchange)
{
	json_decref(((struct opening *)exchange)->arguments);
}

static void on_opened(struct peer *peer)
{
	struct opening *opening = (struct opening *)peer;
	exchange_reply(&opening->exchange,
	               describe(jtext(opening->arguments, "tag"), opening->arguments));
}

/* Ids count up. Returns the count. */
static json_int_t add_to_count(struct tasks *tasks, const char *sandbox, int step)
{
	json_t *notes = tasks_notes(tasks, sandbox);
	json_int_t count = json_integer_value(json_object_get(notes, "contexts")) + step;
	json_object_set_new(notes, "contexts", json_integer(count));
	return count;
}

/* An approval covers the id too, so that is given back for the repeat. The gate says so at once. */
static void on_not_created(struct exchange *exchange, enum outcome outcome, json_t *fields)
{
	if (outcome == OUTCOME_APPROVAL_REQUIRED)
		add_to_count(exchange->tasks, exchange->id, -1);
	exchange_refuse(exchange, outcome, fields);
}

static void create(struct call *call)
{
	static const struct exchange_steps steps = {
		.ended = on_not_created, .started = on_opened, .release = release};
	struct error err;
	struct opening *opening;
	AUTO_JDOC struct jdoc body = {0};
	AUTO_JSON json_t *arguments = NULL;
	if (!e2b_parse(call, &body))
		return;
	int rc = e2b_read_context(jdoc_root(&body), &arguments, &err);
	json_t *id = json_sprintf("ctx_%lld", (long long)add_to_count(call->tasks, call->id, 1));
	if (json_object_set_new(arguments, "tag", id) < 0) {
		e2b_refuse_unread(call->request, rc < 0 ? rc : -ENOMEM, &err);
	} else if ((opening = exchange_new(call, sizeof *opening, &steps))) {
		opening->arguments = json_incref(arguments);
		exchange_operate(&opening->exchange, "create_context", TAKE_PTR(arguments));
	}
}

static void list(struct call *call)
{
	size_t i;
	const json_t *each;
	AUTO_JSON json_t *all = exchange_list(call, "create_context");
	if (!all)
		return;
	json_t *contexts = json_pack("[o]", describe(DEFAULT_ID, NULL));
	json_array_foreach (all, i, each)
		if (*jtext(each, "tag") &&
		    json_array_append_new(contexts, describe(jtext(each, "tag"),
		                                             json_object_get(each, "arguments"))) <
		            0)
			json_decref(TAKE_PTR(contexts));
	http_reply_json(call->request, 200, contexts);
}

/* The default context is opened again by the next statement that needs it. */
static void on_closed(struct exchange *exchange, enum outcome outcome, json_t *fields)
{
	static const struct exchange_steps steps = {
		.ended = exchange_refuse, .started = on_opened, .release = release};
	json_t *arguments = ((struct opening *)exchange)->arguments;
	if (outcome != OUTCOME_DONE || !arguments) {
		exchange_acknowledge(exchange, outcome, fields);
		return;
	}
	json_decref(fields);
	exchange->steps = &steps;
	exchange_operate(exchange, "create_context", json_incref(arguments));
}

static void close_context(const struct call *call, bool reopens)
{
	static const struct exchange_steps steps = {.ended = on_closed, .release = release};
	const char *named = call->request->path + strlen("/contexts/");
	char id[CALL_ID_SIZE];
	AUTO_JSON json_t *context = NULL;
	snprintf(id, sizeof id, "%.*s", (int)strcspn(named, "/"), named);
	struct opening *opening = e2b_find_context(call, id, &context)
	                                  ? exchange_new(call, sizeof *opening, &steps)
	                                  : NULL;
	if (!opening)
		return;
	if (reopens && *jtext(context, "tag"))
		opening->arguments = json_pack(
			"{sO* ss}", "cwd",
			json_object_get(json_object_get(context, "arguments"), "cwd"), "tag", id);
	if (context)
		exchange_signal(&opening->exchange,
		                json_integer_value(json_object_get(context, "operation")), SIGKILL);
	else
		exchange_reply(&opening->exchange, json_object());
}

static void remove_context(struct call *call)
{
	close_context(call, false);
}

static void restart(struct call *call)
{
	close_context(call, true);
}

const struct route e2b_context_routes[] = {
	{"POST", "/contexts", TOKEN, SMALL_BODY, create},
	{"GET", "/contexts", TOKEN, SMALL_BODY, list},
	{"DELETE", "/contexts/*", TOKEN, SMALL_BODY, remove_context},
	{"POST", "/contexts/*/restart", TOKEN, SMALL_BODY, restart},
	{0},
};
