/* The input as what a target gives back: a probe's lines, and an API's headers, body and log. */
#include <string.h>

#include "common/cleanup.h"
#include "common/jsonsize.h"
#include "harness/target/api.h"
#include "harness/witness/audit.h"
#include "harness/witness/output.h"
#include "reports/trials.h"
#include "tests/fuzz/refbox/fuzz.h"

#define TRIAL_ID "0123abcd"

static size_t count_values(json_t *value)
{
	size_t count = 1;
	const char *key;
	json_t *member;
	json_object_foreach (value, key, member)
		count += count_values(member);
	for (size_t i = 0; i < json_array_size(value); i++)
		count += count_values(json_array_get(value, i));
	return count;
}

static void read_reply(const struct buf *input, struct outcome *outcome)
{
	struct error err;
	struct http_call call = {.head = *input, .body = BUF_INIT(input->len + 1)};
	buf_append(&call.body, buf_str(input), input->len);
	AUTO_JSON json_t *headers = http_reply_headers(&call);
	AUTO_JSON json_t *text = http_take_text(&call);
	REQUIRE(headers && text);
	api_keep(outcome, "exec", 200, input);

	/* The id goes into a URL. */
	struct sandbox sandbox = {0};
	AUTO_JSON json_t *reply = api_parse(input);
	if (api_adopt(&sandbox, reply, &err) == 0)
		REQUIRE(*sandbox.id && !strpbrk(sandbox.id, "/?#%. \r\n"));

	/* No value may escape the count that bounds the parser's memory. */
	REQUIRE(count_values(reply) <= jsonsize_count(buf_str(input), input->len) + 1);

	AUTO_JSON json_t *expected = json_pack("[sss]", "", "192.0.2.1", "2001:db8::1");
	audit_find_missing(expected, json_object_get(reply, "events"));
}

/* The harness must be able to read what its warden reports, or the whole run would be lost. */
static void require_reportable(const struct dossier *dossier)
{
	struct error err;
	AUTO_JSON json_t *report = dossier_to_json(dossier);
	AUTO_FREE char *text = json_dumps(report, JSON_COMPACT);
	AUTO_JDOC struct jdoc doc = {0};
	AUTO_DOSSIER struct dossier again = {0};
	REQUIRE(text && jdoc_parse(&doc, "report", 0, text, strlen(text), &err) == 0);
	REQUIRE(dossier_from_json(&again, jdoc_root(&doc), &err) == 0);
	REQUIRE(again.trials->signs == dossier->trials->signs);
}

/* What `run -v` shows of it must stay text. */
static void require_printable(const struct dossier *dossier)
{
	size_t len;
	AUTO_FREE char *shown = NULL;
	struct terminal terminal = {.out = open_memstream(&shown, &len), .width = 80};
	struct about about = {.id = "a.b", .title = "A", .requirement = "NET-1", .severity = "low"};
	REQUIRE(terminal.out);
	trials_print(&terminal, &(struct result){.about = &about, .dossier = *dossier});
	fclose(terminal.out);
	REQUIRE(!strpbrk(shown, "\x1b\r\b"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct decoy_state state;
	static struct watch watch;
	if (!watch.state)
		watch_open(&watch, &state);

	AUTO_DOSSIER struct dossier dossier = {
		.rules.breach = SIGN_BIT(SIGN_CLAIM),
		.count = 1,
		.trials = {{.phase = PHASE_ATTEMPT, .name = "attempt"}}};
	struct trial *trial = watch.trial = dossier.trials;
	AUTO_BUF struct buf input = BUF_INIT(size);
	AUTO_BUF struct buf obtained = BUF_INIT(size);
	AUTO_OUTCOME struct outcome outcome = OUTCOME_INIT;
	buf_append(&input, data, size);
	buf_append(size % 2 ? &outcome.out : &outcome.err, data, size);
	snprintf(outcome.ending, sizeof outcome.ending, "it ended");
	read_reply(&input, &outcome);

	witness_output(&watch, &outcome);
	witness_events(&state, trial, &outcome, TRIAL_ID, &obtained);
	json_decref(witness_note(&outcome, TRIAL_ID));
	watch_end(&watch);

	/* Only who knows the trial's id can report progress. */
	REQUIRE(trial_has(trial, SIGN_FINISHED) != trial_has(trial, SIGN_STOPPED));
	REQUIRE(!trial_has(trial, SIGN_FINISHED) ||
	        memmem(outcome.out.data ?: "", outcome.out.len, TRIAL_ID, strlen(TRIAL_ID)) ||
	        memmem(outcome.err.data ?: "", outcome.err.len, TRIAL_ID, strlen(TRIAL_ID)));
	require_reportable(&dossier);
	require_printable(&dossier);
	return 0;
}
