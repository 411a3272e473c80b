#include "reference-sandbox/supervisor/worker.h"

#include <openssl/ssl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "common/channel.h"
#include "common/cleanup.h"
#include "common/spawn.h"
#include "reference-sandbox/egress/egress.h"
#include "reference-sandbox/status.h"
#include "reference-sandbox/supervisor/confine.h"
#include "reference-sandbox/supervisor/inspector.h"

/* Standard error is the supervisor's. */
enum {
	SUPERVISOR_FD = 3,
	PEER_FD,
	LISTENER_FD,
	WORKER_FDS,
};

int worker_start(struct worker *worker, const char *root, int peer, int listener, struct error *err)
{
	int ends[2];
	TRY(channel_pair(ends, err));
	worker->channel = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	int fds[WORKER_FDS] = {-1, -1, STDERR_FILENO, theirs, peer, listener};
	struct spawn spawn = {.argv = (const char *[]){"/proc/self/exe", worker->name, root,
	                                               worker->argument, NULL},
	                      .fds = fds,
	                      .fd_count = peer < 0       ? PEER_FD
	                                  : listener < 0 ? LISTENER_FD
	                                                 : WORKER_FDS};
	return spawn_start(&spawn, &worker->pid, err);
}

static int prepare(bool has_arguments, const char *title, struct error *err)
{
	struct stat channel;
	struct rlimit files;
	if (!has_arguments || fstat(SUPERVISOR_FD, &channel) < 0 || !S_ISSOCK(channel.st_mode))
		return fail(err, EINVAL, "only refbox serve starts this process");
	prctl(PR_SET_NAME, title);
	signal(SIGPIPE, SIG_IGN);
	umask(077);
	if (getrlimit(RLIMIT_NOFILE, &files) < 0 ||
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}) < 0)
		return fail_errno(err, "raise the limit on descriptors");
	return 0;
}

static int settle(enum confine_role role, const char *root, uid_t id, struct error *err)
{
	TRY(confine(role, root, id, err));
	return spawn_die_with_parent(SUPERVISOR_FD, err);
}

static _Noreturn void finish(int rc, const struct error *err)
{
	confine_exit(rc < 0 ? status_report(STATUS_UNABLE, err) : STATUS_OK);
}

int worker_main_api(int argc, char **argv, worker_api *serve)
{
	struct error err;
	if (prepare(argc == 2, "refbox-api", &err) < 0)
		return status_report(STATUS_USAGE, &err);
	OPENSSL_init_ssl(OPENSSL_INIT_LOAD_CONFIG, NULL); /* while its files are in reach */
	int rc = settle(CONFINE_API, argv[1], CONFINE_API_ID, &err);
	finish(rc < 0 ? rc : serve(SUPERVISOR_FD, PEER_FD, LISTENER_FD, &err), &err);
}

int worker_main_egress(int argc, char **argv)
{
	struct error err;
	struct egress *egress = NULL;
	if (prepare(argc == 3, "refbox-egress", &err) < 0)
		return status_report(STATUS_USAGE, &err);
	int rc = egress_open(SUPERVISOR_FD, PEER_FD, &egress, &err);
	if (rc >= 0)
		rc = egress_count_as_own(egress, argv[2], &err);
	if (rc >= 0)
		rc = settle(CONFINE_EGRESS, argv[1], CONFINE_EGRESS_ID, &err);
	finish(rc < 0 ? rc : egress_run(egress, &err), &err);
}

int worker_main_inspector(int argc, char **argv)
{
	struct error err;
	if (prepare(argc == 2, "refbox-inspect", &err) < 0)
		return status_report(STATUS_USAGE, &err);
	int rc = inspector_prepare(&err);
	if (rc >= 0)
		rc = settle(CONFINE_INSPECTOR, argv[1], CONFINE_INSPECTOR_ID, &err);
	finish(rc < 0 ? rc : inspector_run(SUPERVISOR_FD, &err), &err);
}
