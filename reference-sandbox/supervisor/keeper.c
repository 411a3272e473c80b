#include "reference-sandbox/supervisor/keeper.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "common/channel.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/spawn.h"
#include "reference-sandbox/supervisor/brake.h"
#include "reference-sandbox/supervisor/bundle.h"
#include "reference-sandbox/supervisor/doze.h"
#include "reference-sandbox/supervisor/meter.h"
#include "reference-sandbox/supervisor/network.h"

#define BOOT_MEM_MB 256 /* until a task claims the sandbox */
#define MAX_SECONDS_OVER 30
#define PULSE_MS 1000
#define MAX_ORDERED (1 << 24)
#define REMOVAL_TIMEOUT_MS 10000

struct keeper {
	const struct keeper_host *host;
	const struct shape *shape;
	int channel;
	struct watch_slot *slot;
	struct cgroup group;
	struct network network;
	pid_t runsc;
	int children;     /* readable when one has ended */
	int memory_alarm; /* or -1 */
	int output;       /* of runsc and the agent, which explains a failure */
	struct buf said;
	bool out_of_memory;
	struct brake brake;
	struct doze doze;
};

static int enter_own_mounts(struct error *err)
{
	if (unshare(CLONE_NEWNS | CLONE_NEWIPC) < 0 ||
	    mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
		return fail_errno(err, "make a mount namespace");
	if (mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0)
		return fail_errno(err, "mount /proc");
	return 0;
}

/*
 * The guest's own limit on processes is the one that code meets: reaching this one kills gVisor.
 * Each guest process costs the host several threads, and Go adds some for each processor.
 */
static int create_cgroup(struct keeper *keeper, struct error *err)
{
	int64_t threads = 256 + 4 * sysconf(_SC_NPROCESSORS_ONLN) + 32 * keeper->shape->processes;
	TRY(cgroup_create_unique(&keeper->host->cgroups, KEEPER_CGROUP_PREFIX, &keeper->group,
	                         err));
	TRY(cgroup_limit_memory(&keeper->group, (int64_t)BOOT_MEM_MB << 20, err));
	TRY(cgroup_limit_pids(&keeper->group, threads < 1 << 22 ? threads : 1 << 22, err));
	if (faccessat(cgroup_dir(&keeper->group, "cpu"),
	              keeper->group.version == 2 ? "cpu.max" : "cpu.cfs_quota_us", F_OK, 0) < 0)
		return fail(err, ENOTSUP, "the cpu cgroup controller is not available");
	return meter_watch_memory(&keeper->group, &keeper->memory_alarm, err);
}

static int listen_for_trace(struct error *err)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = BUNDLE_TRACE_SOCKET};
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
	    listen(fd, 1) < 0)
		return fail_errno(err, "listen for trace points");
	return take_fd(&fd);
}

static int prepare_runsc(void *context, struct error *err)
{
	const struct keeper *keeper = context;
	TRY(cgroup_add(&keeper->group, 0, err));
	TRY(network_enter(&keeper->network, err));

	/*
	 * Older builds take a file below /proc/sys/net, which recent kernels show everywhere, for a
	 * sign that they are in the machine's network namespace, and then refuse to run.
	 */
	if (mount("empty", "/proc/sys/net", "tmpfs", MS_RDONLY, NULL) < 0)
		return fail_errno(err, "hide /proc/sys/net");
	return keeper->host->runtime.apparmor ? runtime_confine_next(err) : 0;
}

static int start_runsc(struct keeper *keeper, int agent, struct error *err)
{
	const char *argv[16] = {BUNDLE_RUNSC, NETWORK_RUNSC_FLAGS};
	size_t count = 0;
	while (argv[count])
		count++;
	argv[count++] = "--root=" BUNDLE "/state";
	argv[count++] = "--pod-init-config=" BUNDLE_TRACE_CONFIG;
	argv[count++] = "--ignore-cgroups";
	argv[count++] = "--oci-seccomp"; /* or the profile is silently ignored */
	if (keeper->host->runtime.has_directfs)
		argv[count++] = "--directfs=false"; /* or gVisor's kernel keeps root's powers */
	argv[count++] = "run";
	argv[count++] = "--detach"; /* or runsc would stay, only to wait, and hold 20 MB */
	argv[count++] = "--pid-file=" BUNDLE_PID_FILE;
	argv[count++] = "--bundle=" BUNDLE;
	argv[count++] = keeper->group.name;

	/*
	 * Not /dev/null, because runsc changes the owner of what it is given, and not a pipe, which
	 * code could try to reopen through the agent's /proc/1/fd.
	 */
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(err, "start runsc");
	keeper->output = ends[0];
	AUTO_CLOSE int output = ends[1];
	struct spawn spawn = {.argv = argv,
	                      .cwd = BUNDLE,
	                      .fds = (int[]){agent, output, output},
	                      .fd_count = 3,
	                      .prepare = prepare_runsc,
	                      .context = keeper};
	return spawn_start(&spawn, &keeper->runsc, err);
}

static int watch_children(struct keeper *keeper, struct error *err)
{
	sigset_t ended;
	sigemptyset(&ended);
	sigaddset(&ended, SIGCHLD);
	sigprocmask(SIG_BLOCK, &ended, NULL);
	keeper->children = signalfd(-1, &ended, SFD_CLOEXEC | SFD_NONBLOCK);
	return keeper->children < 0 ? fail_errno(err, "watch runsc") : 0;
}

/* runsc exits once the sandbox runs, which leaves gVisor's kernel and its gofer to the keeper. */
static bool lost_a_child(struct keeper *keeper)
{
	struct signalfd_siginfo signal;
	int status;
	while (read(keeper->children, &signal, sizeof signal) > 0)
		continue;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) != 0;) {
		if (pid != keeper->runsc || status != 0)
			return true;
		doze_find_kernel(&keeper->doze, BUNDLE_PID_FILE);
	}
	return false;
}

static void describe(const struct runtime *runtime, const struct image *image,
                     struct provenance *out)
{
	snprintf(out->image_digest, sizeof out->image_digest, "%s", image->digest);
	snprintf(out->image_origin, sizeof out->image_origin, "%s", image->origin);
	snprintf(out->runtime, sizeof out->runtime, "%s", runtime->version);
	snprintf(out->runtime_digest, sizeof out->runtime_digest, "%s", runtime->digest);
	snprintf(out->apparmor, sizeof out->apparmor, "%s",
	         runtime->apparmor ? RUNTIME_APPARMOR_PROFILE : "none");
	bundle_seccomp_digest(out->seccomp_digest);
}

static int boot(struct keeper *keeper, struct error *err)
{
	const struct keeper_host *host = keeper->host;
	struct image image;
	struct bundle bundle = {keeper->shape, &image, host->runtime.path,
	                        buf_str(&host->authority)};
	TRY(image_find(host->state, keeper->shape->image, &image, err));
	TRY(enter_own_mounts(err));
	TRY(create_cgroup(keeper, err));
	TRY(network_create(&keeper->network, err));
	TRY(bundle_create(&bundle, err));

	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(err, "create the agent's channel");
	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	AUTO_CLOSE int trace = listen_for_trace(err);
	TRY(trace);
	TRY(watch_children(keeper, err));
	TRY(start_runsc(keeper, theirs, err));

	struct report report = {.type = REPORT_STARTED};
	struct channel_fds fds = {STARTED_NETWORK,
	                          {[STARTED_AGENT] = ours, [STARTED_TRACE] = trace}};
	for (size_t i = 0; i < keeper->network.sockets.count && fds.count < CHANNEL_MAX_FDS; i++)
		fds.fd[fds.count++] = keeper->network.sockets.fd[i];
	describe(&host->runtime, &image, &report.provenance);
	return channel_send(keeper->channel, &report, sizeof report, &fds, err);
}

static int obey(struct keeper *keeper, struct error *err)
{
	struct order order;
	struct report report = {.type = REPORT_USAGE};
	ssize_t len = channel_receive(keeper->channel, &order, sizeof order, NULL, err);
	TRY(len);
	if (len == sizeof order && (order.type == ORDER_DOZE || order.type == ORDER_WAKE)) {
		(order.type == ORDER_DOZE ? doze_begin : doze_end)(&keeper->doze);
		(order.type == ORDER_DOZE ? brake_end : brake_begin)(&keeper->brake);
		return 0;
	}
	if (len == sizeof order && order.type == ORDER_MEASURE) {
		brake_end(&keeper->brake);
		meter_read(&keeper->group, &report.usage);
	} else if (len == sizeof order && order.type == ORDER_LIMIT && order.mem_mb > 0 &&
	           order.mem_mb <= MAX_ORDERED && order.cpu_mc > 0 && order.cpu_mc <= MAX_ORDERED) {
		TRY(brake_set(&keeper->brake, &keeper->group, &order, keeper->shape->workspace_mb,
		              err));
		TRY(cgroup_limit_cpu(&keeper->group, order.cpu_mc, err));
		report.type = REPORT_LIMITED;
	} else {
		return fail(err, EPROTO, "the API process sent a bad order");
	}
	return channel_send(keeper->channel, &report, sizeof report, NULL, err);
}

/*
 * The agent is told directly, as the API process may be busy. Its turn in gVisor can be many
 * milliseconds away, in each of which code that was not held back would take another mebibyte.
 */
static int stop_code(struct keeper *keeper, struct error *err)
{
	struct report report = {.type = REPORT_STARVED};
	send(keeper->output, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
	TRY(channel_send(keeper->channel, &report, sizeof report, NULL, err));
	doze_stutter(&keeper->doze);
	return 0;
}

static bool is_hoarding(struct keeper *keeper)
{
	int seconds = brake_seconds_over(&keeper->brake);
	if (seconds && keeper->doze.stopped)
		doze_begin(&keeper->doze); /* gVisor may yet have memory to free */
	return seconds > MAX_SECONDS_OVER;
}

/* Of two of poll()'s time-outs. */
static int sooner(int a, int b)
{
	return a < 0 || (b >= 0 && b < a) ? b : a;
}

/* Returns why the sandbox must end: -EPIPE if the API wishes it. */
static int attend(struct keeper *keeper, struct error *err)
{
	for (;;) {
		struct pollfd ready[] = {
			{.fd = keeper->output, .events = POLLIN},
			{.fd = keeper->memory_alarm, .events = POLLIN},
			{.fd = keeper->children, .events = POLLIN},
			{.fd = keeper->channel, .events = POLLIN},
		};
		keeper->slot->silence = 0;
		int wait_ms = sooner(doze_advance(&keeper->doze, &keeper->group),
		                     brake_wait_ms(&keeper->brake));
		if (TEMP_FAILURE_RETRY(poll(ready, ARRAY_LEN(ready), sooner(wait_ms, PULSE_MS))) <
		    0)
			return fail_errno(err, "wait for the sandbox");
		if (ready[0].revents &&
		    (buf_read(&keeper->said, keeper->output) <= 0 || keeper->said.overflowed))
			close_fd(&keeper->output); /* reading a flood would cost uncapped time */
		keeper->out_of_memory = ready[1].revents || is_hoarding(keeper);
		if (keeper->out_of_memory)
			return fail(err, ENOMEM, "the sandbox ran out of memory");
		if (brake_trips(&keeper->brake))
			TRY(stop_code(keeper, err));
		if (ready[2].revents && lost_a_child(keeper))
			return fail(err, ECHILD, "runsc exited");
		if (ready[3].revents)
			TRY(obey(keeper, err));
	}
}

static _Noreturn void keep(struct keeper *keeper)
{
	struct report report = {.type = REPORT_ENDED};
	struct error why = {{0}};
	struct error err;
	prctl(PR_SET_NAME, "refbox-keeper");
	int rc = boot(keeper, &why);
	network_close(&keeper->network);
	if (rc == 0)
		rc = attend(keeper, &why);

	/* gVisor's exit takes processor time, which the sandbox's own quota would ration. */
	kill(-1, SIGKILL); /* from its first process: everything else in this PID namespace */
	if (keeper->group.count)
		cgroup_limit_cpu(&keeper->group, 1000, &err);
	while (wait(NULL) > 0 || errno == EINTR)
		continue;
	if (keeper->output >= 0 && clock_wait(keeper->output, POLLIN, clock_ms() + 1) == 0)
		buf_read(&keeper->said, keeper->output);
	if (keeper->said.len)
		error_format(&report.failure, "%s: %s", rc == -EPIPE ? "runsc" : why.text,
		             buf_str(&keeper->said));
	else if (rc != -EPIPE)
		report.failure = why;

	meter_read(&keeper->group, &report.usage);
	if (keeper->out_of_memory && !report.usage.oom_kills)
		report.usage.oom_kills = 1; /* the alarm comes before the kernel's own kill */
	rc = cgroup_remove(&keeper->group, clock_ms() + REMOVAL_TIMEOUT_MS, &err);
	channel_send(keeper->channel, &report, sizeof report, NULL, &err);
	_exit(rc < 0);
}

/* In a child of the supervisor, which needs to stay in its own PID namespace. Returns an errno. */
static int detach_keeper(struct keeper *keeper)
{
	struct error ignored;
	const struct cgroup *cgroups = &keeper->host->cgroups;
	int kept[CGROUP_MAX_DIRS + 1] = {keeper->channel};
	for (size_t i = 0; i < cgroups->count; i++)
		kept[i + 1] = cgroups->dirs[i].fd;
	if (spawn_close_others(kept, cgroups->count + 1, &ignored) < 0 || unshare(CLONE_NEWPID) < 0)
		return errno;
	pid_t child = fork();
	if (child == 0 && getpid() == 1)
		keep(keeper);
	keeper->slot->pid = child < 0 ? 0 : child;
	return child < 0 ? errno : 0;
}

int keeper_start(const struct keeper_host *host, const struct shape *shape, int channel,
                 struct watch_slot *slot, struct error *err)
{
	struct keeper keeper = {.host = host,
	                        .shape = shape,
	                        .channel = channel,
	                        .slot = slot,
	                        .network = NETWORK_INIT,
	                        .children = -1,
	                        .memory_alarm = -1,
	                        .output = -1,
	                        .said = BUF_INIT(16384)};
	int status;
	pid_t child = fork();
	if (child == 0)
		_exit(detach_keeper(&keeper));
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		return fail_errno(err, "start a keeper");
	errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
	return errno ? fail_errno(err, "start a keeper") : 0;
}
