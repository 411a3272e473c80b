/* The egress process's two channels, and the commands that come over them. */
#include <poll.h>
#include <signal.h>
#include <sodium.h>
#include <string.h>
#include <sys/resource.h>

#include "common/cleanup.h"
#include "reference-sandbox/egress/command.h"
#include "reference-sandbox/egress/connection.h"
#include "reference-sandbox/egress/sandbox_link.h"
#include "reference-sandbox/egress/session.h"

#define POLICIES_KEPT 8
#define SPARE_DESCRIPTORS 64

/* Commands come before guests' traffic, so that a grant is in force for whatever follows it. */
enum {
	PRIORITY_COMMANDS,
	PRIORITY_GUESTS,
	PRIORITIES
};
enum {
	FROM_SUPERVISOR,
	FROM_API,
	CHANNELS
};

struct letter {
	struct command command;
	struct channel_fds fds;
	STAILQ_ENTRY(letter) queue;
};

struct egress {
	struct services services;
	int channels[CHANNELS];
	struct event *readable[CHANNELS];
	STAILQ_HEAD(, letter) inbox;
	const struct policy *policies[POLICIES_KEPT]; /* the newest first */
	LIST_HEAD(, sandbox_link) links;
	size_t link_count, max_links;

	bool stopping;
	int status;
	struct error err;
};

/* Keeps the first cause. A channel that closes is the usual way to be told to end. */
static void stop(struct egress *egress, int rc, const struct error *err)
{
	if (!egress->stopping && rc != -EPIPE && rc != -ECONNRESET) {
		egress->status = rc;
		egress->err = *err;
	}
	egress->stopping = true;
	event_base_loopbreak(egress->services.loop);
}

static int receive_letter(struct egress *egress, int from, struct error *err)
{
	AUTO_FREE struct letter *letter = calloc(1, sizeof *letter);
	if (!letter)
		return fail(err, ENOMEM, "receive a command: out of memory");
	struct command *command = &letter->command;
	ssize_t len = channel_receive(egress->channels[from], command, sizeof *command,
	                              &letter->fds, err);
	TRY((int)len);

	bool is_sound = len == sizeof *command && command->type <= COMMAND_RELEASE &&
	                memchr(command->id, 0, sizeof command->id) &&
	                memchr(command->tenant, 0, sizeof command->tenant);
	if (!is_sound || (command->type == COMMAND_POLICY && from != FROM_SUPERVISOR)) {
		channel_close_fds(&letter->fds);
		return fail(err, EPROTO, "the egress process was sent a malformed command");
	}
	struct letter *kept = TAKE_PTR(letter);
	STAILQ_INSERT_TAIL(&egress->inbox, kept, queue);
	return 0;
}

/*
 * Moves waiting commands to the inbox; with `until_writable`, goes on until the API can be written
 * to. poll() looks at the API first, so whatever the supervisor sent before that is seen too.
 */
static void collect(struct egress *egress, bool until_writable)
{
	while (!egress->stopping) {
		struct error err;
		struct pollfd api_then_supervisor[] = {
			{egress->channels[FROM_API], POLLIN | (until_writable ? POLLOUT : 0), 0},
			{egress->channels[FROM_SUPERVISOR], POLLIN, 0},
		};
		int ready = poll(api_then_supervisor, CHANNELS, until_writable ? -1 : 0);
		int rc = 0;
		if (ready < 0 && errno != EINTR)
			rc = fail_errno(&err, "wait for a command");
		else if (api_then_supervisor[1].revents)
			rc = receive_letter(egress, FROM_SUPERVISOR, &err);
		else if (api_then_supervisor[0].revents & ~POLLOUT)
			rc = receive_letter(egress, FROM_API, &err);
		else if (ready >= 0)
			return;
		if (rc < 0)
			stop(egress, rc, &err);
	}
}

/* While the API is behind, all guests wait here: nothing goes out that it has not been told of. */
static bool emit(void *context, const struct egress_event *event)
{
	struct egress *egress = context;
	while (!egress->stopping && send(egress->channels[FROM_API], event, sizeof *event,
	                                 MSG_DONTWAIT | MSG_NOSIGNAL) < 0) {
		struct error err;
		if (errno != EAGAIN && errno != EINTR) {
			stop(egress, fail_errno(&err, "send an event to the API"), &err);
			break;
		}
		collect(egress, true);
		event_active(egress->readable[FROM_API], EV_READ, 0);
	}
	return !egress->stopping;
}

static void answer(struct egress *egress, const struct command *command,
                   enum egress_event_type type, const char *reason)
{
	struct egress_event event = {.type = type, .cookie = command->number};
	EVENT_SET(&event, id, command->id);
	EVENT_SET(&event, reason, reason);
	emit(egress, &event);
}

static struct sandbox_link *find_link(const struct egress *egress, const char *id)
{
	struct sandbox_link *link = LIST_FIRST(&egress->links);
	while (link && strcmp(link->sandbox.id, id) != 0)
		link = LIST_NEXT(link, siblings);
	return link;
}

static void obey_policy(struct egress *egress, struct letter *letter)
{
	struct error err;
	const struct policy *policy;
	int rc = policy_import(letter->fds.count == 1 ? letter->fds.fd[0] : -1, &policy, &err);
	if (rc < 0) {
		stop(egress, rc, &err);
		return;
	}
	policy_unref(egress->policies[POLICIES_KEPT - 1]);
	for (size_t i = POLICIES_KEPT - 1; i > 0; i--)
		egress->policies[i] = egress->policies[i - 1];
	egress->policies[0] = policy;
}

static void obey_link(struct egress *egress, struct letter *letter)
{
	const char *id = letter->command.id;
	struct sandbox_link *link = egress->link_count < egress->max_links && !find_link(egress, id)
	                                    ? sandbox_link_open(&egress->services, id, &letter->fds)
	                                    : NULL;
	if (!link) {
		answer(egress, &letter->command, EGRESS_BROKEN, "link");
		return;
	}
	LIST_INSERT_HEAD(&egress->links, link, siblings);
	egress->link_count++;
}

static const struct policy *find_policy(const struct egress *egress, uint64_t version)
{
	for (size_t i = 0; i < POLICIES_KEPT && egress->policies[i]; i++)
		if (egress->policies[i]->version == version)
			return egress->policies[i];
	return NULL;
}

static void obey_grant(struct egress *egress, struct letter *letter)
{
	const struct command *command = &letter->command;
	struct sandbox_link *link = find_link(egress, command->id);
	const struct policy *policy = find_policy(egress, command->number);
	const struct policy_tenant *tenant =
		policy ? policy_find_tenant(policy, command->tenant) : NULL;
	if (!link || !tenant ||
	    !sandbox_grant(&link->sandbox, policy, tenant, command->allowlist, command->secrets) ||
	    !sandbox_waive(&link->sandbox, command->waived))
		answer(egress, command, EGRESS_BROKEN, "grant");
}

static void obey_except(struct egress *egress, struct letter *letter)
{
	const struct command *command = &letter->command;
	struct sandbox_link *link = find_link(egress, command->id);
	if (!link || !sandbox_except(&link->sandbox, &command->exception))
		answer(egress, command, EGRESS_BROKEN, "exception");
	else
		connection_run_all(&link->sandbox);
}

static void obey_barrier(struct egress *egress, struct letter *letter)
{
	struct sandbox_link *link = find_link(egress, letter->command.id);
	if (link)
		sandbox_link_barrier(link, letter->command.number);
	else
		answer(egress, &letter->command, EGRESS_BARRIER, "");
}

static void drop_link(struct egress *egress, struct sandbox_link *link)
{
	LIST_REMOVE(link, siblings);
	egress->link_count--;
	sandbox_link_close(link);
}

static void obey_release(struct egress *egress, struct letter *letter)
{
	struct sandbox_link *link = find_link(egress, letter->command.id);
	if (link)
		drop_link(egress, link);
	answer(egress, &letter->command, EGRESS_RELEASED, "");
}

static void empty_inbox(struct egress *egress)
{
	static void (*const obey[])(struct egress *, struct letter *) = {
		[COMMAND_POLICY] = obey_policy, [COMMAND_LINK] = obey_link,
		[COMMAND_GRANT] = obey_grant,   [COMMAND_BARRIER] = obey_barrier,
		[COMMAND_EXCEPT] = obey_except, [COMMAND_RELEASE] = obey_release,
	};
	for (struct letter *letter; (letter = STAILQ_FIRST(&egress->inbox));) {
		STAILQ_REMOVE_HEAD(&egress->inbox, queue);
		if (!egress->stopping)
			obey[letter->command.type](egress, letter);
		channel_close_fds(&letter->fds);
		free(letter);
	}
}

static void on_commands(evutil_socket_t fd, short what, void *egress)
{
	(void)fd;
	(void)what;
	collect(egress, false);
	empty_inbox(egress);
}

static void destroy(struct egress *egress)
{
	egress->stopping = true;
	empty_inbox(egress);
	while (!LIST_EMPTY(&egress->links))
		drop_link(egress, LIST_FIRST(&egress->links));
	for (size_t i = 0; i < POLICIES_KEPT; i++)
		policy_unref(egress->policies[i]);
	for (size_t i = 0; i < CHANNELS; i++) {
		if (egress->readable[i])
			event_free(egress->readable[i]);
		close_fd(&egress->channels[i]);
	}
	authority_free(egress->services.authority);
	dialler_close(&egress->services.dialler);
	if (egress->services.loop)
		event_base_free(egress->services.loop);
	free(egress);
}

/* Half of the descriptors go to links and half to connections, so neither can starve the other. */
static int share_descriptors(struct egress *egress, struct error *err)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur < 2 * SPARE_DESCRIPTORS)
		return fail(err, EMFILE,
		            "the limit on open files is too low for the egress process");
	size_t half = (limit.rlim_cur - SPARE_DESCRIPTORS) / 2;
	egress->max_links = half / LINK_SOCKETS;
	egress->services.max_connections = half / 2;
	return 0;
}

static void ignore_log(int severity, const char *message)
{
	(void)severity;
	(void)message;
}

static int set_up(struct egress *egress, struct error *err)
{
	struct services *services = &egress->services;
	signal(SIGPIPE, SIG_IGN); /* OpenSSL uses write() */
	evdns_set_log_fn(ignore_log);
	services->loop = sodium_init() < 0 ? NULL : event_base_new();
	if (!services->loop || !(event_base_get_features(services->loop) & EV_FEATURE_ET) ||
	    event_base_priority_init(services->loop, PRIORITIES) < 0)
		return fail(err, EIO, "start the egress process's event loop");

	for (size_t i = 0; i < CHANNELS; i++) {
		struct event *readable = egress->readable[i] =
			event_new(services->loop, egress->channels[i], EV_READ | EV_PERSIST,
		                  on_commands, egress);
		if (!readable || event_priority_set(readable, PRIORITY_COMMANDS) < 0 ||
		    event_add(readable, NULL) < 0)
			return fail(err, EIO, "watch the egress process's channels");
	}
	TRY(share_descriptors(egress, err));
	TRY(dialler_open(&services->dialler, services->loop, err));
	return authority_create(session_check_tls_name, &services->authority, err);
}

int egress_open(int supervisor, int api, struct egress **out, struct error *err)
{
	struct egress *egress = malloc(sizeof *egress);
	if (!egress) {
		close_fd(&supervisor);
		close_fd(&api);
		return fail(err, ENOMEM, "start the egress process: out of memory");
	}
	*egress = (struct egress){
		.services = {.dialler.routes = -1, .emit = emit, .context = egress},
		.channels = {[FROM_SUPERVISOR] = supervisor, [FROM_API] = api},
		.inbox = STAILQ_HEAD_INITIALIZER(egress->inbox),
	};
	int rc = set_up(egress, err);
	if (rc < 0)
		destroy(egress);
	else
		*out = egress;
	return rc;
}

int egress_count_as_own(struct egress *egress, const char *list, struct error *err)
{
	return address_parse_list(list, &egress->services.dialler.inward, err);
}

static int serve(struct egress *egress, struct error *err)
{
	AUTO_BUF struct buf certificate = BUF_INIT(4096);
	if (authority_export(egress->services.authority, &certificate) < 0)
		return fail(err, ENOMEM, "write the proxy's certificate");
	TRY(channel_send(egress->channels[FROM_SUPERVISOR], certificate.data, certificate.len, NULL,
	                 err));
	if (event_base_dispatch(egress->services.loop) < 0)
		return fail(err, EIO, "the egress process's event loop failed");
	if (egress->status < 0)
		*err = egress->err;
	return egress->status;
}

int egress_run(struct egress *egress, struct error *err)
{
	int rc = serve(egress, err);
	destroy(egress);
	return rc;
}
