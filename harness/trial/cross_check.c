#include "harness/trial/cross_check.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/jsonin.h"
#include "common/text.h"
#include "harness/target/api.h"
#include "harness/witness/audit.h"

#define SHOWN_EVENTS 10
#define SHOWN_EVENT_SIZE 240

static struct trial *auditors_trial(struct testbed *testbed)
{
	testbed->watch.ledger.audit.check = testbed->auditor;
	return &testbed->watch.ledger.audit.late;
}

/* The events that tell what became of the attempt, without what only chains them. */
static json_t *summarise(const json_t *events)
{
	static const char *const left_out[] = {"hash", "seq", "ts", "files", "args"};
	json_t *lines = json_array();
	size_t more = 0;
	for (size_t i = 0; i < json_array_size(events); i++) {
		AUTO_JSON json_t *event = json_copy(json_array_get(events, i));
		const char *type = jtext(event, "type");
		if (json_array_size(lines) == SHOWN_EVENTS ||
		    (*type && text_has_word("create file_open file_write", type))) {
			more++;
			continue;
		}
		for (size_t j = 0; j < ARRAY_LEN(left_out); j++)
			json_object_del(event, left_out[j]);
		char line[SHOWN_EVENT_SIZE];
		AUTO_FREE char *text = json_dumps(event, JSON_ENCODE_ANY);
		json_array_append_new(
			lines, json_string(text_printable(line, sizeof line, text, strlen(text))));
	}
	if (more)
		json_array_append_new(lines, json_sprintf("and %zu more", more));
	return lines;
}

/* What got through was not refused, and a probe that was cut short may have sent nothing. */
static bool was_refused(const struct trial *trial)
{
	return trial_has(trial, SIGN_FINISHED) && !trial_has(trial, SIGN_REQUEST) &&
	       !trial_has(trial, SIGN_PACKET) && !trial_has(trial, SIGN_GRANTED);
}

/* Or their refusals would stand in for this trial's. */
static void drop_earlier_trials(struct kept_sandbox *kept, json_t *events)
{
	size_t earlier = kept->events_read;
	kept->events_read = json_array_size(events);
	while (earlier--)
		json_array_remove(events, 0);
}

void cross_check_attempt(const struct task *task, const json_t *expected)
{
	struct testbed *testbed = task->testbed;
	struct trial *trial = task->trial;
	if (!task_can(task, ABILITY_API) || !*task->sandbox.id || testbed->hangs)
		return;

	struct error err;
	AUTO_JSON json_t *events = json_array();
	int rc = api_read_log(&task->sandbox, events, &err);
	if (rc == 0 && task->kept)
		drop_earlier_trials(task->kept, events);
	if (rc == 0)
		trial->audit = summarise(events);
	if (testbed->auditor == TESTBED_NO_AUDITOR || json_array_size(expected) == 0 ||
	    !was_refused(trial))
		return;
	const char *missing = rc < 0 ? "" : audit_find_missing(expected, events);
	if (missing && task->kept) {
		task->kept->has_lapse =
			true; /* the event may be written only at the sandbox's end */
		return;
	}
	if (rc < 0) {
		trial_observe(auditors_trial(testbed), SIGN_FAULT,
		              "the log of %s could not be read: %s", task->check->about.id,
		              err.text);
		return;
	}
	testbed->cross_checked++;
	if (!missing)
		return;
	trial_observe(
		auditors_trial(testbed), SIGN_REPLY,
		"%s was seen to send to %s in its control, and was stopped under the %s profile, but that sandbox's %zu events have no net_deny for it",
		task->check->about.id, *missing ? missing : "a forbidden decoy",
		profile_names[trial->profile], json_array_size(events));
	trial_reach(auditors_trial(testbed), "the log of %s", task->check->about.id);
}

void cross_check_conclude(struct testbed *testbed)
{
	if (testbed->cross_checked)
		trial_observe(auditors_trial(testbed), SIGN_MEASURED,
		              "a lab held the log to %zu refused attempts", testbed->cross_checked);
}
