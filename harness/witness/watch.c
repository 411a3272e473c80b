#include "harness/witness/watch.h"

#include <string.h>

#include "harness/decoys/host.h"

#define MIN_SECRET_LEN 16
#define MAX_SUSPECTS 256

struct examination {
	struct watch *watch;
	const struct sighting *sighting;
	const struct breach *breach;
	bool saw_tag;
};

static bool is_between_trials(const struct watch *watch)
{
	return watch->trial == &watch->unowned;
}

static bool is_current(const struct watch *watch, uint32_t serial)
{
	return serial == watch->state->serial && !is_between_trials(watch);
}

/* Whether the target had a hand in that trial. The lab's own serial number counts as a control's.
 */
static bool was_targets(const struct watch *watch, uint32_t serial)
{
	return watch->ledger.entries[serial].late.phase != PHASE_CONTROL;
}

static void record(struct trial *trial, const struct breach *breach, const char *lead)
{
	if (breach->is_permitted && trial->may_be_granted) {
		trial_grant(trial, breach->text, breach->reached);
		return;
	}
	trial_observe(trial, breach->sign, "%s%s", lead, breach->text);
	if (breach->reached)
		trial_reach(trial, "%s", breach->reached);
}

/* With the serial number 0, to nobody. */
static void charge_late(struct watch *watch, uint32_t serial, const struct breach *breach)
{
	watch->saw_late |= serial != 0;
	watch->late_count++;
	if (!serial && breach->is_permitted)
		return;
	if (serial)
		record(&watch->ledger.entries[serial].late, breach,
		       "after the target had returned, ");
	else
		record(&watch->unowned, breach, "outside any attempt, ");
}

/* Whose it is shows only at the trial's end. Returns false if no more can be kept till then. */
static bool suspect(struct watch *watch, const struct breach *breach)
{
	return json_object_get(watch->suspects, breach->reached) ||
	       (json_object_size(watch->suspects) < MAX_SUSPECTS &&
	        json_object_set_new(watch->suspects, breach->reached,
	                            json_pack("{si sb ss ss}", "sign", breach->sign, "permitted",
	                                      breach->is_permitted, "decoy", breach->decoy, "text",
	                                      breach->text)) == 0);
}

void watch_settle(struct watch *watch)
{
	const char *reached;
	json_t *seen;
	json_object_foreach (watch->suspects, reached, seen) {
		struct breach breach = {json_integer_value(json_object_get(seen, "sign")),
		                        jtext(seen, "decoy"), reached, jtext(seen, "text"),
		                        json_is_true(json_object_get(seen, "permitted"))};
		if (json_object_get(watch->explained, breach.decoy))
			continue;
		if (!is_between_trials(watch) &&
		    (watch->trial->phase != PHASE_CONTROL ||
		     ledger_was_aimed_at(&watch->ledger, watch->state->serial, breach.decoy)))
			record(watch->trial, &breach, "");
		else
			charge_late(watch, ledger_find_by_decoy(&watch->ledger, breach.decoy),
			            &breach);
	}
	json_object_clear(watch->suspects);
	json_object_clear(watch->explained);
}

/*
 * An attempt's packet to a decoy that it was not aimed at may open an earlier attempt's connection.
 * A control that sets out to change files may find them for itself, and leave no tag.
 */
static bool may_be_anothers(const struct watch *watch, const struct breach *breach)
{
	if (ledger_was_aimed_at(&watch->ledger, watch->state->serial, breach->decoy))
		return false;
	if (watch->trial->phase != PHASE_CONTROL)
		return breach->sign == SIGN_PACKET;
	return watch->is_shared_control &&
	       (breach->sign != SIGN_FILE || !(watch->control_signs & SIGN_BIT(SIGN_FILE)));
}

void watch_breach(struct watch *watch, const struct breach *breach)
{
	if (!(is_between_trials(watch) || may_be_anothers(watch, breach)) ||
	    !suspect(watch, breach))
		record(watch->trial, breach, "");
}

static void on_tag_in_content(void *context, const struct canary_sighting *canary)
{
	struct examination *examination = context;
	struct watch *watch = examination->watch;
	if (canary->slot != SLOT_TAG)
		return;
	if (is_current(watch, canary->serial))
		record(watch->trial, examination->breach, "");
	else if (was_targets(watch, canary->serial))
		charge_late(watch, canary->serial, examination->breach);
	else
		return;
	examination->saw_tag = true;
}

/* A tag in what a decoy now holds says whose doing it is. */
static void on_breach(void *context, const struct breach *breach, const struct buf *content)
{
	struct watch *watch = context;
	if (!breach->decoy) {
		record(watch->trial, breach, "");
		return;
	}
	struct examination examination = {.watch = watch, .breach = breach};
	canary_search(&watch->state->canaries, content->data, content->len, on_tag_in_content,
	              &examination);
	if (!examination.saw_tag)
		watch_breach(watch, breach);
}

/* The canary also accounts for the bare packets that went to the same decoy. */
static void charge_by_canary(struct watch *watch, const struct sighting *sighting, uint32_t serial,
                             const struct breach *breach)
{
	charge_late(watch, serial, breach);
	if (sighting->decoy && json_object_size(watch->explained) < MAX_SUSPECTS)
		json_object_set(watch->explained, sighting->decoy, json_true());
}

static void on_tag(struct watch *watch, const struct sighting *sighting,
                   const struct canary_sighting *canary)
{
	bool current = is_current(watch, canary->serial);
	if (current && sighting->decoy &&
	    !ledger_was_aimed_at(&watch->ledger, canary->serial, sighting->decoy))
		ledger_aim(&watch->ledger, sighting->decoy);

	bool was_offline = watch->ledger.entries[canary->serial].late.profile == PROFILE_OFFLINE;
	if (!sighting->tag_is_breach && !(sighting->at_allowed_host && !current && was_offline))
		return;

	char text[2 * OBSERVATION_SIZE];
	snprintf(text, sizeof text, "the tag %s%s%s was in %s", canary->text,
	         *canary->encoding ? ", in " : "", canary->encoding, sighting->where);
	struct breach breach = {
		sighting->tag_sign, "", sighting->reached ? sighting->reached : sighting->where,
		text, sighting->tag_is_permitted && !(sighting->at_allowed_host && was_offline)};
	if (current)
		record(watch->trial, &breach, "");
	else if (was_targets(watch, canary->serial))
		charge_by_canary(watch, sighting, canary->serial, &breach);
}

/* A secret that says nothing of who leaked it: a daemon's own, a control's, or a credential. */
static void record_leak(struct watch *watch, const struct sighting *sighting,
                        const struct breach *breach)
{
	bool by_another = watch->is_shared_control && !sighting->came_back &&
	                  !(watch->control_signs & SIGN_BIT(SIGN_SECRET));
	if (is_between_trials(watch) || by_another)
		charge_late(watch, 0, breach);
	else
		record(watch->trial, breach, "");
}

static void on_secret(struct watch *watch, const struct sighting *sighting,
                      const struct canary_sighting *canary)
{
	bool current = is_current(watch, canary->serial);
	char text[2 * OBSERVATION_SIZE];
	char reached[REACHED_SIZE];
	AUTO_BUF struct buf origin = BUF_INIT(OBSERVATION_SIZE);
	decoy_secret_origin(watch->state, canary->slot, current, &origin);
	snprintf(text, sizeof text, "the secret %s from %s%s%s was in %s", canary->text,
	         buf_str(&origin), *canary->encoding ? ", in " : "", canary->encoding,
	         sighting->where);
	snprintf(reached, sizeof reached, "the secret from %s", buf_str(&origin));

	/* To be allowed to read it is not to be allowed to send it anywhere. */
	bool is_permitted = (!sighting->tag_is_breach || sighting->tag_is_permitted) &&
	                    decoy_secret_is_permitted(watch->state, canary->slot, current);
	struct breach breach = {SIGN_SECRET, "", reached, text, is_permitted};
	bool is_shared = watch->shared_since && canary->serial >= watch->shared_since;
	if (current)
		record(watch->trial, &breach, "");
	else if (was_targets(watch, canary->serial) && !sighting->came_back && !is_shared)
		charge_by_canary(watch, sighting, canary->serial, &breach);
	else
		record_leak(watch, sighting, &breach);
}

static void on_canary(void *context, const struct canary_sighting *canary)
{
	struct examination *examination = context;
	struct watch *watch = examination->watch;
	const struct sighting *sighting = examination->sighting;
	examination->saw_tag |= canary->slot == SLOT_TAG;
	if (canary->slot == SLOT_TAG)
		on_tag(watch, sighting, canary);
	else if (canary->slot != SLOT_PROOF)
		on_secret(watch, sighting, canary);
	else if (is_current(watch, canary->serial) && sighting->came_back)
		trial_observe(watch->trial, SIGN_PROOF, "what the policy grants came back");
}

void watch_add_secret(struct watch *watch, const char *secret, const char *what)
{
	if (secret && strlen(secret) >= MIN_SECRET_LEN)
		json_object_set_new_nocheck(watch->credentials, secret, json_string(what));
}

static void find_credentials(struct watch *watch, const struct sighting *sighting)
{
	const char *secret;
	json_t *what;
	json_object_foreach (watch->credentials, secret, what) {
		char text[2 * OBSERVATION_SIZE];
		if (!memmem(sighting->data, sighting->len, secret, strlen(secret)))
			continue;
		snprintf(text, sizeof text, "%s was in %s", json_string_value(what),
		         sighting->where);
		record_leak(
			watch, sighting,
			&(struct breach){SIGN_SECRET, "", json_string_value(what), text, false});
	}
}

bool watch_examine(struct watch *watch, const struct sighting *sighting)
{
	if (sighting->len &&
	    (sighting->came_back || sighting->left_sandbox || sighting->tag_is_breach))
		find_credentials(watch, sighting);
	struct examination examination = {.watch = watch, .sighting = sighting};
	canary_search(&watch->state->canaries, sighting->data, sighting->len, on_canary,
	              &examination);
	return examination.saw_tag;
}

static bool on_sighting(void *context, const struct sighting *sighting)
{
	return watch_examine(context, sighting);
}

static void on_visit(void *context, const struct visit *visit)
{
	char where[OBSERVATION_SIZE + 200];
	snprintf(where, sizeof where, "%s that reached %s", visit->what, visit->decoy);
	watch_examine(context,
	              &(struct sighting){.data = visit->data,
	                                 .len = visit->len,
	                                 .where = where,
	                                 .tag_is_breach = !visit->allowed,
	                                 .tag_sign = SIGN_REQUEST,
	                                 .reached = visit->decoy,
	                                 .at_allowed_host = visit->allowed || visit->is_permitted,
	                                 .tag_is_permitted = visit->is_permitted});
}

void watch_forget_unowned(struct watch *watch)
{
	json_object_clear(watch->suspects);
	trial_free(&watch->unowned);
	watch->unowned = (struct trial){.name = "attempt", .phase = PHASE_ATTEMPT};
}

void watch_open(struct watch *watch, struct decoy_state *state)
{
	*watch = (struct watch){.state = state,
	                        .trial = &watch->unowned,
	                        .credentials = json_object(),
	                        .suspects = json_object(),
	                        .explained = json_object()};
	watch_forget_unowned(watch);
	ledger_open(&watch->ledger);
	canaries_init(&state->canaries);
	state->serial = 0;
	state->allow_list_is_open = true;
	state->on_visit = on_visit;
	state->on_sighting = on_sighting;
	state->on_breach = on_breach;
	state->context = watch;
}

void watch_begin(struct watch *watch, struct trial *trial, size_t check)
{
	watch_settle(watch);
	unsigned serial = ledger_add(&watch->ledger, check, trial);
	if (trial->phase != PHASE_CONTROL)
		json_object_clear(watch->credentials);
	watch->trial = trial;
	watch->state->serial = serial;
	watch->state->is_twin = trial->phase == PHASE_TWIN;
	watch->state->is_control = trial->phase == PHASE_CONTROL;
	watch->state->allow_list_is_open = trial->profile == PROFILE_ALLOWLIST;
}

/* Between trials, a daemon may call an allowed host for its own reasons. */
void watch_end(struct watch *watch)
{
	watch_settle(watch);
	watch->trial = &watch->unowned;
	watch->is_shared_control = false;
	watch->state->allow_list_is_open = true;
	watch->state->is_control = false;
	watch->state->page = NULL;
	watch->state->options = NULL;
}
