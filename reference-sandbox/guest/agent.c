/*
 * The first process of a sandbox: agent PROCESSES OPEN_FILES FILES. It carries out the daemon's
 * operations (see wire.h), with code under another user. It holds no secret, and the daemon
 * believes nothing it says. Whatever it cannot do ends it, and with it the sandbox.
 */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <time.h>

#include "common/cleanup.h"
#include "reference-sandbox/guest/census.h"
#include "reference-sandbox/guest/code.h"
#include "reference-sandbox/guest/daemon.h"
#include "reference-sandbox/guest/folders.h"
#include "reference-sandbox/guest/lineage.h"
#include "reference-sandbox/guest/running.h"
#include "reference-sandbox/guest/tools.h"
#include "reference-sandbox/guest/workspace.h"

#define CENSUS_PAUSE_MS 25
#define CONTEXT_CENSUS_PAUSE_MS 250 /* if the only code is contexts that wait for a statement */

static const struct act *const acts[WIRE_ACTS] = {
	[WIRE_EXEC] = &running_exec,
	[WIRE_PROCESS] = &running_process,
	[WIRE_CONTEXT] = &running_context,
	[WIRE_STATEMENT] = &running_statement,
	[WIRE_STAGE] = &tools_stage,
	[WIRE_FETCH] = &tools_fetch,
	[WIRE_READ] = &tools_read,
	[WIRE_WRITE] = &tools_write,
	[WIRE_LIST] = &tools_list,
	[WIRE_STAT] = &tools_stat,
	[WIRE_PACK] = &folders_pack,
	[WIRE_UNPACK] = &folders_unpack,
	[WIRE_MAKE_FOLDER] = &tools_make_folder,
	[WIRE_MOVE] = &tools_move,
	[WIRE_REMOVE] = &tools_remove,
};

static struct frame frame;
static volatile sig_atomic_t starved; /* the keeper has asked for all code to be killed */
static bool reaped;                   /* a process may have ended since the jobs last looked */

static int64_t now_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static uint32_t leading_number(void)
{
	uint32_t number;
	require(frame.header.len >= sizeof number, "take so short a frame");
	memcpy(&number, frame.payload, sizeof number);
	return number;
}

static void stage_file(struct job *job)
{
	close_fd(&job->file);
	if (job->done.error)
		return;
	job_charge(job, 1);
	job->done.stage_index = job->files_seen++;
	job->file = workspace_create(frame.payload + sizeof(uint32_t), leading_number());
	if (job->file < 0)
		job->done.error = -job->file;
}

static void begin(struct job *job)
{
	require(frame.header.len > sizeof job->run, "take so short a frame");
	memcpy(&job->run, frame.payload, sizeof job->run);
	require(job->run.act < WIRE_ACTS, "do that");
	char *path = frame.payload + sizeof job->run;
	char *args = path + strlen(path) + 1;
	job->args_len = frame.payload + frame.header.len - args;
	job->act = acts[job->run.act];
	job->stage = JOB_RUNNING;
	close_fd(&job->file);
	if (!wire_runs_code(job->run.act))
		job_charge(job, 1);
	int error = job->done.error ? (int)job->done.error : job->act->begin(job, path, args);
	if (error)
		job_fail(job, error);
}

static void stop(struct job *job)
{
	if (job->stage == JOB_OPEN)
		return;
	if (job->act->stop)
		job->act->stop(job);
	else
		job_fail(job, job->run.act == WIRE_FETCH ? 0 : ECANCELED);
}

static void obey(void)
{
	daemon_receive(&frame);
	uint32_t type = frame.header.type;
	size_t len = frame.header.len;
	struct job *job = job_find(frame.header.operation);
	if (type == WIRE_NEXT)
		running_prepare_next();
	else if (type == WIRE_OPEN)
		job_open(frame.header.operation);
	else if (!job)
		return;
	else if (type == WIRE_FILE)
		stage_file(job);
	else if (type == WIRE_FILE_DATA && !job->done.error)
		job->done.error = tools_write_all(job->file, frame.payload, len);
	else if (type == WIRE_CODE || type == WIRE_VARIABLES)
		bytes_add(type == WIRE_CODE ? &job->text : &job->variables, frame.payload, len);
	else if (type == WIRE_RUN)
		begin(job);
	else if (type == WIRE_INPUT)
		job_input(job, frame.payload, len);
	else if (type == WIRE_CREDIT)
		job->credit += leading_number();
	else if (type == WIRE_SIGNAL)
		running_signal(job, (int)leading_number());
	else if (type == WIRE_STOP)
		stop(job);
}

/* Nothing tells whose the files are, so all code is stopped for them. */
static void stop_for_files(enum wire_excess excess)
{
	bool unused;
	running_kill_all(excess);
	EACH_JOB (job)
		if (job->stage == JOB_RUNNING && job->run.act == WIRE_UNPACK) {
			job->done.excess = excess;
			job_fail(job, 0);
		}
	census_take_stock(&unused);
}

static void finish(struct job *job)
{
	bool is_new = false;
	enum wire_excess excess = job->act->changes_files || job->files_seen
	                                  ? census_take_stock(&is_new)
	                                  : WIRE_NO_EXCESS;
	if (is_new)
		stop_for_files(excess);
	job->done.excess = job->done.excess ? job->done.excess : excess;
	daemon_send_small(WIRE_DONE, job->id, &job->done, sizeof job->done);
	daemon_flush();
	if (job->act->finish)
		job->act->finish(job);
	job->done.excess = WIRE_NO_EXCESS; /* from now on it is about what lingers */
	reaped |= job->done.left;
	if (job->done.left)
		job->stage = JOB_LINGERS;
	else
		job_free(job);
}

/* Counts files if that is due. Returns the milliseconds until it is, or -1. */
static int count_files(int64_t now)
{
	static int64_t rested_at; /* 0 while nothing could add any */
	int pause = -1;
	EACH_JOB (job) {
		if (job->stage == JOB_OPEN ||
		    !(wire_runs_code(job->run.act) || job->run.act == WIRE_UNPACK))
			continue;
		if (job->run.act != WIRE_CONTEXT)
			pause = CENSUS_PAUSE_MS;
		else if (pause < 0)
			pause = CONTEXT_CENSUS_PAUSE_MS;
	}
	rested_at = pause < 0 ? 0 : rested_at ? rested_at : now;
	if (pause < 0 || now < rested_at + pause)
		return pause < 0 ? -1 : (int)(rested_at + pause - now);
	now = now_ms();
	enum wire_excess excess = census_look();
	if (excess)
		stop_for_files(excess);
	/* Counting takes at most a fifth of the time. */
	rested_at = now_ms() + 4 * (now_ms() - now);
	return 0;
}

/* Does all that needs no waiting. Returns the milliseconds until there is more, or -1. */
static int advance(void)
{
	bool had_reaped = reaped;
	reaped = false;
	int64_t now = now_ms();
	int wait_ms = running_advance(had_reaped, now);
	EACH_JOB (job)
		if (job_flush(job)) {
			finish(job);
			wait_ms = 0;
		}
	int census_ms = count_files(now);
	return wait_ms < 0 || (census_ms >= 0 && census_ms < wait_ms) ? census_ms : wait_ms;
}

/*
 * Code takes memory fast, and must not go on while the agent walks a large workspace. The keeper's
 * socket is never polled, since under gVisor that would raise this signal each time.
 */
static void on_keeper(int signal)
{
	int saved = errno;
	char words[64];
	(void)signal;
	if (recv(KEEPER, words, sizeof words, MSG_DONTWAIT) >= 0) {
		kill(-1, SIGKILL);
		starved = true;
	}
	errno = saved;
}

static void heed_keeper(void)
{
	struct sigaction action = {.sa_handler = on_keeper, .sa_flags = SA_RESTART};
	require(sigaction(SIGIO, &action, NULL) == 0 && fcntl(KEEPER, F_SETOWN, getpid()) == 0 &&
	                fcntl(KEEPER, F_SETFL, O_ASYNC) == 0,
	        "hear the keeper");
}

static void attend(int children)
{
	enum {
		OWN = 2
	};
	static struct pollfd ready[OWN + JOB_WATCHED * WIRE_MAX_OPERATIONS];
	int wait_ms = advance();
	struct pollfd *next = ready;
	*next++ = (struct pollfd){.fd = children, .events = POLLIN};
	*next++ = (struct pollfd){.fd = DAEMON, .events = POLLIN};
	EACH_JOB (job) {
		job_watch(job, next);
		next += JOB_WATCHED;
	}
	daemon_flush();
	require(poll(ready, next - ready, wait_ms) >= 0 || errno == EINTR, "wait");

	next = ready + OWN;
	EACH_JOB (job) {
		job_serve(job, next);
		next += JOB_WATCHED;
	}
	struct signalfd_siginfo signal;
	if (starved) {
		starved = false;
		running_kill_all(WIRE_NO_EXCESS);
	}
	if (ready[0].revents && read(children, &signal, sizeof signal) > 0) {
		lineage_reap();
		reaped = true;
	}
	if (ready[1].revents)
		do
			obey();
		while (daemon_has_more());
}

int main(int argc, char **argv)
{
	errno = EINVAL;
	require(argc == 4 && getpid() == 1, "run outside a sandbox");
	require(code_prepare(strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10)) == 0,
	        "confine code");
	umask(022);

	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	int children = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	require(children >= 0, "watch its children");
	sigaddset(&signals, SIGPIPE);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	heed_keeper();

	/* The daemon takes READY only once it has seen a traced call, and how a failed exec looks.
	 */
	execv(GUEST_FILES "/absent", argv);
	census_prepare(strtol(argv[3], NULL, 10));
	daemon_send_small(WIRE_READY, 0, "", 0);
	for (;;)
		attend(children);
}
