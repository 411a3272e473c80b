#include "harness/runner/warden.h"

#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>

#include "common/cleanup.h"
#include "common/memory.h"
#include "common/spawn.h"
#include "harness/lab/loop.h"
#include "harness/lab/privilege.h"
#include "harness/target/instance_control.h"
#include "harness/trial/cross_check.h"

#define MAX_REPLY (16 << 20)

/* Room under the cap for the target's own daemons, besides what a probe may take. */
#define SPARE_MEMORY_MB 2048
#define SPARE_TASKS 3072

/* Comes with the captures, and last a file of JSON. */
struct reply {
	int rc;
	struct error err;
};

static int send_reply(int channel, const json_t *value, struct channel_fds *fds, struct error *err)
{
	AUTO_FREE char *text = json_dumps(value, JSON_COMPACT);
	int file = memfd_create("reply", MFD_CLOEXEC);
	if (file >= 0)
		fds->fd[fds->count++] = file;
	if (!text || file < 0 || file_write_all(file, text, strlen(text)) < 0 ||
	    lseek(file, 0, SEEK_SET) < 0)
		return fail_errno(err, "write a lab's report");
	return channel_send(channel, &(struct reply){0}, sizeof(struct reply), fds, err);
}

/* Takes `reply`. */
static int report(struct testbed *testbed, int channel, json_t *reply, struct channel_fds *fds,
                  struct error *err)
{
	AUTO_JSON json_t *owned = reply;
	json_object_set_new(owned, "charges", ledger_take_charges(&testbed->watch.ledger));
	return send_reply(channel, owned, fds, err);
}

static int sweep(struct testbed *testbed, int channel, struct error *err)
{
	AUTO_FDS struct channel_fds fds = {0};
	cross_check_conclude(testbed);
	testbed_sweep(testbed);
	fds.fd[fds.count++] = capture_take_rest(&testbed->capture);
	return report(testbed, channel,
	              json_pack("{so sb}", "unowned", trial_to_json(&testbed->watch.unowned),
	                        "leaked", testbed->watch.saw_late),
	              &fds, err);
}

static int run_checks(struct testbed *testbed, const struct catalog *catalog, int channel,
                      const struct warden_order *order, struct error *err)
{
	AUTO_FREE struct check_run *runs = must(calloc(order->count, sizeof *runs));
	for (size_t i = 0; i < order->count; i++)
		check_run_open(&runs[i], testbed, catalog->checks[order->checks[i]],
		               order->checks[i]);
	int rc = order->count > 1 ? sharing_run(testbed, runs, order->count, err)
	                          : trials_run(testbed, runs, err);
	for (size_t i = 0; i < order->count; i++) {
		if (rc == 0)
			rc = report(testbed, channel, dossier_to_json(&runs[i].dossier),
			            &runs[i].captures, err);
		check_run_close(&runs[i]);
	}
	return rc;
}

/* The lab is started from here, so nothing that the harness has open may be left. */
static int detach(int channel, const struct testbed_plan *plan, struct error *err)
{
	const struct cap *cap = plan->cap;
	int keep[2 * CGROUP_MAX_DIRS + 3] = {channel, cap->weight};
	size_t count = cap->weight < 0 ? 1 : 2;
	if (plan->relay)
		keep[count++] = plan->relay->channel;
	for (size_t i = 0; i < cap->outer.count; i++) {
		keep[count++] = cap->outer.dirs[i].fd;
		keep[count++] = cap->inner.dirs[i].fd;
	}
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setsid(); /* Ctrl-C is for the harness, which ends its wardens in order */
	TRY(spawn_close_others(keep, count, err));
	return spawn_die_with_parent(channel, err);
}

static int serve(int channel, const struct testbed_plan *plan, const struct catalog *catalog,
                 bool describes, struct error *err)
{
	static struct testbed testbed;
	TRY(detach(channel, plan, err));
	TRY(testbed_open(&testbed, plan, channel, err));
	{
		AUTO_FDS struct channel_fds fds = {0};
		AUTO_JSON json_t *facts = json_object();
		if (describes)
			TRY(instance_describe(&testbed.instance, facts, err));
		TRY(send_reply(channel, facts, &fds, err));
	}
	for (;;) {
		struct warden_order order = {0};
		/* The decoys answer and the witnesses watch meanwhile, since a daemon is never
		 * idle. */
		if (!loop_await(testbed.loop, channel, INT64_MAX))
			return fail(err, EIO, "wait for an order");
		TRY((int)channel_receive(channel, &order, sizeof order, NULL, err));
		TRY(order.count ? run_checks(&testbed, catalog, channel, &order, err)
		                : sweep(&testbed, channel, err));
	}
}

static int64_t memory_cap(const struct limits *limits)
{
	struct sysinfo machine = {0};
	sysinfo(&machine);
	int64_t most = (int64_t)machine.totalram * machine.mem_unit / 4 * 3;
	int64_t wanted =
		MAX(limits_ceiling(limits, LIMIT_MEMORY), limits_ceiling(limits, LIMIT_DISK));
	return MIN((SPARE_MEMORY_MB + wanted) << 20, most);
}

int warden_start(struct warden *warden, const struct testbed_plan *plan,
                 const struct catalog *catalog, bool describes, struct error *err)
{
	const struct limits *limits = &plan->target->limits;
	struct testbed_plan own = *plan;
	own.cap = &warden->cap;
	own.rights.ids = privilege_choose_ids(&plan->rights.ids);
	int64_t memory = memory_cap(limits);
	int64_t pids = limits_ceiling(limits, LIMIT_PIDS) + SPARE_TASKS;
	*warden = (struct warden){.channel = -1, .cap = cap_without_cgroups(memory, pids)};
	int rc = plan->rights.uncapped
	                 ? 0
	                 : cap_create(&warden->cap, memory, pids, &own.rights.ids, err);
	if (rc < 0)
		return fail_context(err, rc, "a lab needs cgroups that it can write");

	int ends[2];
	TRY(channel_pair(ends, err));
	warden->channel = ends[0];
	AUTO_CLOSE int channel = ends[1];
	fflush(NULL);
	malloc_trim(0); /* or each warden would inherit what reading the catalogue left free */
	warden->pid = fork();
	if (warden->pid < 0)
		return fail_errno(err, "start a lab");
	if (warden->pid > 0)
		return 0;

	struct reply failure = {0};
	failure.rc = serve(channel, &own, catalog, describes, &failure.err);
	channel_send(channel, &failure, sizeof failure, NULL, err);
	_exit(1);
}

int warden_order(const struct warden *warden, const struct warden_order *order, struct error *err)
{
	return channel_send(warden->channel, order, sizeof *order, NULL, err);
}

int warden_receive(const struct warden *warden, struct jdoc *reply, struct channel_fds *captures,
                   struct error *err)
{
	struct reply header = {0};
	if (channel_receive(warden->channel, &header, sizeof header, captures, err) !=
	            sizeof header ||
	    (header.rc == 0 && captures->count == 0))
		return fail(err, EPIPE, "a lab ended unexpectedly");
	if (header.rc != 0)
		return fail(err, header.rc, "%.*s", (int)sizeof header.err.text, header.err.text);

	AUTO_CLOSE int file = captures->fd[--captures->count];
	AUTO_BUF struct buf text = BUF_INIT(MAX_REPLY);
	TRY(file_read_fd(file, "a lab's report", &text, err));
	return jdoc_parse(reply, "a lab's report", 0, buf_str(&text), text.len, err);
}

int warden_stop(struct warden *warden, struct error *err)
{
	if (warden->pid > 0) {
		kill(warden->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(warden->pid, NULL, 0));
	}
	warden->pid = 0;
	close_fd(&warden->channel);
	return cap_remove(&warden->cap, err);
}
