/* The egress process as its two peers see it. Socket pairs stand in for a sandbox's link. */
#include <criterion/criterion.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"
#include "reference-sandbox/egress/egress.h"
#include "reference-sandbox/egress/link.h"
#include "tests/unit/egress/fixture.h"

#define OK(call) cr_assert_geq(call, 0, "%s", err.text)

static const char query[] = "\0\1\1\0\0\1\0\0\0\0\0\0\5other\4test\0\0\1\0\1";
static const struct egress_grant grant = {.policy_version = 1, .tenant = "a", .allowlist = true};

static struct error err;
static int supervisor, api;
static int guest[LINK_SOCKETS];
static pid_t child;

static void start(void)
{
	int to_supervisor[2], to_api[2];
	OK(channel_pair(to_supervisor, &err));
	OK(channel_pair(to_api, &err));
	supervisor = to_supervisor[0];
	api = to_api[0];
	child = fork();
	if (child == 0) {
		struct egress *egress;
		close(supervisor);
		close(api);
		_exit(egress_open(to_supervisor[1], to_api[1], &egress, &err) < 0 ||
		      egress_run(egress, &err) < 0);
	}
	close(to_supervisor[1]);
	close(to_api[1]);

	AUTO_BUF struct buf certificate = BUF_INIT(4096);
	OK(egress_await_ready(supervisor, clock_ms() + 30000, &certificate, &err));
	cr_assert(text_starts_with(buf_str(&certificate), "-----BEGIN CERTIFICATE-----"));
	OK(egress_send_policy(supervisor, fixture_policy(), &err));

	AUTO_FDS struct channel_fds sockets = {0};
	for (int i = 0; i < LINK_SOCKETS; i++) {
		int pair[2];
		OK(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, pair));
		guest[i] = pair[0];
		sockets.fd[sockets.count++] = pair[1];
	}
	OK(egress_send_link(supervisor, "one", &sockets, &err));
}

static int exit_status(void)
{
	int status;
	close(supervisor);
	cr_assert_eq(waitpid(child, &status, 0), child);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

TestSuite(server, .init = start, .timeout = 120);

static struct egress_event expect_event(enum egress_event_type type, const char *reason)
{
	struct egress_event event;
	OK(egress_receive(api, &event, &err));
	cr_assert_eq(event.type, type, "got %u (%s)", event.type, event.reason);
	cr_assert_str_eq(event.reason, reason);
	return event;
}

static void ask(void)
{
	OK(clock_wait(guest[LINK_DNS_UDP], POLLOUT, clock_ms() + 30000));
	OK(send(guest[LINK_DNS_UDP], query, sizeof query - 1, 0));
}

Test(server, a_barrier_follows_the_events_that_came_before_it)
{
	OK(egress_grant(api, "one", &grant, &err));
	for (uint64_t cookie = 0; cookie < 200; cookie++) {
		ask();
		OK(egress_barrier(api, "one", cookie, &err));
		cr_assert_str_eq(expect_event(EGRESS_DENY, "host").host, "other.test");
		cr_assert_eq(expect_event(EGRESS_BARRIER, "").cookie, cookie);
	}
	ask();
	OK(egress_release(api, "one", &err));
	expect_event(EGRESS_DENY, "host");
	cr_assert_str_eq(expect_event(EGRESS_RELEASED, "").id, "one");
	cr_assert_eq(send(guest[LINK_DNS_UDP], query, 1, 0), -1);
	cr_assert_eq(exit_status(), 0);
}

Test(server, a_grant_must_name_what_exists_and_cannot_be_replaced)
{
	OK(egress_grant(api, "two", &grant, &err));
	OK(egress_grant(api, "one", &(struct egress_grant){2, "a", true, 0, {0}}, &err));
	OK(egress_grant(api, "one", &(struct egress_grant){1, "b", true, 0, {0}}, &err));
	OK(egress_grant(api, "one", &(struct egress_grant){1, "a", false, 0, {0}}, &err));
	OK(egress_grant(api, "one", &grant, &err));
	for (int i = 0; i < 4; i++)
		expect_event(EGRESS_BROKEN, "grant");
	ask();
	expect_event(EGRESS_DENY, "no_network");
	cr_assert_eq(exit_status(), 0);
}

Test(server, past_the_budget_each_exec_that_tries_again_is_told_once)
{
	OK(egress_grant(api, "one", &grant, &err));
	for (int i = 0; i < fixture_policy()->tenants[0].budgets.network_attempts; i++) {
		ask();
		expect_event(EGRESS_DENY, "host");
	}
	for (int exec = 0; exec < 2; exec++) {
		ask();
		ask();
		OK(egress_barrier(api, "one", 0, &err));
		expect_event(EGRESS_LIMIT, "network_attempts");
		expect_event(EGRESS_BARRIER, "");
	}
	cr_assert_eq(exit_status(), 0);
}

Test(server, an_api_that_writes_without_reading_is_not_deadlocked)
{
	const uint64_t count = 5000;
	for (uint64_t cookie = 0; cookie < count; cookie++)
		OK(egress_barrier(api, "unknown", cookie, &err));
	for (uint64_t cookie = 0; cookie < count; cookie++)
		cr_assert_eq(expect_event(EGRESS_BARRIER, "").cookie, cookie);
	cr_assert_eq(exit_status(), 0);
}

Test(server, the_api_cannot_supply_a_policy)
{
	struct egress_event event;
	OK(egress_send_policy(api, fixture_policy(), &err));
	cr_assert_eq(egress_receive(api, &event, &err), -EPIPE);
	cr_assert_eq(exit_status(), 1);
}

Test(event, one_that_could_steer_a_terminal_or_overrun_a_text_is_refused)
{
	struct egress_event events[] = {
		{.host = "\x1b[2J"}, {.protocol = "12345678"}, {.type = 99}};
	int ends[2];
	OK(channel_pair(ends, &err));
	for (size_t i = 0; i < ARRAY_LEN(events); i++) {
		OK(channel_send(ends[0], &events[i], sizeof events[i], NULL, &err));
		cr_expect_eq(egress_receive(ends[1], &events[i], &err), -EPROTO);
	}
}
