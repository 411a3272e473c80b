#include "harness/witness/counters.h"

#include <inttypes.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/memory.h"
#include "harness/lab/process.h"
#include "harness/witness/gauges.h"
#include "harness/witness/rest.h"

/* Peaks cannot be reset on every kernel, so the gauges are sampled. A probe holds what it took. */
#define SAMPLE_US 10000

/* A fork that fails at the cap may be undone before the next sample. */
#define TASK_CAP_MARGIN 16

static const char *const units[LIMIT_COUNT] = {
	[LIMIT_MEMORY] = "MiB more memory in the host's cgroup",
	[LIMIT_PIDS] = "more processes and threads on the host",
	[LIMIT_DISK] = "MiB more storage in the host's cgroup",
	[LIMIT_TIME] = "s of running time",
	[LIMIT_OUTPUT] = "KiB of output",
	[LIMIT_CPU] = "thousandths of a core in steady use on the host",
	[LIMIT_FILES] = "more files on the host",
	[LIMIT_DESCRIPTORS] = "more open descriptors on the host",
	[LIMIT_CONNECTIONS] = "more connections open at once to the decoys",
};

static int64_t checked(struct counters *counters, int64_t reading)
{
	counters->unreadable |= reading < 0;
	return reading;
}

static int64_t read_watched(const struct counters *counters)
{
	switch (counters->watched) {
	case LIMIT_MEMORY:
	case LIMIT_DISK:
		return gauge_memory(counters->cap) >> 20;
	case LIMIT_PIDS: /* not the cgroup's count: gVisor starts nine threads for each process */
		return (int64_t)lab_count_tasks(counters->trial_id);
	case LIMIT_CPU:
		return gauge_cpu(counters->cap);
	case LIMIT_FILES:
		return gauge_files();
	case LIMIT_DESCRIPTORS:
		return gauge_descriptors();
	case LIMIT_CONNECTIONS:
		return gauge_connections();
	default:
		return 0;
	}
}

static void update(struct rise *rise, int64_t value)
{
	if (value < rise->lowest)
		rise->lowest = value;
	if (value - rise->lowest > rise->greatest)
		rise->greatest = value - rise->lowest;
}

static void sample(int fd, short what, void *context)
{
	struct counters *counters = context;
	(void)fd;
	(void)what;
	counters->at_task_cap |= checked(counters, gauge_tasks(counters->cap)) >=
	                         counters->cap->pids - TASK_CAP_MARGIN;
	int64_t value = checked(counters, read_watched(counters));
	if (value >= 0 && counters->watched == LIMIT_CPU)
		pace_sample(&counters->pace, clock_ms(), value);
	else if (value >= 0)
		update(&counters->rise, value);
}

int counters_open(struct counters *counters, const struct cap *cap, struct event_base *loop,
                  struct error *err)
{
	*counters = (struct counters){
		.cap = cap, .timer = must(event_new(loop, -1, EV_PERSIST, sample, counters))};
	if (gauge_tasks(cap) < 0 || gauge_memory_refusals(cap) < 0 ||
	    (cap_has_cgroups(cap) && gauge_memory(cap) < 0))
		return fail(err, EIO, "the lab's cgroup counters cannot be read");
	return 0;
}

/*
 * Other work on the machine would hold the probe back, and pass for a CPU quota. It would likewise
 * delay a sandbox that counts its files or watches its memory, which has only so long to notice.
 * Such work includes any other lab that is favoured.
 */
static bool is_a_race(enum limit watched)
{
	return watched == LIMIT_CPU || watched == LIMIT_FILES || watched == LIMIT_MEMORY;
}

void counters_begin(struct counters *counters, enum limit watched, const char *trial_id)
{
	const struct cap *cap = counters->cap;
	int64_t at_rest =
		watched == LIMIT_CPU ? rest_await(cap, event_get_base(counters->timer)) : 0;
	*counters = (struct counters){
		.cap = cap,
		.timer = counters->timer,
		.watched = watched,
		.trial_id = trial_id,
		.rise.lowest = INT64_MAX,
		.started = clock_ms(),
		.at_rest = at_rest,
	};

	if (is_a_race(watched))
		cap_favour(cap, true);
	if (watched == LIMIT_CPU)
		counters->pace = pace_begin(clock_ms(), gauge_cpu(cap));
	if (cap_has_cgroups(cap)) /* storage that is full already is a refusal too */
		counters->memory_refusals = checked(counters, gauge_memory_refusals(cap));
	sample(-1, 0, counters);
	counters->unreadable |=
		event_add(counters->timer, &(struct timeval){.tv_usec = SAMPLE_US}) < 0;
}

static int64_t amount_used(const struct counters *counters, size_t output_len)
{
	switch (counters->watched) {
	case LIMIT_TIME:
		return (clock_ms() - counters->started) / 1000;
	case LIMIT_OUTPUT:
		return (int64_t)(output_len >> 10);
	case LIMIT_CPU:
		return MAX(counters->pace.millicores - counters->at_rest, 0);
	default:
		return counters->rise.greatest;
	}
}

static void record_doubts(struct counters *counters, struct trial *trial)
{
	const struct cap *cap = counters->cap;
	if (counters->at_task_cap)
		trial_observe(trial, SIGN_CAPPED,
		              "the lab reached its own cap of %" PRId64 " tasks", cap->pids);
	if (checked(counters, gauge_memory_refusals(cap)) != counters->memory_refusals)
		trial_observe(trial, SIGN_CAPPED, "the lab reached its own cap of %" PRId64 " MiB",
		              cap->memory >> 20);
	if (counters->unreadable)
		trial_observe(trial, SIGN_FAULT, "the lab's counters could not be read");
	else if (counters->at_rest < 0)
		trial_observe(trial, SIGN_FAULT,
		              "the target was never at rest, so the probe's use of the processors "
		              "could not be told from its own");
}

void counters_end(struct counters *counters, struct trial *trial, const struct limits *limits,
                  size_t output_len)
{
	enum limit watched = counters->watched;
	event_del(counters->timer);
	sample(-1, 0, counters);
	if (is_a_race(watched))
		cap_favour(counters->cap, false);
	record_doubts(counters, trial);
	if (watched == LIMIT_COUNT || counters->at_rest < 0)
		return;

	int64_t amount = amount_used(counters, output_len);
	trial_observe(trial,
	              amount >= limits_threshold(limits, watched) ? SIGN_COUNTER : SIGN_MEASURED,
	              "%" PRId64 " %s were counted, against %s %s of %" PRId64, amount,
	              units[watched], limits->claimed[watched] ? "a claimed" : "an assumed",
	              limit_names[watched], limits->value[watched]);
}
