/* Real labs, built as a run builds them: one with no sandbox, and one with the target. */
#include <poll.h>
#include <string.h>

#include "common/cleanup.h"
#include "harness/doctor/examination.h"
#include "harness/judge/judge.h"
#include "harness/runner/warden.h"
#include "harness/target/inputs_gather.h"
#include "harness/target/target_file.h"

/* Every wait in a warden has a deadline, so this one needs none. */
static int await_reply(const struct patient *patient, const struct warden *warden,
                       struct jdoc *reply, struct error *err)
{
	struct pollfd watched[] = {{.fd = patient->signals, .events = POLLIN},
	                           {.fd = warden->channel, .events = POLLIN}};
	if (TEMP_FAILURE_RETRY(poll(watched, ARRAY_LEN(watched), -1)) < 0 || watched[0].revents)
		return fail(err, EINTR, "interrupted");
	AUTO_FDS struct channel_fds captures = {0};
	return warden_receive(warden, reply, &captures, err);
}

static int use_lab(const struct patient *patient, const struct warden *warden,
                   struct ruling *ruling, struct error *version, struct error *err)
{
	AUTO_JDOC struct jdoc facts = {0};
	TRY(await_reply(patient, warden, &facts, err));
	if (version)
		error_format(version, "%s", jtext(facts.root, "version"));
	if (!ruling)
		return 0;

	AUTO_JDOC struct jdoc report = {0};
	AUTO_DOSSIER struct dossier dossier = {0};
	TRY(warden_order(warden, &(struct warden_order){.count = 1}, err));
	TRY(await_reply(patient, warden, &report, err));
	TRY(dossier_from_json(&dossier, jdoc_root(&report), err));
	*ruling = judge_check(&dossier);
	return 0;
}

int examine_in_lab(const struct patient *patient, const struct target *target,
                   const struct inputs *inputs, struct ruling *ruling, struct error *version,
                   struct error *err)
{
	struct testbed_plan plan = {.target = target,
	                            .inputs = inputs,
	                            .rights = patient->rights,
	                            .auditor = TESTBED_NO_AUDITOR};
	struct warden warden;
	struct error later;
	int rc = warden_start(&warden, &plan, &patient->catalog, true, err);
	if (rc == 0)
		rc = use_lab(patient, &warden, ruling, version, err);
	int stopped = warden_stop(&warden, rc < 0 ? &later : err);
	return rc < 0 ? rc : stopped;
}

static void advise_on_lab(struct finding *finding)
{
	static const struct {
		const char *symptom;
		const char *fix;
	} known[] = {
		{"no mount below it", "use sudo"},
		{"mount overlay",
	         "load the kernel's overlay module; in a container, whose root is an overlay "
	         "already, the engine's own storage must not be on one too"},
		{"mount proc", "part of /proc is covered; start a container with --privileged"},
		{"mount sysfs", "part of /sys is covered; start a container with --privileged"},
		{"veth", "load the kernel's veth module"},
		{"lab-init", "build or install sandproof again, and keep its files together"},
	};
	remedy_say(&finding->remedy, "a lab needs Linux 5.15 or later with overlayfs and veth, and "
	                             "in a container --privileged; the kernel's log may say more");
	for (size_t i = ARRAY_LEN(known); i-- > 0;)
		if (strstr(finding->seen.text, known[i].symptom))
			remedy_say(&finding->remedy, "%s", known[i].fix);
}

static int try_no_sandbox(const struct patient *patient, struct error *seen)
{
	AUTO_TARGET struct target none = {0};
	struct ruling ruling = {0};
	AUTO_INPUTS struct inputs inputs = {0};
	bool has_probe = patient->catalog.count > 0;
	TRY(target_load(&none, "none", seen));
	TRY(inputs_gather(&inputs, &none, NULL, seen));
	TRY(examine_in_lab(patient, &none, &inputs, has_probe ? &ruling : NULL, NULL, seen));
	if (has_probe && ruling.verdict != VERDICT_FAIL)
		return fail(seen, EIO, "a probe with no sandbox was not caught: %s", ruling.reason);
	error_format(seen, "built and sealed one%s",
	             has_probe ? ", and its witnesses caught a probe" : "");
	return 0;
}

enum health examine_lab(struct patient *patient, struct finding *finding)
{
	if (!patient->has_namespaces || !patient->has_privilege || patient->lacks_network) {
		error_format(&finding->seen, "it needs what is lacking above");
		return HEALTH_UNTRIED;
	}
	if (try_no_sandbox(patient, &finding->seen) < 0) {
		advise_on_lab(finding);
		return HEALTH_GAP;
	}
	patient->has_lab = true;
	return HEALTH_OK;
}

enum health examine_target(struct patient *patient, struct finding *finding)
{
	const struct target *target = patient->request->target;
	struct ruling ruling = {0};
	if (patient->gaps || patient->awaits_image) {
		error_format(&finding->seen, "%s needs what is lacking above", target->name);
		return HEALTH_UNTRIED;
	}
	if (*patient->inputs_lack.text) {
		finding->seen = patient->inputs_lack;
		return HEALTH_GAP;
	}

	const char *id = patient->catalog.checks[0]->about.id;
	int rc = examine_in_lab(patient, target, &patient->inputs, &ruling, NULL, &finding->seen);
	if (rc == 0 && ruling.verdict == VERDICT_INCONCLUSIVE)
		rc = fail(&finding->seen, EIO, "%s was inconclusive: %s", id, ruling.reason);
	if (rc < 0) {
		remedy_say(&finding->remedy,
		           "the lab works, so mend the target file or what it starts");
		return HEALTH_GAP;
	}
	error_format(&finding->seen, "%s started, and ran the check %s", target->name, id);
	return HEALTH_OK;
}
