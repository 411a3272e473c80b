/* The supervisor's loop. */
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "common/channel.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "reference-sandbox/supervisor/internal.h"

#define EXIT_TIMEOUT_MS 15000

static void on_serving(struct supervisor *supervisor, const struct request *request,
                       const struct channel_fds *fds)
{
	const struct runtime *runtime = &supervisor->host.runtime;
	(void)request, (void)fds;
	if (runtime->host_has_apparmor && !runtime->apparmor)
		fputs("refbox: the AppArmor profile " RUNTIME_APPARMOR_PROFILE
		      " is not loaded, so runsc runs without it\n",
		      stderr);
	fprintf(stderr, "refbox: listening on %s://%s\n",
	        supervisor->policy->tls_key ? "https" : "http", supervisor->address);
}

/*
 * The API keeps to the policy, but this does not rely on that. A refusal is not fatal, since the
 * request may have crossed with a reload. The margin is for sandboxes that are on their way out.
 */
static void on_launch(struct supervisor *supervisor, const struct request *request,
                      const struct channel_fds *fds)
{
	const struct policy *policy = supervisor->policy;
	struct report refusal = {.type = REPORT_ENDED};
	struct error ignored;
	struct watch_slot *slot = watch_find_slot(&supervisor->watch);
	int fd = fds->fd[0];
	if (clock_ms() < supervisor->former_until &&
	    shape_in_policy(&request->shape, supervisor->former))
		policy = supervisor->former;
	if (!shape_in_policy(&request->shape, policy))
		error_format(&refusal.failure, "the policy does not have such a sandbox");
	else if (!slot ||
	         supervisor->keepers >= 2 * (policy->max_sandboxes + policy->pool_size) + 16)
		error_format(&refusal.failure, "there are too many sandboxes");
	else if (runtime_refresh(&supervisor->host.runtime, &refusal.failure) == 0 &&
	         keeper_start(&supervisor->host, &request->shape, fd, slot, &refusal.failure) == 0)
		supervisor->keepers++;
	if (refusal.failure.text[0] && fcntl(fd, F_SETFL, O_NONBLOCK) == 0)
		channel_send(fd, &refusal, sizeof refusal, NULL, &ignored);
}

/* The channel does not block: an inspector that has stalled fails inspections, and no more. */
static void on_inspect(struct supervisor *supervisor, const struct request *request,
                       const struct channel_fds *fds)
{
	struct error ignored;
	(void)request;
	channel_send(supervisor->inspector.channel, "", 1, fds, &ignored);
}

static void on_pulse(struct supervisor *supervisor, const struct request *request,
                     const struct channel_fds *fds)
{
	(void)fds;
	supervisor->watch.egress_silence = request->egress_silence;
}

static void on_dial(struct supervisor *supervisor, const struct request *request,
                    const struct channel_fds *fds)
{
	if (supervisor->options->replica)
		replica_dial(&supervisor->replica, request->peer, fds->fd[0]);
}

static const struct {
	size_t fd_count;
	void (*handle)(struct supervisor *supervisor, const struct request *request,
	               const struct channel_fds *fds);
} requests[REQUEST_TYPES] = {
	[REQUEST_SERVING] = {0, on_serving},
	[REQUEST_LAUNCH] = {1, on_launch},
	[REQUEST_INSPECT] = {INSPECT_FDS, on_inspect},
	[REQUEST_PULSE] = {0, on_pulse},
	[REQUEST_DIAL] = {1, on_dial},
};

static int answer(struct supervisor *supervisor, struct error *err)
{
	struct request request;
	AUTO_FDS struct channel_fds fds = {0};
	ssize_t len = channel_receive(supervisor->api.channel, &request, sizeof request, &fds, err);
	if (len == -EPIPE) {
		close_fd(&supervisor->api.channel); /* its exit status will say why */
		return 0;
	}
	TRY(len);
	if (len != sizeof request || request.type >= REQUEST_TYPES ||
	    fds.count != requests[request.type].fd_count)
		return fail(err, EPROTO, "the API process sent a bad request");
	supervisor->watch.api_has_begun = true;
	supervisor->api.silence = 0;
	requests[request.type].handle(supervisor, &request, &fds);
	return 0;
}

static struct worker *find_worker(struct supervisor *supervisor, pid_t pid)
{
	struct worker *workers[] = {&supervisor->api, &supervisor->egress, &supervisor->inspector};
	for (size_t i = 0; i < ARRAY_LEN(workers); i++)
		if (workers[i]->pid == pid)
			return workers[i];
	return NULL;
}

/* Returns whether any child is left. */
static bool reap(struct supervisor *supervisor)
{
	int status;
	pid_t pid;
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		struct worker *worker = find_worker(supervisor, pid);
		if (worker) {
			worker->pid = 0;
			worker->status = status;
			continue;
		}
		supervisor->keepers--;
		watch_forget(&supervisor->watch, pid);
		if (status != 0)
			cgroup_sweep(KEEPER_CGROUP_PREFIX);
	}
	return pid == 0;
}

static int next_signal(const struct supervisor *supervisor)
{
	struct signalfd_siginfo signal;
	return read(supervisor->signals, &signal, sizeof signal) > 0 ? (int)signal.ssi_signo : 0;
}

static void on_signal(struct supervisor *supervisor, int number)
{
	struct error err;
	if (number == SIGCHLD) {
		reap(supervisor);
	} else if (number == SIGTERM || number == SIGINT) {
		supervisor->draining = true;
		channel_send(supervisor->api.channel, &(char){NOTICE_DRAIN}, 1, NULL, &err);
	} else if (number == SIGHUP && supervisor_reload(supervisor, &err) < 0) {
		error_prepend(&err, "not reloaded, policy version %" PRIu64 " stays",
		              supervisor->policy->version);
		error_print("refbox", &err);
	}
}

static int serve(struct supervisor *supervisor, struct error *err)
{
	while (supervisor->api.pid && supervisor->egress.pid && supervisor->inspector.pid) {
		struct pollfd ready[] = {
			{.fd = supervisor->signals, .events = POLLIN},
			{.fd = supervisor->api.channel, .events = POLLIN},
			{.fd = supervisor->inspector.channel, .events = POLLIN},
		};
		int wait_ms = watch_advance(&supervisor->watch);
		if (TEMP_FAILURE_RETRY(poll(ready, ARRAY_LEN(ready), wait_ms)) < 0)
			return fail_errno(err, "wait for requests");
		if (ready[1].revents)
			TRY(answer(supervisor, err));
		if (ready[2].revents)
			watch_hear_inspector(&supervisor->watch);
		if (ready[0].revents)
			on_signal(supervisor, next_signal(supervisor));
		if (supervisor->options->replica && supervisor->api.channel >= 0 &&
		    replica_look(&supervisor->replica, supervisor->api.channel))
			on_signal(supervisor, SIGHUP);
	}
	return supervisor->draining ? 0 : fail(err, ECHILD, "a worker process exited");
}

/* Workers exit when their channels close, and keepers when the API has gone. */
static void await_children(struct supervisor *supervisor)
{
	int64_t deadline = clock_ms() + EXIT_TIMEOUT_MS;
	if (supervisor->watch.slots)
		watch_wake_all(&supervisor->watch);
	close_fd(&supervisor->api.channel);
	close_fd(&supervisor->egress.channel);
	close_fd(&supervisor->inspector.channel);
	while (supervisor->signals >= 0 && reap(supervisor) &&
	       clock_wait(supervisor->signals, POLLIN, deadline) == 0)
		next_signal(supervisor);
}

/* Returns whether a worker failed. One that exits with STATUS_UNABLE has said why. */
static bool report_worker(const struct worker *worker)
{
	if (WIFSIGNALED(worker->status))
		fprintf(stderr, "refbox: the %s was killed by signal %d\n", worker->name,
		        WTERMSIG(worker->status));
	else if (worker->status && WEXITSTATUS(worker->status) != STATUS_UNABLE)
		fprintf(stderr, "refbox: the %s exited with status %d\n", worker->name,
		        WEXITSTATUS(worker->status));
	return worker->status != 0;
}

int supervisor_run(const struct supervisor_options *options)
{
	struct error err;
	struct supervisor supervisor = {.options = options,
	                                .host.authority = BUF_INIT(65536),
	                                .api = {.name = WORKER_API, .channel = -1},
	                                .egress = {.name = WORKER_EGRESS, .channel = -1},
	                                .inspector = {.name = WORKER_INSPECTOR, .channel = -1},
	                                .state = -1,
	                                .signals = -1};
	enum status status = supervisor_start(&supervisor, &err);
	int rc = status == STATUS_OK ? serve(&supervisor, &err) : 0;
	await_children(&supervisor);

	/* A worker that failed knows the cause better, unless it was the supervisor that gave up.
	 */
	bool explained = report_worker(&supervisor.api);
	explained |= report_worker(&supervisor.egress);
	explained |= report_worker(&supervisor.inspector);
	if (rc < 0 || explained)
		status = STATUS_UNABLE;
	if (status != STATUS_OK && (!explained || (rc < 0 && rc != -ECHILD)))
		status_report(status, &err);
	policy_unref(supervisor.policy);
	policy_unref(supervisor.former);
	buf_free(&supervisor.host.authority);
	cgroup_close(&supervisor.host.cgroups);
	close_fd(&supervisor.signals);
	close_fd(&supervisor.state);
	return status;
}
