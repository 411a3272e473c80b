#include "reference-sandbox/guest/job.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "common/cleanup.h"
#include "reference-sandbox/guest/daemon.h"

#define RESULTS (WIRE_RESULTS - WIRE_STDOUT)

struct job jobs[WIRE_MAX_OPERATIONS];

static struct frame out;

void bytes_add(struct bytes *bytes, const void *data, size_t len)
{
	if (bytes->taken > bytes->len / 2) {
		memmove(bytes->data, bytes->data + bytes->taken, bytes->len -= bytes->taken);
		bytes->taken = 0;
	}
	bytes->data = realloc(bytes->data, bytes->len + len + 1);
	require(bytes->data, "find memory");
	*(char *)mempcpy(bytes->data + bytes->len, data, len) = '\0';
	bytes->len += len;
}

void bytes_free(struct bytes *bytes)
{
	free(bytes->data);
	*bytes = (struct bytes){0};
}

struct job *job_open(uint32_t id)
{
	struct job *job = jobs;
	while (job < jobs + WIRE_MAX_OPERATIONS - 1 && job->stage != JOB_FREE)
		job++;
	require(job->stage == JOB_FREE, "take so many operations");
	*job = (struct job){.id = id,
	                    .stage = JOB_OPEN,
	                    .sources = {-1, -1, -1},
	                    .owed = {JOB_UNTIL_END, JOB_UNTIL_END, JOB_UNTIL_END},
	                    .credit = WIRE_WINDOW,
	                    .file = -1,
	                    .sink = -1};
	return job;
}

struct job *job_find(uint64_t id)
{
	EACH_JOB (job)
		if (job->id == id)
			return job;
	return NULL;
}

void job_free(struct job *job)
{
	for (int stream = 0; stream < WIRE_STREAMS; stream++)
		close_fd(&job->sources[stream]);
	close_fd(&job->sink);
	close_fd(&job->file);
	bytes_free(&job->text);
	bytes_free(&job->variables);
	bytes_free(&job->found);
	bytes_free(&job->input);
	free(job->work);
	job->stage = JOB_FREE;
}

void job_charge(const struct job *job, pid_t pid)
{
	static uint32_t own;
	char path[sizeof GUEST_CHARGE + 32];
	uint32_t id = job ? job->id : 0;
	if (pid == 1 && id == own)
		return;
	own = pid == 1 ? id : own;
	snprintf(path, sizeof path, GUEST_CHARGE "%u/%d", id, pid);
	int absent = open(path, O_RDONLY | O_CLOEXEC);
	close_fd(&absent);
}

void job_end_with_pipes(struct job *job)
{
	job->stage = JOB_ENDING;
	for (int stream = 0; stream < WIRE_STREAMS; stream++) {
		int held = 0;
		if (job->sources[stream] >= 0 && job->owed[stream])
			ioctl(job->sources[stream], FIONREAD, &held);
		job->owed[stream] = held;
	}
}

void job_fail(struct job *job, int error)
{
	job->stage = JOB_ENDING;
	job->done.error = job->done.error ? job->done.error : (uint32_t)error;
	memset(job->owed, 0, sizeof job->owed);
	bytes_free(&job->found);
}

static void close_sink_if_due(struct job *job)
{
	if (job->input_ended && job->input.taken == job->input.len)
		close_fd(&job->sink);
}

void job_input(struct job *job, const char *data, size_t len)
{
	if (job->stage != JOB_RUNNING)
		return;
	int error = job->act->take ? job->act->take(job, data, len) : 0;
	if (error)
		job_fail(job, error);
	if (job->sink >= 0)
		bytes_add(&job->input, data, len);
	else if (len)
		daemon_send_number(WIRE_TAKEN, job->id, len);
	job->input_ended |= len == 0;
	close_sink_if_due(job);
}

static bool may_read(const struct job *job, int stream)
{
	return job->stage == JOB_LINGERS ||
	       (job->stage != JOB_OPEN && job->credit && job->owed[stream] && !job->found.data);
}

void job_watch(const struct job *job, struct pollfd watched[JOB_WATCHED])
{
	for (int stream = 0; stream < WIRE_STREAMS; stream++)
		watched[stream] = (struct pollfd){
			.fd = may_read(job, stream) ? job->sources[stream] : -1, .events = POLLIN};
	watched[WIRE_STREAMS] = (struct pollfd){
		.fd = job->input.taken < job->input.len ? job->sink : -1, .events = POLLOUT};
}

static void send_output(struct job *job, int stream, size_t len)
{
	job->credit -= len;
	if (len)
		daemon_send(&out, WIRE_STDOUT + stream, job->id, len);
}

/* A statement's results end in a byte that is its exit code. */
static size_t cut_results(struct job *job, size_t len)
{
	size_t kept = 0;
	while (kept < len && (unsigned char)out.payload[kept] > 1)
		kept++;
	if (kept < len && job->stage == JOB_RUNNING) {
		job->done.exit_code = (unsigned char)out.payload[kept];
		job->owed[RESULTS] = 0;
		job_end_with_pipes(job);
	}
	return kept;
}

static void relay(struct job *job, int stream)
{
	bool lingers = job->stage == JOB_LINGERS;
	size_t room = lingers ? WIRE_MAX_PAYLOAD : MIN(job->credit, job->owed[stream]);
	ssize_t n = read(job->sources[stream], out.payload, MIN(room, WIRE_MAX_PAYLOAD));
	if (n < 0 && errno == EAGAIN && job->stage != JOB_ENDING)
		return;
	if (n <= 0 && job->stage == JOB_ENDING && job->act->refill) {
		job_fail(job, EIO); /* a file has shrunk */
	} else if (n <= 0) {
		if (n == 0 || errno != EAGAIN)
			close_fd(&job->sources[stream]);
		job->owed[stream] = 0;
		if (job->run.act == WIRE_FETCH)
			job_fail(job, 0);
	} else if (!lingers) {
		job->owed[stream] -= job->owed[stream] == JOB_UNTIL_END ? 0 : n;
		send_output(job, stream, stream == RESULTS ? cut_results(job, n) : (size_t)n);
	}
}

void job_feed(struct job *job)
{
	struct bytes *input = &job->input;
	size_t len = input->len - input->taken;
	ssize_t n = write(job->sink, input->data + input->taken, MIN(len, WIRE_MAX_PAYLOAD));
	if (n < 0 && errno == EAGAIN)
		return;
	if (n < 0)
		close_fd(&job->sink);
	input->taken += n < 0 ? len : (size_t)n;
	if (job->run.has_input && job->stage != JOB_LINGERS)
		daemon_send_number(WIRE_TAKEN, job->id, n < 0 ? len : (size_t)n);
	close_sink_if_due(job);
}

void job_serve(struct job *job, const struct pollfd watched[JOB_WATCHED])
{
	for (int stream = 0; stream < WIRE_STREAMS; stream++)
		if (watched[stream].revents && may_read(job, stream))
			relay(job, stream);
	if (watched[WIRE_STREAMS].revents && job->sink >= 0)
		job_feed(job);
}

static bool send_found(struct job *job)
{
	struct bytes *found = &job->found;
	while (job->credit && found->taken < found->len) {
		size_t len = MIN(MIN(found->len - found->taken, job->credit), WIRE_MAX_PAYLOAD);
		memcpy(out.payload, found->data + found->taken, len);
		found->taken += len;
		send_output(job, 0, len);
	}
	if (found->taken == found->len)
		bytes_free(found);
	return !found->data;
}

bool job_flush(struct job *job)
{
	while (send_found(job) && job->stage == JOB_ENDING) {
		for (int stream = 0; stream < WIRE_STREAMS; stream++)
			if (job->sources[stream] >= 0 && job->owed[stream])
				return false;
		if (job->done.error || !job->act->refill || !job->act->refill(job))
			return true;
	}
	return false;
}
