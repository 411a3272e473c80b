/* One task's life: its create, what its sandbox reports, and its end. */
#include <sodium.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "reference-sandbox/sharing/shared.h"
#include "reference-sandbox/tasks/admit.h"
#include "reference-sandbox/tasks/charges.h"
#include "reference-sandbox/tasks/pool.h"
#include "reference-sandbox/tasks/share.h"
#include "reference-sandbox/tasks/token.h"

#define RETRY_AFTER_SEC 1

void task_refuse(struct task *task, enum outcome outcome, json_t *fields)
{
	struct caller creator = task->creator;
	task->creator = (struct caller){0};
	task_end(task, ENDING_TERMINATED);
	tasks_answer(task->tasks, creator, outcome, fields);
}

static void log_denial(struct tasks *tasks, const char *tenant, const char *mission_id,
                       const char *reason)
{
	audit_append(tasks->audit, audit_daemon_chain(tasks->audit), "policy_deny",
	             json_pack("{ss ss so}", "tenant", tenant, "mission_id", mission_id, "reason",
	                       json_string_nocheck(reason)));
}

/* Returns the fields of the answer. */
static json_t *deny_blocked(struct tasks *tasks, const char *tenant, const char *mission_id)
{
	tasks->metrics.denials[DENIAL_POLICY]++;
	log_denial(tasks, tenant, mission_id, "blocked");
	return json_pack("{ss ss}", "reason", "blocked", "message",
	                 "an operator has blocked this version of the image or of the runtime");
}

static void on_claimed(void *context)
{
	struct task *task = context;
	struct tasks *tasks = task->tasks;
	const struct provenance *from = &task->box->provenance;
	const char *id = task->box->id;
	if (bars_block(&tasks->bars, task_requested(task, "image"), from)) {
		task_refuse(task, OUTCOME_POLICY_DENIED,
		            deny_blocked(tasks, task->tenant->name,
		                         task_requested(task, "mission_id")));
		return;
	}

	char token[TOKEN_SIZE];
	token_create(token, task->record.token_digest);
	snprintf(task->record.chain.id, sizeof task->record.chain.id, "%s", id);
	snprintf(task->record.tenant, sizeof task->record.tenant, "%s", task->tenant->name);
	audit_begin(tasks->audit, &task->record);
	task->open = true;
	task->opened_at = clock_ms();
	task->expires_at = task->opened_at + 1000 * task->lifetime_sec;
	tasks_set_timer(task->expiry, task->expires_at);
	tasks_observe_runtime(tasks, NULL);

	json_t *event =
		json_pack("{ss ss ss ss ss ss ss}", "sandbox_id", id, "image_digest",
	                  from->image_digest, "image_origin", from->image_origin, "runtime",
	                  from->runtime, "runtime_digest", from->runtime_digest, "seccomp_digest",
	                  from->seccomp_digest, "apparmor", from->apparmor);
	if (json_object_update(event, task->description) < 0)
		json_decref(TAKE_PTR(event));
	task_log(task, "create", event);
	tasks_answer(tasks, task->creator, OUTCOME_CREATED,
	             json_pack("{ss ss ss s{so}}", "sandbox_id", id, "status", "ready",
	                       "execution_token", token, "endpoints", "exec",
	                       json_sprintf("/v1/sandboxes/%s/exec", id)));
	sodium_memzero(token, sizeof token);
}

static void close_task(struct task *task)
{
	struct tasks *tasks = task->tasks;
	const struct box *box = task->box;
	int64_t lifetime = clock_ms() - task->opened_at;
	if (box->usage.oom_kills || (!task->ending && box->usage.refused_forks))
		task->ending = ENDING_RESOURCE_LIMIT;
	if (!task->ending) {
		struct error why = box->failure;
		error_prepend(&why, "%s failed", box->id);
		error_print("refbox", &why);
		task->ending = ENDING_FAILURE;
	}

	operations_abandon(task);
	tasks->metrics.endings[task->ending]++;
	metrics_observe(&tasks->metrics.lifetimes, lifetime);
	audit_seal(tasks->audit, &task->record.chain,
	           json_pack("{ss sI sI sI}", "reason", ending_names[task->ending], "lifetime_ms",
	                     (json_int_t)lifetime, "cpu_ms", (json_int_t)box->usage.cpu_ms,
	                     "peak_bytes", (json_int_t)box->usage.peak_bytes));
	tasks_commit(tasks);
	task_answer_terminators(task);
}

static void free_task(struct task *task)
{
	if (task->expiry)
		event_free(task->expiry);
	if (task->review)
		event_free(task->review);
	if (task->annex)
		task->free_annex(task->annex);
	json_decref(task->variables);
	json_decref(task->metadata);
	json_decref(task->notes);
	policy_free_rights(&task->rights);
	json_decref(task->description);
	policy_unref(task->policy);
	free(task);
}

static void retire(struct task *task)
{
	LIST_REMOVE(task, link);
	if (task->tasks->shared)
		shared_release(task->tasks->shared, NULL, NULL);
	free_task(task);
}

static void refuse_killed(struct tasks *tasks, struct caller caller)
{
	tasks->metrics.denials[DENIAL_KILLED]++;
	tasks_answer(tasks, caller, OUTCOME_KILLED,
	             json_pack("{ss}", "message", "an operator has thrown the kill switch"));
}

/* The cause may quote the host's paths, so it goes to the operator and not to the caller. */
static void fail_to_open(struct task *task, const struct error *cause)
{
	struct tasks *tasks = task->tasks;
	if (!task->ending) {
		/* /healthz now fails, and may keep creates away: the pool's boots must mend it. */
		if (tasks->runtime == RUNTIME_WORKS && !tasks->draining)
			pool_reset(tasks->pool, tasks->policy);
		tasks->metrics.launch_failures++;
		tasks_observe_runtime(tasks, cause);
	}
	if (task->ending == ENDING_KILLED)
		refuse_killed(tasks, task->creator);
	else
		tasks_refuse(tasks, task->creator, OUTCOME_UNAVAILABLE,
		             "a sandbox could not be started");
}

static void on_gone(void *context)
{
	struct task *task = context;
	if (task->open)
		close_task(task);
	else if (task->creator.answer)
		fail_to_open(task, &task->box->failure);
	retire(task);
}

static const struct box_owner task_owner = {
	.claimed = on_claimed,
	.frame = charges_on_frame,
	.event = charges_on_event,
	.traced = charges_on_traced,
	.starved = charges_on_starved,
	.network = charges_on_network,
	.settled = charges_on_settled,
	.gone = on_gone,
};

static void on_expiry(evutil_socket_t fd, short what, void *context)
{
	(void)fd, (void)what;
	task_end(context, ENDING_EXPIRED);
}

/* A task holds its place until its sandbox has really gone. */
static bool has_room(const struct tasks *tasks, const struct policy_tenant *tenant)
{
	return tasks_count(tasks, NULL) < tasks->policy->max_sandboxes &&
	       tasks_count(tasks, tenant->name) < tenant->budgets.sandboxes;
}

/* A variable's value may be a secret. */
static json_t *names_of(json_t *variables)
{
	const char *name;
	json_t *value, *names = json_array();
	json_object_foreach (variables, name, value)
		json_array_append_new(names, json_string(name));
	return names;
}

static json_t *describe(const struct task *task, const struct task_request *request,
                        const struct terms *terms)
{
	json_t *secrets = json_array();
	for (size_t i = 0; i < request->secret_count; i++)
		json_array_append_new(secrets, json_string(request->secrets[i]));
	const struct policy_allowance *gate = &terms->allowance;
	return json_pack(
		"{ss ss ss ss so sI ss s{sI sI sI sI sI sI sI sI sI sI sI sI} so so* so*}",
		"tenant", task->tenant->name, "mission_id", request->mission_id, "image",
		request->image, "network", request->allowlist ? "allowlist" : "none", "secrets",
		secrets, "policy_version", (json_int_t)task->policy->version, "policy_digest",
		task->policy->digest, "limits", "timeout_sec", (json_int_t)terms->timeout_sec,
		"lifetime_sec", (json_int_t)terms->lifetime_sec, "cpu_mc",
		(json_int_t)terms->cpu_mc, "mem_mb", (json_int_t)terms->mem_mb, "processes",
		(json_int_t)terms->shape.processes, "workspace_mb",
		(json_int_t)terms->shape.workspace_mb, "files", (json_int_t)terms->shape.files,
		"tool_calls", (json_int_t)gate->tool_calls, "retries", (json_int_t)gate->retries,
		"tokens", (json_int_t)gate->tokens, "breaker_failures",
		(json_int_t)gate->breaker_failures, "breaker_cooldown_sec",
		(json_int_t)gate->breaker_cooldown_sec, "rights",
		json_deep_copy(task->rights.source), "hosts", json_deep_copy(request->hosts), "env",
		json_object_size(request->variables) ? names_of(request->variables) : NULL);
}

/* Odd sizes pass the pool by, or one tenant could keep every other's warm sandboxes out of it. */
static int find_box(struct task *task, const struct terms *terms, struct error *err)
{
	struct tasks *tasks = task->tasks;
	if (terms->usual_shape)
		return pool_take(tasks->pool, &terms->shape, &task_owner, task, &task->box, err);
	tasks->metrics.pool_misses++;
	return box_launch(&tasks->fleet, &terms->shape, &task_owner, task, &task->box, err);
}

/* NULL for want of memory. */
static struct task *make_task(struct tasks *tasks, const struct policy_tenant *tenant,
                              const struct task_request *request, const struct terms *terms,
                              struct caller caller)
{
	struct error ignored;
	struct task *task = malloc(sizeof *task);
	if (!task)
		return NULL;
	*task = (struct task){.tasks = tasks,
	                      .policy = policy_ref(tasks->policy),
	                      .tenant = tenant,
	                      .timeout_sec = terms->timeout_sec,
	                      .lifetime_sec = terms->lifetime_sec,
	                      .variables = json_incref(request->variables),
	                      .metadata = json_incref(request->metadata),
	                      .budget.limits = terms->allowance,
	                      .creator = caller,
	                      .review = evtimer_new(tasks->fleet.base, charges_on_review, task),
	                      .expiry = evtimer_new(tasks->fleet.base, on_expiry, task)};
	TAILQ_INIT(&task->operations);
	if (policy_read_rights(request->rights, &task->rights, &ignored) == 0)
		task->description = describe(task, request, terms);
	if (!task->expiry || !task->review || !task->description)
		free_task(TAKE_PTR(task));
	return task;
}

/* A task that is not yet among the live ones. */
struct candidate {
	struct task *task;
	struct terms terms;
};

/* Answers the caller if it returns true. */
static bool is_killed(struct tasks *tasks, const char *tenant, const char *mission_id,
                      struct caller caller)
{
	if (!bars_kill(&tasks->bars, tenant))
		return false;
	log_denial(tasks, tenant, mission_id, "killed");
	refuse_killed(tasks, caller);
	return true;
}

/* Answers the creator if it returns false. `claimed` is what came of its claim on the cluster. */
static bool may_start(struct task *task, int claimed)
{
	struct tasks *tasks = task->tasks;
	const char *mission_id = task_requested(task, "mission_id");
	const char *obstacle = claimed == -EIO ? SHARED_UNREADABLE : tasks_closed(tasks);
	if (obstacle) {
		tasks_refuse(tasks, task->creator, OUTCOME_UNAVAILABLE, obstacle);
	} else if (is_killed(tasks, task->tenant->name, mission_id, task->creator)) {
		return false;
	} else if (bars_block(&tasks->bars, task_requested(task, "image"), NULL)) {
		tasks_answer(tasks, task->creator, OUTCOME_POLICY_DENIED,
		             deny_blocked(tasks, task->tenant->name, mission_id));
	} else if (claimed < 0 || !has_room(tasks, task->tenant)) {
		tasks->metrics.denials[DENIAL_CAPACITY]++;
		task->creator.answer(task->creator.context, OUTCOME_CAPACITY,
		                     json_pack("{si}", "retry_after", RETRY_AFTER_SEC));
	} else {
		return true;
	}
	return false;
}

static void launch(void *context, int claimed)
{
	struct error err;
	AUTO_FREE struct candidate *candidate = context;
	struct task *task = candidate->task;
	const struct terms *terms = &candidate->terms;
	if (!may_start(task, claimed)) {
		if (task->tasks->shared && claimed == 0)
			shared_release(task->tasks->shared, NULL, NULL);
		free_task(task);
		return;
	}
	LIST_INSERT_HEAD(&task->tasks->live, task, link);
	if (find_box(task, terms, &err) < 0) {
		fail_to_open(task, &err);
		retire(task);
		return;
	}
	box_claim(task->box, terms->mem_mb, terms->cpu_mc, &terms->grant);
}

/* A replica's kill switches and blocks are up to date only once its claim has been answered. */
void tasks_create(struct tasks *tasks, const struct policy_tenant *tenant,
                  const struct task_request *request, struct caller caller)
{
	struct error err;
	struct terms terms;
	const char *obstacle = tasks_closed(tasks);
	if (obstacle) {
		tasks_refuse(tasks, caller, OUTCOME_UNAVAILABLE, obstacle);
		return;
	}
	if (!share_admits(tasks, tenant->name, caller))
		return;
	if (admit_task(tasks->policy, tenant, request, &terms, &err) < 0) {
		if (is_killed(tasks, tenant->name, request->mission_id, caller))
			return;
		log_denial(tasks, tenant->name, request->mission_id, err.text);
		tasks_refuse(tasks, caller, OUTCOME_POLICY_DENIED, err.text);
		return;
	}
	struct candidate *candidate = malloc(sizeof *candidate);
	struct task *task = candidate ? make_task(tasks, tenant, request, &terms, caller) : NULL;
	if (!task) {
		free(candidate);
		tasks_refuse(tasks, caller, OUTCOME_UNAVAILABLE, "out of memory");
		return;
	}
	*candidate = (struct candidate){task, terms};
	struct claim place = {RATION_SANDBOXES, tenant->name, 1, tenant->budgets.sandboxes};
	if (tasks->shared)
		shared_claim(tasks->shared, place, launch, candidate);
	else
		launch(candidate, 0);
}
