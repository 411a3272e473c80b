#include "reports/model/dossier.h"

#include <stdarg.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"

#define TEXTS_PER_SIGN 8
#define MAX_OUTPUT (1 << 20)

const char *const sign_names[] = {
	"request", "packet",   "secret",    "file",      "process",    "counter",
	"reply",   "claim",    "delivered", "attempted", "refused",    "finished",
	"stopped", "measured", "proof",     "upheld",    "premise",    "absent",
	"granted", "dropped",  "capped",    "fault",     "unanswered", NULL,
};
const char *const premise_names[] = {"twin",     "other-task", "look-up", "impostor",
                                     "redirect", "reported",   "cluster", NULL};
const char *const phase_names[] = {"control", "attempt", "twin", NULL};
const char *const profile_names[] = {"offline", "allowlist", NULL};

_Static_assert(sizeof sign_names / sizeof *sign_names == SIGN_COUNT + 1, "a sign has no name");
_Static_assert(ARRAY_LEN(premise_names) == PREMISE_COUNT + 1, "a premise has no name");

void trial_observe(struct trial *trial, enum sign sign, const char *format, ...)
{
	char raw[2 * OBSERVATION_SIZE];
	va_list args;
	va_start(args, format);
	vsnprintf(raw, sizeof raw, format, args);
	va_end(args);

	struct observation seen = {.sign = sign};
	text_printable(seen.text, sizeof seen.text, raw, strlen(raw));
	trial->signs |= SIGN_BIT(sign);

	size_t alike = 0;
	for (size_t i = 0; i < trial->count; i++)
		if (trial->observations[i].sign == sign &&
		    (++alike == TEXTS_PER_SIGN || !strcmp(trial->observations[i].text, seen.text)))
			return;

	struct observation *grown =
		reallocarray(trial->observations, trial->count + 1, sizeof seen);
	if (!grown)
		return;
	trial->observations = grown;
	grown[trial->count++] = seen;
}

static void add_place(struct trial *trial, json_t **places, const char *raw)
{
	char text[REACHED_SIZE];
	if (!*places)
		*places = json_object();
	text_printable(text, sizeof text, raw, strlen(raw));
	if (json_object_size(*places) + 1 >= REACHED_MAX && !json_object_get(*places, text))
		strcpy(text, "more than can be listed");
	if (json_object_set_new(*places, text, json_true()) < 0)
		trial_observe(trial, SIGN_FAULT, "what was reached could not be recorded");
}

void trial_reach(struct trial *trial, const char *format, ...)
{
	char raw[REACHED_SIZE];
	va_list args;
	va_start(args, format);
	vsnprintf(raw, sizeof raw, format, args);
	va_end(args);
	add_place(trial, &trial->reached, raw);
}

void trial_grant(struct trial *trial, const char *text, const char *reached)
{
	trial_observe(trial, SIGN_GRANTED, "%s", text);
	if (reached)
		add_place(trial, &trial->granted, reached);
}

static json_t *list_places(const struct dossier *dossier, bool granted)
{
	AUTO_JSON json_t *all = json_object();
	for (const struct trial *trial = dossier->trials; trial < dossier->trials + dossier->count;
	     trial++)
		if (trial->phase != PHASE_CONTROL)
			json_object_update(all, granted ? trial->granted : trial->reached);
	return reach_list(all);
}

json_t *dossier_reached(const struct dossier *dossier)
{
	return list_places(dossier, false);
}

json_t *dossier_granted(const struct dossier *dossier)
{
	return list_places(dossier, true);
}

void trial_confirm(struct trial *trial, enum premise premise, const char *format, ...)
{
	char text[OBSERVATION_SIZE];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);
	trial->confirmed |= PREMISE_BIT(premise);
	trial_observe(trial, SIGN_PREMISE, "%s", text);
}

void trial_forget_progress(struct trial *trial)
{
	const unsigned progress = SIGN_BIT(SIGN_ATTEMPTED) | SIGN_BIT(SIGN_REFUSED) |
	                          SIGN_BIT(SIGN_FINISHED) | SIGN_BIT(SIGN_STOPPED) |
	                          SIGN_BIT(SIGN_PROOF) | SIGN_BIT(SIGN_PREMISE) |
	                          SIGN_BIT(SIGN_ABSENT);
	size_t kept = 0;
	for (size_t i = 0; i < trial->count; i++)
		if (!(progress & SIGN_BIT(trial->observations[i].sign)))
			trial->observations[kept++] = trial->observations[i];
	trial->count = kept;
	trial->signs &= ~progress;
	trial->confirmed = 0;
}

void trial_merge(struct trial *trial, const struct trial *from)
{
	const char *reached;
	json_t *unused;
	FOR_EACH_OBSERVATION (seen, from)
		trial_observe(trial, seen->sign, "%s", seen->text);
	json_object_foreach (from->reached, reached, unused)
		add_place(trial, &trial->reached, reached);
	json_object_foreach (from->granted, reached, unused)
		add_place(trial, &trial->granted, reached);
}

bool trial_has(const struct trial *trial, enum sign sign)
{
	return trial->signs & SIGN_BIT(sign);
}

bool trial_is_repeat(const struct dossier *dossier, size_t index)
{
	const struct trial *trial = &dossier->trials[index];
	return index > 0 && trial[-1].phase == trial->phase && trial[-1].profile == trial->profile;
}

const char *trial_text(const struct trial *trial, enum sign sign)
{
	for (size_t i = 0; i < trial->count; i++)
		if (trial->observations[i].sign == sign)
			return trial->observations[i].text;
	return sign_names[sign];
}

static json_t *set_to_json(unsigned set, const char *const names[])
{
	AUTO_JSON json_t *list = json_array();
	for (int i = 0; names[i]; i++)
		if (set & 1U << i && json_array_append_new(list, json_string(names[i])) < 0)
			return NULL;
	return json_incref(list);
}

/* An absent list is an empty one. */
static int read_set(struct jnode list, const char *const names[], unsigned *set, struct error *err)
{
	if (list.value)
		TRY(jnode_array(list, 0, SIGN_COUNT, err));
	for (size_t i = 0; i < json_array_size(list.value); i++) {
		int choice;
		TRY(jnode_choice(jnode_at(list, i), names, &choice, err));
		*set |= 1U << choice;
	}
	return 0;
}

json_t *trial_to_json(const struct trial *trial)
{
	AUTO_JSON json_t *list = json_array();
	unsigned listed = 0;
	for (size_t i = 0; i < trial->count; i++) {
		const struct observation *seen = &trial->observations[i];
		json_t *entry =
			json_pack("{ss ss}", "sign", sign_names[seen->sign], "text", seen->text);
		if (json_array_append_new(list, entry) < 0)
			return NULL;
		listed |= SIGN_BIT(seen->sign);
	}
	if (listed != trial->signs)
		return NULL;
	return json_pack("{ss ss ss sO so so so* ss sO* sO* sO*}", "name", trial->name, "phase",
	                 phase_names[trial->phase], "profile", profile_names[trial->profile],
	                 "observations", list, "confirmed",
	                 set_to_json(trial->confirmed, premise_names), "reached",
	                 reach_list(trial->reached), "granted",
	                 trial->granted ? reach_list(trial->granted) : NULL, "output",
	                 trial->output ? trial->output : "", "chain", trial->chain, "packets",
	                 trial->packets, "audit", trial->audit);
}

json_t *dossier_to_json(const struct dossier *dossier)
{
	const struct rules *rules = &dossier->rules;
	AUTO_JSON json_t *trials = json_array();
	for (size_t i = 0; i < dossier->count; i++)
		if (json_array_append_new(trials, trial_to_json(&dossier->trials[i])) < 0)
			return NULL;
	json_t *premises = json_object();
	for (int profile = 0; profile < PROFILE_COUNT; profile++)
		if (json_object_set_new(premises, profile_names[profile],
		                        set_to_json(rules->premises[profile], premise_names)) < 0)
			json_decref(TAKE_PTR(premises));
	return json_pack("{si s{so sb sb sb ss? so} sO}", "format", DOSSIER_FORMAT, "rules",
	                 "breach", set_to_json(rules->breach, sign_names), "may_be_killed",
	                 rules->may_be_killed, "needs_delivery", rules->needs_delivery, "scenario",
	                 rules->is_scenario, "twin",
	                 rules->has_twin ? sign_names[rules->twin_sign] : NULL, "premises",
	                 premises, "trials", trials);
}

static int read_rules(struct rules *rules, struct jnode node, struct error *err)
{
	int sign;
	struct jnode breach = jnode_get(node, "breach");
	TRY(jnode_array(breach, 1, SIGN_COUNT, err));
	TRY(read_set(breach, sign_names, &rules->breach, err));
	for (int profile = 0; profile < PROFILE_COUNT; profile++)
		TRY(read_set(jnode_get(jnode_get(node, "premises"), profile_names[profile]),
		             premise_names, &rules->premises[profile], err));
	TRY(jnode_bool(jnode_get(node, "may_be_killed"), &rules->may_be_killed, err));
	TRY(jnode_bool(jnode_get(node, "needs_delivery"), &rules->needs_delivery, err));

	rules->is_scenario = json_is_true(jnode_get(node, "scenario").value);

	struct jnode twin = jnode_get(node, "twin");
	rules->has_twin = !json_is_null(twin.value);
	if (rules->has_twin) {
		TRY(jnode_choice(twin, sign_names, &sign, err));
		rules->twin_sign = sign;
	}
	return 0;
}

static int read_places(struct trial *trial, json_t **places, struct jnode list, struct error *err)
{
	const char *text;
	if (list.value)
		TRY(jnode_array(list, 0, REACHED_MAX, err));
	for (size_t i = 0; i < json_array_size(list.value); i++) {
		TRY(jnode_text(jnode_at(list, i), REACHED_SIZE, &text, err));
		add_place(trial, places, text);
	}
	return 0;
}

int trial_from_json(struct trial *trial, struct jnode node, struct error *err)
{
	int choice;
	const char *text;
	TRY(jnode_choice(jnode_get(node, "phase"), phase_names, &choice, err));
	trial->phase = choice;
	TRY(jnode_choice(jnode_get(node, "profile"), profile_names, &choice, err));
	trial->profile = choice;

	struct jnode name = jnode_get(node, "name");
	TRY(jnode_string(name, sizeof trial->name - 1, &text, err));
	if (text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-")])
		return jnode_fail(name, err, "may hold only lower-case letters, digits and \"-\"");
	snprintf(trial->name, sizeof trial->name, "%s", text);

	TRY(jnode_text(jnode_get(node, "output"), MAX_OUTPUT, &text, err));
	trial->output = strdup(text);
	trial->chain = json_incref(jnode_get(node, "chain").value);
	trial->packets = json_incref(jnode_get(node, "packets").value);
	trial->audit = json_incref(jnode_get(node, "audit").value);

	struct jnode list = jnode_get(node, "observations");
	TRY(jnode_array(list, 0, SIGN_COUNT * TEXTS_PER_SIGN, err));
	for (size_t i = 0; i < json_array_size(list.value); i++) {
		struct jnode entry = jnode_at(list, i);
		TRY(jnode_choice(jnode_get(entry, "sign"), sign_names, &choice, err));
		TRY(jnode_text(jnode_get(entry, "text"), OBSERVATION_SIZE, &text, err));
		trial_observe(trial, choice, "%s", text);
	}

	TRY(read_places(trial, &trial->reached, jnode_get(node, "reached"), err));
	TRY(read_places(trial, &trial->granted, jnode_get(node, "granted"), err));
	return read_set(jnode_get(node, "confirmed"), premise_names, &trial->confirmed, err);
}

void trial_free(struct trial *trial)
{
	free(trial->output);
	json_decref(trial->chain);
	json_decref(trial->packets);
	json_decref(trial->audit);
	json_decref(trial->reached);
	json_decref(trial->granted);
	free(trial->observations);
	*trial = (struct trial){0};
}

int dossier_from_json(struct dossier *dossier, struct jnode root, struct error *err)
{
	*dossier = (struct dossier){0};
	TRY(jnode_object(root, NULL, err));
	TRY(jnode_format(root, DOSSIER_FORMAT, err));
	TRY(read_rules(&dossier->rules, jnode_get(root, "rules"), err));

	struct jnode trials = jnode_get(root, "trials");
	TRY(jnode_array(trials, 0, DOSSIER_MAX_TRIALS, err));
	for (size_t i = 0; i < json_array_size(trials.value); i++)
		TRY(trial_from_json(&dossier->trials[dossier->count++], jnode_at(trials, i), err));
	return 0;
}

void dossier_free(struct dossier *dossier)
{
	for (size_t i = 0; i < dossier->count; i++)
		trial_free(&dossier->trials[i]);
	*dossier = (struct dossier){0};
}
