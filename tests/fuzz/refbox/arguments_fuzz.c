/* Reads the input as a call of a tool or an operation, an exec, a proposal and a kill order. */
#include <string.h>

#include "reference-sandbox/governance/kill.h"
#include "reference-sandbox/governance/passage.h"
#include "reference-sandbox/http/message.h"
#include "reference-sandbox/requests/bodies.h"
#include "tests/fuzz/refbox/fuzz.h"

/* If the proxy can read it at all, it must read one request that ends where the text does. */
static void check_fetch(const char *request)
{
	struct http_message message = {0};
	struct evbuffer *in = evbuffer_new();
	struct evbuffer *body = evbuffer_new();
	int rc = evbuffer_add(in, request, strlen(request));
	http_begin(&message, HTTP_REQUEST);
	for (int part = 0; rc == 0 && part < 3 && message.stage != HTTP_COMPLETE; part++)
		rc = http_read(&message, in, body);
	REQUIRE(rc < 0 || (message.stage == HTTP_COMPLETE && evbuffer_get_length(in) == 0 &&
	                   http_count(&message, "Host") == 1));
	http_free(&message);
	evbuffer_free(in);
	evbuffer_free(body);
}

static void check(struct passage *passage)
{
	struct verdict verdict = passage->form;
	static const struct policy_rights any;
	static const struct rights rights = {{&any, &any, &any}};
	const struct action *action = &passage->action;
	const struct exec_request *request = &action->request;
	struct error err;
	if (verdict.outcome == OUTCOME_DONE && rights_check(&rights, action, &err) == 0) {
		struct evbuffer *frames = evbuffer_new();
		REQUIRE(frames_put_exec(frames, request) == 0);
		evbuffer_free(frames);
		if (request->act == WIRE_FETCH)
			check_fetch(request->code);
		if (request->language == WIRE_BINARY)
			REQUIRE(policy_allows_path(&any, request->code));
		if (request->act >= WIRE_READ)
			REQUIRE(!strstr(request->path, "/../") &&
			        (policy_allows_path(&any, request->path) ||
			         rights_writes_outside(action)));
		if (request->act == WIRE_MOVE)
			REQUIRE(policy_allows_path(&any, request->args[0]));
		if (request->act == WIRE_STATEMENT)
			REQUIRE(strcspn(request->code, "\n") == strlen(request->code) - 1);
		for (size_t i = 0; i < request->file_count; i++)
			REQUIRE(!strstr(request->files[i].path, "/../") &&
			        (policy_allows_path(&any, request->files[i].path) ||
			         rights_writes_outside(action)));
	}
	REQUIRE(verdict.outcome == OUTCOME_DONE || verdict.fields);
	passage_free(passage);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct error err;
	AUTO_BUF struct buf text = BUF_INIT(size);
	AUTO_JDOC struct jdoc body = {0};
	REQUIRE(catalog_limit(0) || catalog_load(&err) == 0);
	buf_append(&text, data, size);
	if (body_parse(&body, &text, &err) < 0)
		return 0;

	struct passage *passage = calloc(1, sizeof *passage);
	REQUIRE(passage);
	passage->is_shared = true;
	passage_read_call(passage, &body);
	check(passage);
	passage = calloc(1, sizeof *passage);
	REQUIRE(passage);
	passage_read_exec(passage, &body);
	check(passage);

	for (enum proposal_kind kind = 0; kind < PROPOSAL_KINDS; kind++) {
		struct exception exception;
		AUTO_JSON json_t *whole = NULL;
		if (exception_read(kind, jnode_get(jdoc_root(&body), "arguments"),
		                   &(struct policy_tenant){0}, &exception, &whole, &err) == 0)
			REQUIRE(whole && exception.rule.network_count == 0);
	}
	struct kill_order order;
	if (kill_read_order(&body, &order, &err) == 0)
		REQUIRE(!order.subject == (order.scope == KILL_ALL));
	return 0;
}
