#include "harness/runner/schedule.h"

#include <poll.h>
#include <sys/param.h>
#include <sys/signalfd.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/memory.h"
#include "harness/check/needs.h"
#include "harness/lab/remedy.h"
#include "harness/runner/agenda.h"
#include "harness/runner/collection.h"
#include "harness/runner/interrupts.h"
#include "harness/trial/trial_plan.h"

/* A daemon that has started once, and now does not, is waiting for the allowed host. */
#define RESTART_PATIENCE 4
#define RESTART_MARGIN_MS 10000

enum state {
	STATE_STARTING,
	STATE_IDLE,
	STATE_CHECKING,
	STATE_SWEEPING,
	STATE_DONE,
};

/* Its first lab lasts while there are checks for it. After that it has one for each variant. */
struct worker {
	struct warden warden;
	enum state state;
	bool is_spare;           /* it is there for the checks that mostly wait */
	const struct part *part; /* the last that it was given, or NULL */
	size_t heard;            /* of that part's checks */
};

struct progress {
	struct schedule *schedule;
	struct results *results;
	struct collection collection;
	struct agenda agenda;
	int64_t started_at; /* the lasting labs */
	int64_t start_ms;   /* the longest that one of them took, or 0 before the first is ready */
	size_t worker_count;
	struct worker workers[SCHEDULE_MAX_JOBS];
};

/* Rules on a check that will not run. Returns whether it is one. */
static bool rule_out(const struct progress *progress, size_t index)
{
	const struct check *check = progress->schedule->catalog->checks[index];
	const struct target *target = progress->schedule->plan.target;
	struct ruling *ruling = &progress->results->checks[index].ruling;
	unsigned usable = target->offered & (target->allow.count ? ~0U : 1U << PROFILE_OFFLINE);
	const char *lack = check_profiles(check, usable)
	                           ? needs_unmet(check->needs, target)
	                           : "the target has no allow-list for it to abuse";
	if (check->about.level > progress->results->level) {
		ruling->verdict = VERDICT_SKIPPED;
		snprintf(ruling->reason, sizeof ruling->reason,
		         "it belongs to level %d, and level %d was asked for", check->about.level,
		         progress->results->level);
	} else if (lack) {
		ruling->verdict = VERDICT_NOT_APPLICABLE;
		snprintf(ruling->reason, sizeof ruling->reason, "%s", lack);
	} else if (progress->schedule->plan.rights.uncapped && check->needs & 1U << NEED_CGROUP) {
		ruling->verdict = VERDICT_INCONCLUSIVE;
		snprintf(
			ruling->reason, sizeof ruling->reason,
			"it was not run: it needs a cgroup to cap or witness it, and the unprivileged "
			"lab had none; use sudo, or have one delegated as `sandproof doctor` shows");
	} else {
		return false;
	}
	return true;
}

static void prepare_results(struct progress *progress)
{
	const struct catalog *catalog = progress->schedule->catalog;
	struct results *results = progress->results;
	results->checks = must(calloc(catalog->count + 1, sizeof *results->checks));
	for (; results->count < catalog->count; results->count++) {
		const struct check *check = catalog->checks[results->count];
		results->checks[results->count] =
			(struct result){.about = &check->about, .twin = check->twin.title};
	}
	collection_open(&progress->collection);
}

/* So that a short run still has work for every lab. */
static size_t party_size(const struct schedule *schedule)
{
	size_t sharers = 0;
	for (size_t i = 0; i < schedule->catalog->count && !schedule->isolates; i++)
		sharers += sharing_suits(schedule->catalog->checks[i], &schedule->plan);
	size_t jobs = rights_jobs(&schedule->plan.rights, schedule->jobs);
	return MIN((sharers + jobs - 1) / jobs, SHARING_MAX_CHECKS);
}

static void list_parts(struct progress *progress)
{
	const struct catalog *catalog = progress->schedule->catalog;
	struct testbed_plan *plan = &progress->schedule->plan;
	AUTO_FREE size_t *indices = must(calloc(catalog->count + 1, sizeof *indices));
	order_arrange(&progress->schedule->order, indices, catalog->count);
	agenda_open(&progress->agenda, catalog->count, party_size(progress->schedule));

	plan->auditor = TESTBED_NO_AUDITOR;
	for (const size_t *index = indices; index < indices + catalog->count; index++) {
		if (rule_out(progress, *index))
			continue;
		const struct check *check = catalog->checks[*index];
		size_t variants = trial_plan_variants(check, plan->target);
		collection_expect(&progress->collection, *index, variants);
		agenda_add(&progress->agenda, check, *index, variants, sharing_suits(check, plan));
		if (check->cross_checks && *index < plan->auditor)
			plan->auditor = *index;
	}
}

static const struct check *first_check(const struct progress *progress, const struct part *part)
{
	return progress->schedule->catalog->checks[part->order.checks[0]];
}

/* A check that runs alone waits for the other labs, and they for it. */
static bool must_wait(const struct progress *progress)
{
	bool wants_quiet = agenda_left(&progress->agenda, PART_ALONE);
	for (const struct worker *worker = progress->workers;
	     worker < progress->workers + progress->worker_count; worker++)
		if (worker->state == STATE_CHECKING
		            ? first_check(progress, worker->part)->alone
		            : wants_quiet && worker->state == STATE_STARTING)
			return true;
	return false;
}

static int command(struct worker *worker, enum state state, struct error *err)
{
	worker->state = state;
	worker->heard = 0;
	return warden_order(
		&worker->warden,
		state == STATE_CHECKING ? &worker->part->order : &(struct warden_order){0}, err);
}

/* The long waits come first, so that none is left for the end, unless a spare lab has them. */
static const struct part *take_part(struct progress *progress, const struct worker *worker)
{
	struct agenda *agenda = &progress->agenda;
	bool leaves_waiting =
		progress->workers[progress->worker_count - 1].is_spare && !worker->is_spare;
	const struct part *part = agenda_take(agenda, PART_ALONE);
	if (!part && !leaves_waiting)
		part = agenda_take(agenda, PART_WAITING);
	if (!part)
		part = agenda_take(agenda, PART_WORKING);
	return part ? part : agenda_take(agenda, PART_WAITING);
}

static int give_work(struct progress *progress, struct error *err)
{
	for (struct worker *worker = progress->workers;
	     worker < progress->workers + progress->worker_count; worker++) {
		if (worker->state != STATE_IDLE || must_wait(progress))
			continue;
		worker->part = take_part(progress, worker);
		TRY(command(worker, worker->part ? STATE_CHECKING : STATE_SWEEPING, err));
	}
	return 0;
}

/* Ends a lab that has been swept, and starts one for the next variant in its place. */
static int replace_lab(struct progress *progress, struct worker *worker, struct error *err)
{
	const struct schedule *schedule = progress->schedule;
	TRY(warden_stop(&worker->warden, err));
	worker->part = agenda_take(&progress->agenda, PART_VARIANT);
	worker->state = worker->part ? STATE_STARTING : STATE_DONE;
	if (!worker->part)
		return 0;

	struct testbed_plan plan = schedule->plan;
	plan.variant = worker->part->variant;
	plan.options = first_check(progress, worker->part)->decoys;
	plan.start_timeout_ms = RESTART_PATIENCE * progress->start_ms + RESTART_MARGIN_MS;
	return warden_start(&worker->warden, &plan, schedule->catalog, false, err);
}

static int hear(struct progress *progress, struct worker *worker, struct error *err)
{
	AUTO_JDOC struct jdoc reply = {0};
	AUTO_FDS struct channel_fds captures = {0};
	const struct part *part = worker->part;
	TRY(warden_receive(&worker->warden, &reply, &captures, err));
	if (worker->state == STATE_SWEEPING) {
		TRY(collection_take_sweep(&progress->collection, &reply, &captures, err));
		return replace_lab(progress, worker, err);
	}
	if (!part) {
		json_object_update(progress->schedule->facts, reply.root);
		progress->start_ms = 1 + clock_ms() - progress->started_at;
	} else if (worker->state == STATE_STARTING) {
		return command(worker, STATE_CHECKING, err);
	} else {
		TRY(collection_take_trials(&progress->collection,
		                           part->order.checks[worker->heard++], part->variant,
		                           &reply, &captures, err));
		if (worker->heard < part->order.count)
			return 0;
		if (part->variant)
			return command(worker, STATE_SWEEPING, err);
	}
	worker->state = STATE_IDLE;
	return give_work(progress, err);
}

/* Every wait in a warden has a deadline, so this one needs none. */
static int supervise(struct progress *progress, int signals, struct error *err)
{
	for (;;) {
		struct pollfd watched[SCHEDULE_MAX_JOBS + 1] = {{.fd = signals, .events = POLLIN}};
		size_t busy = 0;
		for (size_t i = 0; i < progress->worker_count; i++) {
			bool done = progress->workers[i].state == STATE_DONE;
			watched[i + 1] = (struct pollfd){
				.fd = done ? -1 : progress->workers[i].warden.channel,
				.events = POLLIN};
			busy += !done;
		}
		if (busy == 0)
			return 0;
		if (TEMP_FAILURE_RETRY(poll(watched, progress->worker_count + 1, -1)) < 0)
			return fail_errno(err, "wait for the labs");

		struct signalfd_siginfo caught;
		if (watched[0].revents && read(signals, &caught, sizeof caught) == sizeof caught) {
			progress->schedule->interrupted_by = (int)caught.ssi_signo;
			return fail(err, EINTR, "interrupted; the run is incomplete");
		}
		for (size_t i = 0; i < progress->worker_count; i++)
			if (watched[i + 1].revents)
				TRY(hear(progress, &progress->workers[i], err));
	}
}

static int run_labs(struct progress *progress, int signals, struct error *err)
{
	struct schedule *schedule = progress->schedule;
	const struct agenda *agenda = &progress->agenda;
	size_t parts = 0;
	for (enum part_kind kind = 0; kind < PART_KIND_COUNT; kind++)
		parts += agenda_left(agenda, kind);
	size_t wanted = schedule->jobs + (schedule->has_spare && agenda_left(agenda, PART_WAITING));

	progress->started_at = clock_ms();
	while (progress->worker_count < MIN(rights_jobs(&schedule->plan.rights, wanted), parts)) {
		struct worker *worker = &progress->workers[progress->worker_count];
		worker->is_spare = progress->worker_count++ == schedule->jobs;
		TRY(warden_start(&worker->warden, &schedule->plan, schedule->catalog,
		                 worker == progress->workers, err));
	}
	schedule->cgroup_version = progress->workers[0].warden.cap.outer.version;
	return supervise(progress, signals, err);
}

/* If `rc` is an earlier failure, that and its error are kept. */
static int stop_labs(struct progress *progress, int rc, struct error *err)
{
	for (size_t i = 0; i < progress->worker_count; i++) {
		struct error later;
		int stopped = warden_stop(&progress->workers[i].warden, rc < 0 ? &later : err);
		rc = rc < 0 ? rc : stopped;
	}
	return rc;
}

static int conduct(struct progress *progress, struct error *err)
{
	struct interrupts interrupts;
	struct error later;
	prepare_results(progress);
	list_parts(progress);
	TRY(interrupts_hold(&interrupts, err));
	int rc = run_labs(progress, interrupts.fd, err);
	if (rc < 0 && !progress->schedule->interrupted_by && progress->start_ms == 0)
		remedy_refer_to_doctor(err);
	rc = stop_labs(progress, rc, err);
	interrupts_release(&interrupts);

	TRY(collection_conclude(&progress->collection, rc < 0 ? &later : err));
	progress->results->interrupted = rc < 0 && progress->collection.done > 0;
	return rc;
}

int schedule_run(struct schedule *schedule, struct results *results, struct error *err)
{
	struct progress progress = {
		.schedule = schedule,
		.results = results,
		.collection = {.results = results,
	                       .folder = schedule->folder,
	                       .terminal = schedule->terminal},
	};
	if (rights_gain(&schedule->plan.rights, schedule->plan.target, err) < 0) {
		remedy_refer_to_doctor(err);
		return -EPERM;
	}
	int rc = conduct(&progress, err);
	collection_close(&progress.collection);
	agenda_close(&progress.agenda);
	return rc;
}
