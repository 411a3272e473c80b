/* A box from its launch to its end, as its keeper reports it. */
#include <event2/bufferevent.h>
#include <string.h>
#include <sys/socket.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/tasks/box_internal.h"

static void release(struct box *box)
{
	trace_settle(&box->trace);
	LIST_REMOVE(box, link);
	box->owner->gone(box->context);
	trace_free(&box->trace);
	event_free(box->patience);
	free(box);
}

static void on_answer(struct box *box, unsigned answer)
{
	bool was_last = box->awaited == answer;
	uint64_t round = box->round;
	box->awaited &= ~answer;
	if (!was_last || box->stopping)
		return;
	evtimer_del(box->patience);
	box_drain_trace(box);
	if (box->round_wanted)
		box_begin_round(box);
	if (!box->stopping)
		box->owner->settled(box->context, round);
	box_rest(box);
}

static void on_started(struct box *box, const struct report *report, struct channel_fds *fds)
{
	struct error err;
	struct channel_fds sockets = {0};
	if (fds->count <= STARTED_NETWORK) {
		box_fail(box, "the keeper sent too few descriptors");
		return;
	}
	for (size_t i = STARTED_NETWORK; i < fds->count; i++)
		sockets.fd[sockets.count++] = fds->fd[i];
	box->provenance = report->provenance;
	box->linked = egress_send_link(box->fleet->egress, box->id, &sockets, &err) == 0;
	if (!box->linked)
		box_fail(box, err.text);
	box_open_streams(box, take_fd(&fds->fd[STARTED_AGENT]), take_fd(&fds->fd[STARTED_TRACE]));
}

static void on_keeper_gone(struct box *box)
{
	struct error ignored;
	box_fail(box, "the keeper has gone");
	box_close_event(&box->keeper);
	box_close_streams(box);
	evtimer_del(box->patience);
	if (!box->linked || egress_release(box->fleet->egress, box->id, &ignored) < 0)
		release(box);
}

static void on_keeper(evutil_socket_t fd, short what, void *context)
{
	struct box *box = context;
	struct report report;
	struct error err;
	AUTO_FDS struct channel_fds fds = {0};
	(void)what;
	ssize_t len = channel_receive(fd, &report, sizeof report, &fds, &err);

	/* A keeper that exits with an order unread resets the channel, ahead of its last report. */
	if (len == -EPIPE)
		len = channel_receive(fd, &report, sizeof report, &fds, &err);
	if (len == -EPIPE) {
		on_keeper_gone(box);
	} else if (len != sizeof report) {
		box_fail(box, "a report from the keeper was lost");
	} else if (report.type == REPORT_STARTED) {
		on_started(box, &report, &fds);
	} else if (report.type == REPORT_LIMITED && !box->stopping) {
		box->state = BOX_CLAIMED;
		box->owner->claimed(box->context);
	} else if (report.type == REPORT_USAGE) {
		box->usage = report.usage;
		on_answer(box, AWAIT_USAGE);
	} else if (report.type == REPORT_STARVED && box->owner->starved) {
		box->owner->starved(box->context);
	} else if (report.type == REPORT_ENDED) {
		box->usage = report.usage;
		if (report.failure.text[0] && (!box->stopping || box->failure.text[0]))
			box->failure = report.failure; /* the cause, where ours was a symptom */
		box->stopping = true;
	}
}

int fleet_hear_egress(struct fleet *fleet, struct error *err)
{
	struct egress_event event;
	int rc = egress_receive(fleet->egress, &event, err);
	if (rc < 0)
		return fail_context(err, rc, "hear the egress process");
	fleet->egress_silence = 0;
	struct box *box = LIST_FIRST(&fleet->boxes);
	while (box && strcmp(box->id, event.id) != 0)
		box = LIST_NEXT(box, link);
	if (!box)
		return 0;

	if (event.type == EGRESS_RELEASED && !box->keeper)
		release(box);
	else if (event.type == EGRESS_BARRIER)
		on_answer(box, AWAIT_BARRIER);
	else if (event.type == EGRESS_BROKEN || event.type == EGRESS_RELEASED)
		box_fail(box, "the egress process could not serve the sandbox");
	else if (box->owner->network)
		box->owner->network(box->context, &event);
	return 0;
}

static void on_impatience(evutil_socket_t fd, short what, void *context)
{
	struct box *box = context;
	(void)fd, (void)what;
	box_fail(box, box->state == BOX_BOOTING ? "the sandbox did not start in time"
	                                        : "an operation did not settle");
}

static void forward_event(void *context, const char *type, json_t *fields)
{
	struct box *box = context;
	if (box->owner->event)
		box->owner->event(box->context, type, fields);
	else
		json_decref(fields);
}

int box_launch(struct fleet *fleet, const struct shape *shape, const struct box_owner *owner,
               void *context, struct box **out, struct error *err)
{
	int ends[2];
	TRY(channel_pair(ends, err));
	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	struct request request = {.type = REQUEST_LAUNCH, .shape = *shape};
	TRY(channel_send(fleet->supervisor, &request, sizeof request,
	                 &(struct channel_fds){1, {theirs}}, err));

	AUTO_FREE struct box *box = calloc(1, sizeof *box);
	if (!box)
		return fail_errno(err, "launch a sandbox");
	*box = (struct box){
		.id = BOX_ID_PREFIX, .shape = *shape, .owner = owner, .context = context};
	text_random_hex(box->id + strlen(BOX_ID_PREFIX), BOX_ID_DIGITS + 1);
	memcpy(box->id + strlen(BOX_ID_PREFIX), fleet->home, strlen(fleet->home));
	box->fleet = fleet;
	box->trace = (struct trace){.sink = forward_event, .context = box};
	box->patience = evtimer_new(fleet->base, on_impatience, box);
	box->keeper = event_new(fleet->base, ours, EV_READ | EV_PERSIST, on_keeper, box);
	if (box->keeper)
		take_fd(&ours);
	if (!box->patience || !box->keeper || event_add(box->keeper, NULL) < 0) {
		box_close_event(&box->patience);
		box_close_event(&box->keeper);
		return fail(err, ENOMEM, "launch a sandbox: out of memory");
	}
	evtimer_add(box->patience, &(struct timeval){.tv_sec = PATIENCE_SEC});
	LIST_INSERT_HEAD(&fleet->boxes, box, link);
	*out = TAKE_PTR(box);
	return 0;
}
