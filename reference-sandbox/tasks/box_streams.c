/* The two streams that come from inside a box: its agent's, and its trace points'. */
#include <event2/bufferevent.h>
#include <sys/socket.h>

#include "common/cleanup.h"
#include "reference-sandbox/tasks/box_internal.h"

#define TRACE_TURN 128      /* messages, before other sandboxes get theirs */
#define TRACE_BUFFERED 1024 /* more than a socket's buffer holds */
#define TRACE_BACKLOG 8192  /* far more */
#define TRACE_REST_US 2000
#define AGENT_BACKLOG 1024 /* reads, likewise */

static void on_tracer(evutil_socket_t fd, short what, void *context);

static void watch_tracer(struct box *box, int fd)
{
	box_close_event(&box->tracer);
	if (fd >= 0)
		box->tracer = event_new(box->fleet->base, fd, EV_READ | EV_PERSIST, on_tracer, box);
	if (!box->tracer)
		close_fd(&fd);
	if (!box->tracer || event_add(box->tracer, NULL) < 0)
		box_fail(box, "the trace points cannot be heard");
}

static void greet_tracer(struct box *box, int fd, const uint8_t *message, size_t len)
{
	uint8_t answer[TRACE_HANDSHAKE_SIZE];
	int size = len > TRACE_MAX_MESSAGE ? -EPROTO : trace_handshake(message, len, answer);
	if (size < 0 || send(fd, answer, size, MSG_NOSIGNAL) < 0)
		box_fail(box, "the trace points speak an unknown protocol");
	box->tracer_state = TRACER_SILENT;
}

/* Returns false if `most` messages were not all that there was. */
static bool read_trace(struct box *box, size_t most)
{
	static uint8_t message[TRACE_MAX_MESSAGE];
	for (; most && box->tracer && box->tracer_state != TRACER_LISTENING; most--) {
		int fd = event_get_fd(box->tracer);
		ssize_t len = recv(fd, message, sizeof message, MSG_TRUNC);
		if (len < 0 && errno == EAGAIN)
			break;
		if (len <= 0) { /* gVisor would let the guest run on, unaudited */
			box_close_event(&box->tracer);
			box_lose(box, "the trace points have gone");
		} else if (box->tracer_state == TRACER_GREETING) {
			greet_tracer(box, fd, message, len);
		} else {
			box->tracer_state = TRACER_LIVE;
			trace_decode(&box->trace, message, len);
		}
	}
	if (box->owner->traced)
		box->owner->traced(box->context);
	return most > 0;
}

void box_drain_trace(struct box *box)
{
	if (box->live && box->keeper)
		read_trace(box, TRACE_BUFFERED);
	else if (!read_trace(box, TRACE_BACKLOG))
		box_fail(box, "the sandbox is still busy after its exec");
}

static void on_tracer(evutil_socket_t fd, short what, void *context)
{
	struct box *box = context;
	(void)what;
	if (box->tracer_state == TRACER_LISTENING) {
		box->tracer_state = TRACER_GREETING;
		watch_tracer(box, accept4(fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK));
		return;
	}

	/* To wake this process for each message would cost the guest more than its call does. */
	if (read_trace(box, TRACE_TURN) && box->tracer && box->tracer_state == TRACER_LIVE &&
	    evtimer_add(box->tracer_rest, &(struct timeval){.tv_usec = TRACE_REST_US}) == 0)
		event_del(box->tracer);
}

static void on_tracer_rested(evutil_socket_t fd, short what, void *context)
{
	struct box *box = context;
	(void)fd, (void)what;
	if (box->tracer && event_add(box->tracer, NULL) < 0)
		box_fail(box, "the trace points cannot be heard");
}

static bool take_frame(struct box *box, const struct frame *frame)
{
	if (frame->type == WIRE_READY && box->state == BOX_BOOTING) {
		read_trace(box, TRACE_TURN); /* the agent has made traced calls by now */
		if (box->tracer_state == TRACER_LIVE)
			box_booted(box);
		else
			box_fail(box, "gVisor's trace points are silent");
		return true;
	}
	if (frame->type == WIRE_READY || !box->live)
		return false;
	box->live -= frame->type == WIRE_CLEARED || (frame->type == WIRE_DONE && !frame->done.left);
	return box->owner->frame(box->context, frame);
}

static void take_frames(struct box *box, struct evbuffer *input)
{
	static struct frame frame;
	int rc;
	while ((rc = frames_take(input, &frame)) > 0 && take_frame(box, &frame))
		continue;
	if (rc == 0)
		return;
	box_fail(box, "the agent broke the protocol");
	bufferevent_disable(box->agent, EV_READ);
}

static void on_agent(struct bufferevent *agent, void *context)
{
	take_frames(context, bufferevent_get_input(agent));
}

static void on_agent_gone(struct bufferevent *agent, short what, void *context)
{
	(void)agent, (void)what;
	box_lose(context, "the agent has gone");
}

void box_open_streams(struct box *box, int agent, int tracer)
{
	box->tracer_rest = evtimer_new(box->fleet->base, on_tracer_rested, box);
	if (!box->tracer_rest)
		close_fd(&tracer);
	watch_tracer(box, tracer);
	if (evutil_make_socket_nonblocking(agent) == 0)
		box->agent = bufferevent_socket_new(box->fleet->base, agent, BEV_OPT_CLOSE_ON_FREE);
	if (!box->agent) {
		close_fd(&agent);
		box_fail(box, "the agent cannot be heard");
		return;
	}
	bufferevent_setcb(box->agent, on_agent, NULL, on_agent_gone, box);
	bufferevent_enable(box->agent, EV_READ);
}

void box_close_streams(struct box *box)
{
	box_drain_trace(box);
	box_close_event(&box->tracer);
	box_close_event(&box->tracer_rest);
	if (!box->agent)
		return;
	struct evbuffer *input = bufferevent_get_input(box->agent);
	int fd = bufferevent_getfd(box->agent);
	evbuffer_unfreeze(input, 0); /* a bufferevent lets only itself append */
	for (int i = 0; i < AGENT_BACKLOG && evbuffer_read(input, fd, WIRE_MAX_PAYLOAD) > 0; i++)
		take_frames(box, input);
	bufferevent_free(TAKE_PTR(box->agent));
}
