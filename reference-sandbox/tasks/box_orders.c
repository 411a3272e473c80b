/* What a box is told to do, through its keeper and its agent. */
#include <event2/bufferevent.h>
#include <string.h>
#include <sys/socket.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/tasks/box_internal.h"

void box_close_event(struct event **event)
{
	if (!*event)
		return;
	int fd = event_get_fd(*event);
	event_free(TAKE_PTR(*event));
	close_fd(&fd);
}

void box_stop(struct box *box)
{
	box->stopping = true;
	if (box->keeper)
		shutdown(event_get_fd(box->keeper), SHUT_WR);
}

void box_fail(struct box *box, const char *reason)
{
	if (!box->stopping)
		error_format(&box->failure, "%s", reason);
	box_stop(box);
}

void box_lose(struct box *box, const char *symptom)
{
	if (box->state != BOX_BOOTING) {
		box_fail(box, symptom);
	} else if (!box->stopping) {
		error_format(&box->failure, "%s", symptom);
		box->stopping = true;
		evtimer_add(box->patience, &(struct timeval){.tv_sec = LAST_WORDS_SEC});
	}
}

static void send_order(struct box *box, const struct order *order)
{
	struct error err;
	if (!box->stopping &&
	    channel_send(event_get_fd(box->keeper), order, sizeof *order, NULL, &err) < 0)
		box_fail(box, err.text);
}

static void apply_claim(struct box *box)
{
	struct error err;
	box->state = BOX_CLAIMING;
	if (egress_grant(box->fleet->egress, box->id, &box->grant, &err) < 0)
		box_fail(box, err.text);
	send_order(box, &box->limits);
}

void box_claim(struct box *box, int64_t mem_mb, int64_t cpu_mc, const struct egress_grant *grant)
{
	box->limits = (struct order){ORDER_LIMIT, mem_mb, cpu_mc};
	box->grant = *grant;
	if (box->state == BOX_READY)
		apply_claim(box);
}

void box_except(struct box *box, const struct egress_exception *exception)
{
	struct error err;
	if (!box->stopping && egress_except(box->fleet->egress, box->id, exception, &err) < 0)
		box_fail(box, err.text);
}

void box_tell(struct box *box, enum wire_type type, uint32_t operation, const void *payload,
              size_t len)
{
	if (!box->stopping &&
	    frames_put(bufferevent_get_output(box->agent), type, operation, payload, len) < 0)
		box_fail(box, "out of memory");
}

void box_booted(struct box *box)
{
	if (box->stopping)
		return;
	evtimer_del(box->patience);
	box->state = BOX_READY;
	if (box->fleet->without_python < MAX_WITHOUT_PYTHON)
		box_tell(box, WIRE_NEXT, 0, NULL, 0);
	box_rest(box);
	if (box->limits.mem_mb)
		apply_claim(box);
	if (box->owner->ready)
		box->owner->ready(box->context);
}

void box_run(struct box *box, const struct exec_request *request)
{
	struct fleet *fleet = box->fleet;
	if (!box->has_run_code && wire_runs_code(request->act)) {
		bool is_python = request->act == WIRE_EXEC && request->language == WIRE_PYTHON;
		box->has_run_code = true;
		fleet->without_python = is_python ? 0 : fleet->without_python + 1;
	}
	box->live++;
	send_order(box, &(struct order){.type = ORDER_WAKE});
	if (!box->stopping && frames_put_exec(bufferevent_get_output(box->agent), request) < 0)
		box_fail(box, "out of memory");
}

void box_rest(struct box *box)
{
	if (!box->live && !box->awaited)
		send_order(box, &(struct order){.type = ORDER_DOZE});
}

void box_begin_round(struct box *box)
{
	struct error err;
	box->round++;
	box->round_wanted = false;
	box->awaited = AWAIT_USAGE | AWAIT_BARRIER;
	evtimer_add(box->patience, &(struct timeval){.tv_sec = PATIENCE_SEC});
	send_order(box, &(struct order){.type = ORDER_MEASURE});
	if (box->live) /* to measure releases the brake on memory */
		send_order(box, &(struct order){.type = ORDER_WAKE});
	if (!box->stopping && egress_barrier(box->fleet->egress, box->id, 0, &err) < 0)
		box_fail(box, err.text);
}

uint64_t box_settle(struct box *box)
{
	if (box->awaited)
		box->round_wanted = true;
	else
		box_begin_round(box);
	return box->round + box->round_wanted;
}
