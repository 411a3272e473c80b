#include "reference-sandbox/tasks/inspections.h"

#include <string.h>

#include "common/channel.h"
#include "common/cleanup.h"
#include "reference-sandbox/supervisor/inspector.h"

/* One tenant's slow files must leave room for the others'. */
#define MAX_RUNNING 6
#define MAX_RUNNING_EACH 2
#define PENDING_PER_SANDBOX 2

_Static_assert(JOB_MAX_SECRETS >= 2 * POLICY_MAX_SECRETS, "two policies' secrets fit a job");

struct inspection {
	struct inspections *inspections;
	TAILQ_ENTRY(inspection) link;
	char tenant[POLICY_NAME_SIZE];
	int job;              /* until it runs */
	struct event *answer; /* from then on */
	bool is_spooled;
	int64_t patience_sec;
	inspection_done *done;
	void *context;
};

struct inspections {
	struct fleet *fleet;
	TAILQ_HEAD(, inspection) queue;
	size_t running;
};

struct inspections *inspections_new(struct fleet *fleet)
{
	struct inspections *inspections = calloc(1, sizeof *inspections);
	if (inspections) {
		inspections->fleet = fleet;
		TAILQ_INIT(&inspections->queue);
	}
	return inspections;
}

static void fail_closed(inspection_done *done, void *context, const struct error *cause)
{
	struct assessment assessment = {0};
	struct error err = *cause;
	error_prepend(&err, "an inspection failed");
	error_print("refbox", &err);
	assessment_add(&assessment, REASON_INSPECTION_FAILED, 0, NULL, NULL);
	done(context, &assessment);
}

/* `assessment` is NULL if there is none, and then `cause` says why. */
static void conclude(struct inspection *inspection, struct assessment *assessment,
                     const struct error *cause)
{
	AUTO_FREE struct inspection *owned = inspection;
	TAILQ_REMOVE(&owned->inspections->queue, owned, link);
	close_fd(&owned->job);
	if (owned->answer) {
		int channel = event_get_fd(owned->answer);
		event_free(owned->answer);
		close(channel);
		owned->inspections->running--;
	}
	if (assessment)
		owned->done(owned->context, assessment);
	else
		fail_closed(owned->done, owned->context, cause);
}

static void advance(struct inspections *inspections);

static void on_answer(evutil_socket_t fd, short what, void *context)
{
	struct inspection *inspection = context;
	struct inspections *inspections = inspection->inspections;
	struct assessment assessment = {0};
	struct error err;
	bool heard = (what & EV_READ) && channel_receive(fd, &assessment, sizeof assessment, NULL,
	                                                 &err) == sizeof assessment;
	error_format(&err, "its process crashed, or ran out of time or memory");
	assessment_end_strings(&assessment);
	conclude(inspection, heard ? &assessment : NULL, &err);
	advance(inspections);
}

static int run(struct inspection *inspection, struct error *err)
{
	struct fleet *fleet = inspection->inspections->fleet;
	int ends[2];
	TRY(channel_pair(ends, err));
	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	AUTO_CLOSE int job = take_fd(&inspection->job);
	struct channel_fds fds = {INSPECT_FDS, {[INSPECT_JOB] = job, [INSPECT_ANSWER] = theirs}};
	TRY(channel_send(fleet->supervisor, &(struct request){.type = REQUEST_INSPECT},
	                 sizeof(struct request), &fds, err));
	inspection->answer = event_new(fleet->base, ours, EV_READ, on_answer, inspection);
	if (!inspection->answer)
		return fail(err, ENOMEM, "out of memory");
	take_fd(&ours);
	inspection->inspections->running++;
	if (event_add(inspection->answer, &(struct timeval){.tv_sec = inspection->patience_sec}) <
	    0)
		return fail(err, ENOMEM, "out of memory");
	return 0;
}

static int64_t count_running(const struct inspections *inspections, const char *tenant)
{
	int64_t count = 0;
	const struct inspection *each;
	TAILQ_FOREACH (each, &inspections->queue, link)
		count += each->answer && strcmp(each->tenant, tenant) == 0;
	return count;
}

/* Of one kind, running or waiting. */
static int64_t count_pending(const struct inspections *inspections, const char *tenant,
                             bool is_spooled)
{
	int64_t count = 0;
	const struct inspection *each;
	TAILQ_FOREACH (each, &inspections->queue, link)
		count += each->is_spooled == is_spooled && strcmp(each->tenant, tenant) == 0;
	return count;
}

static struct inspection *next_to_run(const struct inspections *inspections)
{
	struct inspection *each = TAILQ_FIRST(&inspections->queue);
	while (each &&
	       (each->answer || count_running(inspections, each->tenant) >= MAX_RUNNING_EACH))
		each = TAILQ_NEXT(each, link);
	return each;
}

static void advance(struct inspections *inspections)
{
	struct error err;
	struct inspection *next;
	while (inspections->running < MAX_RUNNING && (next = next_to_run(inspections)))
		if (run(next, &err) < 0)
			conclude(next, NULL, &err);
}

static void add_secrets(struct job *job, const struct policy_tenant *tenant)
{
	for (size_t i = 0; tenant && i < tenant->secret_count; i++)
		job->secrets[job->secret_count++] = tenant->secrets[i].fingerprint;
}

/* Returns the job's file, or a negative errno. A spool takes no memory, so more may wait. */
static int admit(const struct task *task, const struct job *job, const struct spool *spool,
                 struct error *err)
{
	const struct policy_budgets *budgets = &task->tenant->budgets;
	int64_t most =
		(PENDING_PER_SANDBOX + (spool ? budgets->operations : 0)) * budgets->sandboxes;
	if (count_pending(task->tasks->inspections, task->tenant->name, spool != NULL) >= most)
		return fail(err, EAGAIN, "tenant %s has too many waiting", task->tenant->name);
	return spool ? job_write_ahead(job, spool->file, err) : job_write(job, err);
}

void inspections_submit(struct task *task, const struct rules *rules, const struct job_file *files,
                        size_t count, const struct spool *spool, inspection_done *done,
                        void *context)
{
	struct job job = {.rules = rules, .file_count = count, .files = files};
	struct error err = {"out of memory"};
	struct tasks *tasks = task->tasks;
	struct inspections *inspections = tasks->inspections;

	/* After a rotation, both the old value and the new are secret. */
	add_secrets(&job, task->tenant);
	if (task->policy != tasks->policy)
		add_secrets(&job, policy_find_tenant(tasks->policy, task->tenant->name));
	AUTO_CLOSE int fd = admit(task, &job, spool, &err);
	struct inspection *inspection = fd < 0 ? NULL : malloc(sizeof *inspection);
	if (!inspection) {
		fail_closed(done, context, &err);
		return;
	}
	*inspection = (struct inspection){
		.inspections = inspections,
		.job = take_fd(&fd),
		.is_spooled = spool != NULL,
		.patience_sec =
			INSPECTION_WALL_SEC * inspection_scale(spool ? JOB_AHEAD + spool->len : 0) +
			10,
		.done = done,
		.context = context};
	snprintf(inspection->tenant, sizeof inspection->tenant, "%s", task->tenant->name);
	TAILQ_INSERT_TAIL(&inspections->queue, inspection, link);
	advance(inspections);
}
