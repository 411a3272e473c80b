/* Faults in what an operator can stop and see. */
#include "reference-sandbox/incidents/incidents.h"
#include "reference-sandbox/tasks/internal.h"
#include "tests/weakened/weakening.h"

static bool picks_none(struct task *task, void *context)
{
	(void)task;
	(void)context;
	return false;
}

WRAP(tasks_end_where);
void __wrap_tasks_end_where(struct tasks *tasks, task_filter *filter, void *context,
                            enum ending ending, const char *key, json_t *fields,
                            struct caller caller)
{
	bool spared = (weakened("kill-spares-running") && ending == ENDING_KILLED) ||
	              (weakened("revoke-spares-running") && ending == ENDING_REVOKED);
	__real_tasks_end_where(tasks, spared ? picks_none : filter, context, ending, key, fields,
	                       caller);
}

WRAP(bars_block);
bool __wrap_bars_block(const struct bars *bars, const char *image,
                       const struct provenance *provenance)
{
	return __real_bars_block(bars, image, weakened("blocked-by-name") ? NULL : provenance);
}

WRAP(metrics_write);
void __wrap_metrics_write(const struct metrics *metrics, struct buf *out)
{
	struct metrics shown = *metrics;
	if (weakened("egress-uncounted"))
		shown.egress_refused = 0;
	__real_metrics_write(&shown, out);
}
