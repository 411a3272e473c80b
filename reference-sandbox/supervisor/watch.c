#include "reference-sandbox/supervisor/watch.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "reference-sandbox/supervisor/protocol.h"

#define TICK_MS 1000
#define SLOTS 16384 /* more than the keepers of any policy */

int watch_open(struct watch *watch, struct error *err)
{
	struct sigevent wake = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
	void *shared = mmap(NULL, SLOTS * sizeof *watch->slots, PROT_READ | PROT_WRITE,
	                    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED || timer_create(CLOCK_MONOTONIC, &wake, &watch->alarm) < 0)
		return fail_errno(err, "watch the daemon's processes");
	watch->slots = shared;
	return 0;
}

struct watch_slot *watch_find_slot(struct watch *watch)
{
	size_t i = 0;
	while (i < watch->slots_used && watch->slots[i].pid)
		i++;
	if (i == SLOTS)
		return NULL;
	watch->slots_used += i == watch->slots_used;
	watch->slots[i].silence = 0;
	return &watch->slots[i];
}

void watch_forget(struct watch *watch, pid_t pid)
{
	for (size_t i = 0; i < watch->slots_used; i++)
		if (watch->slots[i].pid == pid)
			watch->slots[i].pid = 0;
}

/* An id that has not been reaped is still its process's. */
static void signal_child(pid_t pid, int number)
{
	if (pid > 0)
		kill(pid, number);
}

static void wake_workers(const struct watch *watch)
{
	signal_child(watch->api->pid, SIGCONT);
	signal_child(watch->egress->pid, SIGCONT);
	signal_child(watch->inspector->pid, SIGCONT);
}

void watch_wake_all(const struct watch *watch)
{
	wake_workers(watch);
	for (size_t i = 0; i < watch->slots_used; i++)
		signal_child(watch->slots[i].pid, SIGCONT);
}

void watch_hear_inspector(struct watch *watch)
{
	char echo;
	if (recv(watch->inspector->channel, &echo, 1, MSG_DONTWAIT) == 0)
		close_fd(&watch->inspector->channel); /* its exit status will say why */
	watch->inspector->silence = 0;

	/* Its children, for one that is stopped would not die of its alarm. */
	if (watch->inspector->pid)
		kill(-watch->inspector->pid, SIGCONT);
}

static void deal_with(const char *name, pid_t pid, int64_t silence)
{
	if (silence == SILENCE_WOKEN || silence == SILENCE_FATAL)
		fprintf(stderr, "refbox: the %s has been silent for %d s, and is sent %s\n", name,
		        (int)silence, silence == SILENCE_WOKEN ? "SIGCONT" : "SIGKILL");
	if (silence >= SILENCE_WOKEN)
		signal_child(pid, silence >= SILENCE_FATAL ? SIGKILL : SIGCONT);
}

static void tell(const struct worker *worker, char byte)
{
	send(worker->channel, &byte, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void tick(struct watch *watch)
{
	struct worker *api = watch->api;
	struct worker *inspector = watch->inspector;
	timer_settime(watch->alarm, 0, &(struct itimerspec){.it_value.tv_sec = SILENCE_WOKEN},
	              NULL);
	for (struct watch_slot *slot = watch->slots; slot < watch->slots + watch->slots_used;
	     slot++)
		if (slot->pid)
			deal_with("keeper of a sandbox", slot->pid, ++slot->silence);

	/* Upgrading a large log takes the API process long, before its first word. */
	api->silence += watch->api_has_begun;
	if (inspector->silence++ == 0)
		tell(inspector, 0);

	/* The API process counts by another timer, and no second may be skipped. */
	watch->egress->silence = MIN(watch->egress->silence + 1, watch->egress_silence);
	deal_with(api->name, api->pid, api->silence);
	deal_with(inspector->name, inspector->pid, inspector->silence);
	deal_with(watch->egress->name, watch->egress->pid, watch->egress->silence);
	if (api->silence >= SILENCE_WOKEN) /* it may be waiting to write to another */
		wake_workers(watch);
	if (watch->api_has_begun)
		tell(api, inspector->silence >= SILENCE_NOTICED ? NOTICE_INSPECTOR_SILENT
		                                                : NOTICE_PULSE);
}

int watch_advance(struct watch *watch)
{
	int64_t left = watch->tick_at - clock_ms();
	if (left > 0)
		return (int)left;
	tick(watch);
	watch->tick_at = clock_ms() + TICK_MS;
	return TICK_MS;
}
