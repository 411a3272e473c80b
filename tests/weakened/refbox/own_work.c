/* No faults: a daemon whose own work costs processor time, which is not its sandbox's. */
#include "common/clock.h"
#include "reference-sandbox/governance/gate.h"
#include "reference-sandbox/tasks/operation.h"
#include "tests/weakened/weakening.h"

static void keep_busy(int ms)
{
	for (int64_t end = clock_ms() + ms; clock_ms() < end;)
		continue;
}

WRAP(gate_describe);
void __wrap_gate_describe(struct tasks *tasks, const char *id, uint32_t number,
                          struct caller caller)
{
	if (weakened("costly-looks"))
		keep_busy(30);
	__real_gate_describe(tasks, id, number, caller);
}

static void do_chore(evutil_socket_t fd, short what, void *context)
{
	(void)fd, (void)what, (void)context;
	keep_busy(100);
}

WRAP(operation_start);
void __wrap_operation_start(struct operation *operation, struct exec_request *request,
                            struct operation_terms terms)
{
	if (weakened("one-chore"))
		event_base_once(event_get_base(operation->task->expiry), -1, EV_TIMEOUT, do_chore,
		                NULL, &(struct timeval){.tv_usec = 650000});
	__real_operation_start(operation, request, terms);
}
