/* The rounds of shared.h. */
#include <sodium.h>
#include <string.h>
#include <sys/param.h>

#include "common/cleanup.h"
#include "common/jsonin.h"
#include "reference-sandbox/sharing/internal.h"

#define CURRENT_MS 10000
#define ROUND_MS 10000 /* after which it stops competing with other writers */
#define BACKOFF_US 4000U

struct wish {
	int (*apply)(const struct shared *shared, struct wish *wish, json_t *draft); /* or NULL */
	shared_done *done;
	void *context;
	int rc;

	char *name; /* a tenant's, a hold's, or the start of a replica that died */
	struct claim claim;
	const char *kind;
	json_t *hold;
	bool was_found;
	int ordinal;
	STAILQ_ENTRY(wish) link;
};

static int own_ordinal(const struct shared *shared)
{
	return shared->kube->identity->ordinal;
}

static int apply_claim(const struct shared *shared, struct wish *wish, json_t *draft)
{
	const struct claim *claim = &wish->claim;
	if (!claim->amount)
		return 0;
	if (board_held(draft, claim->ration, wish->name) + claim->amount > claim->limit)
		return -EDQUOT;
	int own = own_ordinal(shared);
	json_t *amounts = json_object_get(board_record(draft, own), board_rations[claim->ration]);
	int64_t held = board_held_at(draft, own, claim->ration, wish->name);
	return json_object_set_new(amounts, wish->name, json_integer(held + claim->amount)) < 0
	               ? -EIO
	               : 0;
}

/* A round may be repeated after its write, and a hold that it has itself removed was there. */
static int apply_hold(const struct shared *shared, struct wish *wish, json_t *draft)
{
	int rc = board_set_hold(draft, wish->kind, wish->name, wish->hold);
	(void)shared;
	wish->was_found |= rc == 0;
	return rc == -ENOENT && wish->was_found ? 0 : rc == -ENOMEM ? -EIO : rc;
}

/* Its exports are still on its volume, and go on counting. */
static int apply_burial(const struct shared *shared, struct wish *wish, json_t *draft)
{
	json_t *record = board_record(draft, wish->ordinal);
	(void)shared;
	if (strcmp(jtext(record, "started"), wish->name) != 0)
		return 0;
	json_t *stopped = json_copy(record);
	if (json_object_update_new(stopped,
	                           json_pack("{ss s{}}", "state", board_states[REPLICA_STOPPED],
	                                     board_rations[RATION_SANDBOXES])) < 0)
		json_decref(TAKE_PTR(stopped));
	return board_set_record(draft, wish->ordinal, stopped);
}

void shared_complain(struct shared *shared, const struct error *why)
{
	struct error line = *why;
	error_prepend(&line, "the shared state cannot be used");
	if (strcmp(why->text, shared->complaint.text) != 0)
		error_print("refbox", &line);
	shared->complaint = *why;
	shared->was_tried = true;
}

static void want_round(struct shared *shared)
{
	shared->is_wanted = true;
	if (!shared->is_in_round)
		evtimer_add(shared->round_timer, &(struct timeval){0});
}

static void end_round(struct shared *shared, const struct error *failure)
{
	if (failure) {
		shared_complain(shared, failure);
	} else {
		if (*shared->complaint.text)
			fputs("refbox: the shared state can be used again\n", stderr);
		*shared->complaint.text = '\0';
		shared->was_tried = shared->has_published = true;
		shared->read_at = clock_ms();
		shared->owner.adopt(shared->owner.context, shared->board);
	}
	while (!STAILQ_EMPTY(&shared->batch)) {
		AUTO_FREE struct wish *wish = STAILQ_FIRST(&shared->batch);
		STAILQ_REMOVE_HEAD(&shared->batch, link);
		if (wish->done)
			wish->done(wish->context, failure ? -EIO : wish->rc);
		json_decref(wish->hold);
		free(wish->name);
	}
	shared->is_in_round = false;
	if (shared->is_wanted)
		want_round(shared);
}

static void try_again(struct shared *shared, uint32_t delay_us)
{
	if (clock_ms() >= shared->round_deadline)
		end_round(shared, &(struct error){"other replicas keep changing it first"});
	else
		evtimer_add(shared->round_timer, &(struct timeval){.tv_usec = delay_us});
}

static void conclude(struct shared *shared)
{
	if (shared->is_doubted)
		try_again(shared, 0);
	else
		end_round(shared, NULL);
}

static void send_request(struct shared *shared, const json_t *patch, kube_done *done)
{
	struct kube_object board = {.api = "api/v1", .kind = "configmaps"};
	snprintf(board.name, sizeof board.name, "%s-state", shared->kube->identity->set);
	kube_ask(shared->kube, &board, patch, done, shared);
}

/* Ends the round if it returns false. */
static bool take_board(struct shared *shared, const struct kube_reply *reply)
{
	struct error err = reply->error;
	json_t *board;
	if (reply->status != 200 || board_read(reply->object, &board, shared->version, &err) < 0) {
		if (reply->status == 200)
			error_prepend(&err, "the ConfigMap %s-state", shared->kube->identity->set);
		end_round(shared, &err);
		return false;
	}
	json_decref(shared->board);
	shared->board = board;
	return true;
}

static void on_written(void *context, const struct kube_reply *reply)
{
	struct shared *shared = context;
	if (reply->status == 409)
		try_again(shared, randombytes_uniform(BACKOFF_US << MIN(shared->conflicts, 6)));
	else if (take_board(shared, reply))
		conclude(shared);
}

static int describe_self(const struct shared *shared, json_t *draft, struct error *err)
{
	const json_t *last = board_record(draft, own_ordinal(shared));
	if (shared->has_published && strcmp(jtext(last, "started"), shared->started) > 0)
		return fail(err, EEXIST, "a replica of the same name has started since this one");
	AUTO_JSON json_t *record =
		json_pack("{ss ss ss ss ss}", "address", shared->kube->identity->address, "pod",
	                  shared->pod, "started", shared->started, "state",
	                  board_states[shared->state], "policy", shared->policy);
	for (enum ration ration = 0; ration < RATIONS; ration++) {
		json_t *amounts = json_object();
		if (json_object_set_new(record, board_rations[ration], amounts) < 0)
			return fail(err, ENOMEM, "out of memory");
		TRY(shared->owner.measure(shared->owner.context, ration, amounts, err));
	}
	if (board_set_record(draft, own_ordinal(shared), TAKE_PTR(record)) < 0)
		return fail(err, ENOMEM, "out of memory");
	return 0;
}

/* Returns false if the wishes change nothing on the board that is known. */
static bool write_draft(struct shared *shared)
{
	struct error err = {"out of memory"};
	struct wish *wish;
	AUTO_JSON json_t *patch = NULL;
	AUTO_JSON json_t *draft = json_copy(shared->board);
	if (draft && describe_self(shared, draft, &err) == 0) {
		STAILQ_FOREACH(wish, &shared->batch, link)
		wish->rc = wish->apply ? wish->apply(shared, wish, draft) : 0;
		patch = json_pack("{s{ss} so}", "metadata", "resourceVersion", shared->version,
		                  "data", board_difference(shared->board, draft));
	}
	if (!patch)
		end_round(shared, &err);
	else if (json_object_size(json_object_get(patch, "data")))
		send_request(shared, patch, on_written);
	else
		return false;
	return true;
}

static void on_read(void *context, const struct kube_reply *reply)
{
	struct shared *shared = context;
	if (take_board(shared, reply) && !write_draft(shared))
		conclude(shared);
}

/* The first attempt writes without reading: if the write is accepted, nothing had changed. */
void rounds_on_timer(evutil_socket_t fd, short what, void *context)
{
	struct shared *shared = context;
	bool is_first = !shared->is_in_round;
	(void)fd, (void)what;
	STAILQ_CONCAT(&shared->batch, &shared->waiting);
	shared->is_in_round = true;
	shared->is_wanted = shared->is_doubted = false;
	shared->conflicts = is_first ? 0 : shared->conflicts + 1;
	if (is_first)
		shared->round_deadline = clock_ms() + ROUND_MS;
	if (!is_first || !shared->board || *shared->complaint.text || !write_draft(shared))
		send_request(shared, NULL, on_read);
}

static void submit(struct shared *shared, struct wish wanted, const char *name)
{
	bool is_awaited = wanted.apply || wanted.done;
	struct wish *wish = is_awaited && shared->count >= 0 ? malloc(sizeof *wish) : NULL;
	if (shared->count >= 0)
		want_round(shared);
	if (wish && (wanted.name = strdup(name))) {
		*wish = wanted;
		STAILQ_INSERT_TAIL(&shared->waiting, wish, link);
		return;
	}
	free(wish);
	json_decref(wanted.hold);
	if (wanted.done)
		wanted.done(wanted.context, -EIO);
}

void shared_read(struct shared *shared, shared_done *done, void *context)
{
	submit(shared, (struct wish){.done = done, .context = context}, "");
}

void shared_release(struct shared *shared, shared_done *done, void *context)
{
	bool is_failing = *shared->complaint.text;
	shared_read(shared, is_failing ? NULL : done, context);
	if (is_failing && done)
		done(context, -EIO);
}

void shared_claim(struct shared *shared, struct claim claim, shared_done *done, void *context)
{
	submit(shared, (struct wish){apply_claim, done, context, .claim = claim}, claim.tenant);
}

void shared_hold(struct shared *shared, const char *kind, const char *name, json_t *hold,
                 shared_done *done, void *context)
{
	submit(shared, (struct wish){apply_hold, done, context, .kind = kind, .hold = hold}, name);
}

void shared_bury(struct shared *shared, int ordinal, const char *started)
{
	submit(shared, (struct wish){apply_burial, .ordinal = ordinal}, started);
}

void shared_doubt(struct shared *shared)
{
	shared->is_doubted = true;
}

void shared_set_state(struct shared *shared, enum replica_state state)
{
	shared->state = state;
	shared_read(shared, NULL, NULL);
}

void shared_set_policy(struct shared *shared, const char *digest)
{
	snprintf(shared->policy, sizeof shared->policy, "%s", digest);
	shared_read(shared, NULL, NULL);
}

bool shared_was_tried(const struct shared *shared)
{
	return shared->was_tried;
}

bool shared_is_current(const struct shared *shared)
{
	return shared->has_published && clock_ms() - shared->read_at < CURRENT_MS;
}

const json_t *shared_board(const struct shared *shared)
{
	return shared->board;
}

int shared_count(const struct shared *shared)
{
	return shared->count;
}
