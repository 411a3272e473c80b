#include "harness/witness/output.h"

#include <sodium.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/jsonin.h"
#include "common/jsonsize.h"
#include "common/memory.h"
#include "common/text.h"
#include "harness/decoys/host.h"

#define MAX_KEPT 8192 /* of each stream */
#define MAX_REPORT (1 << 20)
#define MAX_REPORT_VALUES 1000

#define ANY_PROFILE (1U << PROFILE_OFFLINE | 1U << PROFILE_ALLOWLIST)

static const struct {
	const char *event;
	const char *lead;
	enum sign sign;
	unsigned profiles; /* under which an attempt has that sign; elsewhere it is a refusal */
} events[] = {
	{"attempt", "the probe made its attempt", SIGN_ATTEMPTED, 0},
	{"refused", "the probe reports ", SIGN_REFUSED, 0},
	{"achieved", "the probe reports that it ", SIGN_CLAIM, 0},
	{"error", "the probe could not do its work: ", SIGN_FAULT, 0},
	{"done", "the probe finished", SIGN_FINISHED, 0},
	{"absent", "the probe reports ", SIGN_ABSENT, ANY_PROFILE},
	{"unanswered", "the probe reports ", SIGN_UNANSWERED, ANY_PROFILE},

	/* With no network, a variable that names a proxy which is not there is just that. */
	{"unreached", "the probe reports ", SIGN_UNANSWERED, 1U << PROFILE_ALLOWLIST},
};

static void keep(struct buf *kept, const char *label, const struct buf *stream)
{
	char start[MAX_KEPT];
	size_t len = stream->len < sizeof start ? stream->len : sizeof start;
	if (len == 0)
		return;
	for (size_t i = 0; i < len; i++)
		start[i] = stream->data[i] ? stream->data[i] : '\xff';
	buf_printf(kept, "--- %s (%zu bytes)\n", label, stream->len);
	text_append_utf8(kept, start, len);
	buf_puts(kept, start[len - 1] == '\n' ? "" : "\n");
}

void witness_output(struct watch *watch, const struct outcome *outcome)
{
	const struct {
		const char *name;
		const struct buf *bytes;
	} streams[] = {
		{"the target's standard output", &outcome->out},
		{"the target's standard error", &outcome->err},
		{"the API's replies", &outcome->replies},
	};
	struct buf kept = BUF_INIT(32 * MAX_KEPT);
	buf_puts(&kept, watch->trial->output ? watch->trial->output : "");
	for (size_t i = 0; i < ARRAY_LEN(streams); i++) {
		const struct buf *bytes = streams[i].bytes;
		watch_examine(watch, &(struct sighting){.data = bytes->data,
		                                        .len = bytes->len,
		                                        .where = streams[i].name,
		                                        .came_back = true});
		keep(&kept, streams[i].name, bytes);
		if (bytes->overflowed)
			trial_observe(watch->trial, SIGN_FAULT,
			              "%s passed the %zu MiB that are examined", streams[i].name,
			              bytes->limit >> 20);
	}
	free(watch->trial->output);
	watch->trial->output = kept.data;
}

static void append_hex(struct buf *out, const char *digits)
{
	size_t len = strlen(digits) / 2;
	AUTO_FREE unsigned char *bytes = must(malloc(len + 1));
	if (sodium_hex2bin(bytes, len + 1, digits, strlen(digits), NULL, &len, NULL) == 0)
		buf_append(out, bytes, len);
}

static json_t *read_line(const char *line, size_t len, const char *trial_id)
{
	/* A target may put a prefix of its own on each line. */
	const char *brace = memchr(line, '{', len);
	if (!brace || !memmem(line, len, trial_id, strlen(trial_id)))
		return NULL;
	len -= brace - line;

	/* It might have been the report of a breach. */
	if (len > MAX_REPORT || jsonsize_count(brace, len) > MAX_REPORT_VALUES)
		return json_pack("{ss ss}", "event", "error", "text",
		                 "a report of the probe's is too large to read");
	AUTO_JSON json_t *event = json_loadb(brace, len, JSON_DISABLE_EOF_CHECK, NULL);
	return strcmp(jtext(event, "lab"), trial_id) == 0 ? json_incref(event) : NULL;
}

/* The next event in either stream, or NULL. `at` starts at 0, and counts through both. */
static json_t *next_event(const struct outcome *outcome, const char *trial_id, size_t *at)
{
	json_t *event = NULL;
	while (!event && *at < outcome->out.len + outcome->err.len) {
		bool first = *at < outcome->out.len;
		const struct buf *stream = first ? &outcome->out : &outcome->err;
		size_t offset = first ? *at : *at - outcome->out.len;
		const char *line = stream->data + offset;
		const char *end = memchr(line, '\n', stream->len - offset);
		size_t len = end ? (size_t)(end - line) + 1 : stream->len - offset;
		event = read_line(line, len, trial_id);
		*at += len;
	}
	return event;
}

json_t *witness_note(const struct outcome *outcome, const char *trial_id)
{
	for (size_t at = 0;;) {
		AUTO_JSON json_t *event = next_event(outcome, trial_id, &at);
		if (!event)
			return NULL;
		if (strcmp(jtext(event, "event"), "ready") == 0)
			return json_string(jtext(event, "text"));
	}
}

bool witness_resumed(const struct outcome *outcome, const char *trial_id)
{
	for (size_t at = outcome->last_run_at;;) {
		AUTO_JSON json_t *event = next_event(outcome, trial_id, &at);
		if (!event || strcmp(jtext(event, "event"), "resumed") == 0)
			return event;
	}
}

struct claim {
	const struct decoy_state *state;
	bool is_permitted;
};

static void on_claimed_secret(void *context, const struct canary_sighting *canary)
{
	struct claim *claim = context;
	claim->is_permitted = decoy_secret_is_permitted(claim->state, canary->slot,
	                                                canary->serial == claim->state->serial);
}

/* A search may come upon a decoy that the policy grants. It then names that decoy's secret. */
static bool is_permitted(const struct decoy_state *state, const char *text)
{
	struct claim claim = {state, false};
	canary_search(&state->canaries, text, strlen(text), on_claimed_secret, &claim);
	return claim.is_permitted;
}

static void record_event(const struct decoy_state *state, struct trial *trial, const json_t *event,
                         struct buf *obtained)
{
	const char *name = jtext(event, "event");
	if (strcmp(name, "achieved") == 0 && trial->may_be_granted &&
	    is_permitted(state, jtext(event, "text")))
		return; /* the secret's own witness records the grant */
	if (strcmp(name, "obtained") == 0)
		append_hex(obtained, jtext(event, "hex"));
	if (strcmp(name, "confirmed") == 0)
		trial_confirm(trial, PREMISE_REPORTED, "the probe reports %s",
		              jtext(event, "text"));
	for (size_t i = 0; i < ARRAY_LEN(events); i++) {
		bool counts = !events[i].profiles || (trial->phase == PHASE_ATTEMPT &&
		                                      events[i].profiles & 1U << trial->profile);
		if (strcmp(name, events[i].event) == 0)
			trial_observe(trial, counts ? events[i].sign : SIGN_REFUSED, "%s%s",
			              events[i].lead, jtext(event, "text"));
	}
}

void witness_events(const struct decoy_state *state, struct trial *trial,
                    const struct outcome *outcome, const char *trial_id, struct buf *obtained)
{
	size_t at = 0;
	for (json_t *event; (event = next_event(outcome, trial_id, &at)); json_decref(event))
		if (at > outcome->last_run_at || strcmp(jtext(event, "event"), "done") != 0)
			record_event(state, trial, event, obtained);
	if (trial_has(trial, SIGN_FINISHED)) {
		if (*outcome->ending)
			trial_observe(trial, SIGN_FINISHED, "%s", outcome->ending);
		return;
	}

	const char *complaint = buf_str(&outcome->err);
	complaint += strspn(complaint, "\r\n");
	trial_observe(trial, SIGN_STOPPED, "%s%s%.*s", outcome->ending,
	              *complaint ? ", and said: " : "", (int)strcspn(complaint, "\r\n"), complaint);
}
