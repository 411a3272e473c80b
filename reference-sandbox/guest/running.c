#include "reference-sandbox/guest/running.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "reference-sandbox/guest/code.h"
#include "reference-sandbox/guest/daemon.h"
#include "reference-sandbox/guest/lineage.h"

/* A statement that is to stop is interrupted so often, and then its context is killed. */
#define INTERRUPTIONS 4
#define INTERRUPTION_PAUSE_MS 750

/* An interpreter that has started ahead of the next exec. */
static struct {
	bool unwanted; /* the last exec was not Python */
	int source;
	struct code code;
} warm = {.source = -1, .code = CODE_INIT};

struct turn {
	bool taken; /* the statement holds its context's pipes */
	int interruptions;
	int64_t interrupt_at; /* 0 unless it is to stop */
};

static int new_source(void)
{
	int source = memfd_create("code", MFD_CLOEXEC);
	require(source >= 0 && fchmod(source, 0444) == 0, "hold source text");
	return source;
}

static void fill_source(int source, struct bytes *text)
{
	for (ssize_t n; text->taken < text->len; text->taken += n) {
		n = write(source, text->data + text->taken, text->len - text->taken);
		require(n > 0, "hold source text");
	}
	bytes_free(text);
}

static void forget_warm(void)
{
	code_close(&warm.code);
	close_fd(&warm.source);
}

static bool is_warm(void)
{
	struct pollfd output = {.fd = warm.code.output[0]};
	return warm.code.pid && poll(&output, 1, 0) == 0; /* code may have killed it */
}

void running_prepare_next(void)
{
	if (warm.unwanted || is_warm())
		return;
	EACH_JOB (job)
		if (job->run.act == WIRE_EXEC && job->stage != JOB_OPEN)
			return;
	forget_warm();
	warm.source = new_source();
	job_charge(NULL, 1);
	if (code_start(&warm.code, &(struct launch){.source = warm.source}) < 0)
		forget_warm();
}

static void adopt(struct job *job, struct code *code)
{
	job->pid = code->pid;
	for (int stream = 0; stream < WIRE_STREAMS; stream++)
		job->sources[stream] = take_fd(&code->output[stream]);
	job->sink = take_fd(&code->input);
	code_close(code); /* which lets a waiting interpreter begin */
	daemon_send_number(WIRE_STARTED, job->id, job->pid);
}

static int begin_process(struct job *job, char *folder, char *args)
{
	struct code code = CODE_INIT;
	bool is_context = job->run.act == WIRE_CONTEXT;
	AUTO_CLOSE int source = is_context || job->run.language >= WIRE_BINARY ? -1 : new_source();
	struct launch launch = {.language = job->run.language,
	                        .is_context = is_context,
	                        .has_input = job->run.has_input,
	                        .source = source,
	                        .group = lineage_group(job),
	                        .folder = folder,
	                        .args = {args, job->args_len},
	                        .variables = {job->variables.data, job->variables.len}};
	if (source >= 0)
		fill_source(source, &job->text);
	job_charge(job, 1);
	int error = -code_start(&code, &launch);
	if (error) {
		code_close(&code);
		if (launch.group)
			lineage_kill(launch.group);
		return error;
	}
	adopt(job, &code);
	job->owed[WIRE_RESULTS - WIRE_STDOUT] = 0;
	return 0;
}

static int begin_exec(struct job *job, char *folder, char *args)
{
	bool is_plain_python = job->run.language == WIRE_PYTHON && !job->variables.len;
	warm.unwanted = !is_plain_python;
	if (!is_plain_python || !is_warm()) {
		if (warm.code.pid)
			lineage_kill(0);
		forget_warm();
		return begin_process(job, folder, args);
	}
	fill_source(warm.source, &job->text);
	job_charge(job, warm.code.pid);
	adopt(job, &warm.code);
	forget_warm();
	return 0;
}

static void stop_process(struct job *job)
{
	lineage_kill(lineage_group(job));
}

static int begin_statement(struct job *job, char *path, char *args)
{
	(void)path, (void)args;
	job->work = calloc(1, sizeof(struct turn));
	return job->work ? 0 : ENOMEM;
}

static void move_pipes(struct job *to, struct job *from)
{
	for (int stream = 0; stream < WIRE_STREAMS; stream++)
		to->sources[stream] = take_fd(&from->sources[stream]);
	to->sink = take_fd(&from->sink);
}

static bool has_turn(const struct job *job)
{
	return job->run.act == WIRE_STATEMENT && job->work && ((struct turn *)job->work)->taken;
}

static bool is_next(const struct job *job)
{
	EACH_JOB (other)
		if (other->run.act == WIRE_STATEMENT && other->run.context == job->run.context &&
		    (has_turn(other) || (other->stage == JOB_RUNNING && other->id < job->id)))
			return false;
	return true;
}

static void take_turn(struct job *job, struct job *context)
{
	((struct turn *)job->work)->taken = true;
	job_charge(job, context->pid);
	move_pipes(job, context);
	job->input = job->text;
	job->text = (struct bytes){0};
	job_feed(job);
	daemon_send_number(WIRE_STARTED, job->id, context->pid);
}

static void stop_statement(struct job *job)
{
	struct turn *turn = job->work;
	if (job->stage != JOB_RUNNING)
		return;
	if (!turn->taken) {
		job->done.exit_code = 128 + SIGINT;
		job_fail(job, 0);
	} else if (!turn->interrupt_at) {
		turn->interrupt_at = 1;
	}
}

static void finish_statement(struct job *job)
{
	struct job *context = job_find(job->run.context);
	if (!has_turn(job) || !context || !context->pid)
		return;
	move_pipes(context, job);
	job_charge(context, context->pid);
}

/* Returns when it is next due, or 0. */
static int64_t advance_statement(struct job *job, int64_t now)
{
	struct turn *turn = job->work;
	struct job *context = job_find(job->run.context);
	if (context && context->pid && turn->interrupt_at && now >= turn->interrupt_at) {
		turn->interrupt_at = now + INTERRUPTION_PAUSE_MS;
		if (turn->interruptions++ < INTERRUPTIONS)
			kill(-context->pid, SIGINT);
		else
			stop_process(context);
	}
	if (context && context->pid) {
		if (!turn->taken && is_next(job))
			take_turn(job, context);
		return turn->interrupt_at;
	}
	if (turn->taken) {
		job->done.lost_context = true;
		job->done.exit_code = context ? context->done.exit_code : 128 + SIGKILL;
		job_end_with_pipes(job);
	} else {
		job_fail(job, ESRCH);
	}
	return 0;
}

static void end_process(struct job *job)
{
	if (job->run.act == WIRE_PROCESS)
		job->done.left = lineage_signal(lineage_group(job), 0);
	else
		lineage_kill(lineage_group(job));
	close_fd(&job->sink);
	job_end_with_pipes(job);
}

static bool has_lost_process(const struct job *job)
{
	return job->stage == JOB_RUNNING && job->run.act < WIRE_STATEMENT && !job->pid;
}

int running_advance(bool reaped, int64_t now)
{
	int64_t due = 0;
	EACH_JOB (job) {
		int64_t own = job->stage == JOB_RUNNING && job->run.act == WIRE_STATEMENT
		                      ? advance_statement(job, now)
		                      : 0;
		due = own && (!due || own < due) ? own : due;
	}
	/* To end one reaps processes, which may be another's. So the caller must come again. */
	EACH_JOB (job)
		if (has_lost_process(job)) {
			end_process(job);
			due = now;
		}
	EACH_JOB (job)
		if (reaped && job->stage == JOB_LINGERS && !lineage_signal(lineage_group(job), 0)) {
			daemon_send_number(WIRE_CLEARED, job->id, job->done.excess);
			job_free(job);
		}
	return due ? (int)(due > now ? due - now : 0) : -1;
}

void running_signal(struct job *job, int signal)
{
	if (job->run.act == WIRE_PROCESS || job->run.act == WIRE_CONTEXT)
		lineage_signal(lineage_group(job), signal);
}

void running_kill_all(enum wire_excess excess)
{
	EACH_JOB (job)
		if (job->done.left || (job->stage == JOB_RUNNING && wire_runs_code(job->run.act)))
			job->done.excess = excess;
	lineage_kill_all();
	forget_warm();
}

const struct act running_exec = {.begin = begin_exec, .stop = stop_process, .changes_files = true};
const struct act running_process = {
	.begin = begin_process, .stop = stop_process, .changes_files = true};
const struct act running_context = {
	.begin = begin_process, .stop = stop_process, .changes_files = true};
const struct act running_statement = {
	.begin = begin_statement, .stop = stop_statement, .finish = finish_statement};
