#include "reference-sandbox/sharing/board.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/jsonin.h"
#include "common/text.h"
#include "reference-sandbox/json/compact.h"
#include "reference-sandbox/supervisor/protocol.h"

#define RECORD_PREFIX "replica-"
#define KEY_SIZE 32
#define MAX_AMOUNT (INT64_C(1) << 42) /* more than any quota, and no sum of them overflows */
#define MAX_TENANTS 4096
#define MAX_BLOCKS 1024
#define MAX_BLOCK_BYTES (256 << 10) /* a ConfigMap holds 1 MiB, and creates need room too */
#define TO_THE_SECOND (sizeof "2030-01-31T12:00:00" - 1)

const char *const board_rations[RATIONS] = {"sandboxes", "export_bytes"};
const char *const board_states[REPLICA_UNKNOWN + 1] = {"serving", "draining", "stopped", NULL};

static int check_amounts(struct jnode amounts, struct error *err)
{
	const char *tenant;
	json_t *value;
	int64_t amount;
	TRY(jnode_object(amounts, NULL, err));
	if (json_object_size(amounts.value) > MAX_TENANTS)
		return jnode_fail(amounts, err, "has too many tenants");
	json_object_foreach (amounts.value, tenant, value)
		if (!json_is_integer(value) || (amount = json_integer_value(value)) < 0 ||
		    amount > MAX_AMOUNT)
			return jnode_fail(jnode_get(amounts, tenant), err, "is not an amount");
	return 0;
}

static int check_record(struct jnode record, struct error *err)
{
	const char *text;
	int state;
	TRY(jnode_string(jnode_get(record, "address"), LISTENER_TEXT_SIZE - 1, &text, err));
	if (text[strspn(text, "0123456789abcdef.:[]")])
		return jnode_fail(jnode_get(record, "address"), err, "is not an address");
	TRY(jnode_string(jnode_get(record, "pod"), 255, &text, err));
	TRY(jnode_string(jnode_get(record, "started"), CLOCK_STAMP_SIZE - 1, &text, err));
	TRY(jnode_choice(jnode_get(record, "state"), board_states, &state, err));
	for (enum ration ration = 0; ration < RATIONS; ration++)
		TRY(check_amounts(jnode_get(record, board_rations[ration]), err));
	return 0;
}

static int check_holds(struct jnode holds, struct error *err)
{
	const char *name;
	json_t *hold;
	json_object_foreach (holds.value, name, hold)
		if (!json_is_object(hold))
			return jnode_fail(jnode_get(holds, name), err, "must be an object");
	return 0;
}

static int read_part(json_t *board, const char *key, const json_t *text, struct error *err)
{
	bool is_record = text_starts_with(key, RECORD_PREFIX);
	if (!is_record && strcmp(key, BOARD_KILLS) != 0 && strcmp(key, BOARD_BLOCKS) != 0)
		return 0;
	if (!json_is_string(text))
		return fail(err, EINVAL, "%s: must be text", key);
	AUTO_JDOC struct jdoc part = {0};
	TRY(jdoc_parse(&part, key, 0, json_string_value(text), json_string_length(text), err));
	TRY(jnode_object(jdoc_root(&part), NULL, err));
	TRY((is_record ? check_record : check_holds)(jdoc_root(&part), err));
	return json_object_set(board, key, part.root) < 0 ? fail(err, ENOMEM, "out of memory") : 0;
}

int board_read(const json_t *configmap, json_t **out, char version[BOARD_VERSION_SIZE],
               struct error *err)
{
	const char *key;
	json_t *text;
	const char *given = jtext(json_object_get(configmap, "metadata"), "resourceVersion");
	AUTO_JSON json_t *board = json_object();
	if (!board)
		return fail(err, ENOMEM, "out of memory");
	if (!*given || strlen(given) >= BOARD_VERSION_SIZE)
		return fail(err, EINVAL, "it has no resourceVersion");
	json_object_foreach (json_object_get(configmap, "data"), key, text)
		TRY(read_part(board, key, text, err));
	snprintf(version, BOARD_VERSION_SIZE, "%s", given);
	*out = TAKE_PTR(board);
	return 0;
}

json_t *board_difference(const json_t *from, json_t *to)
{
	const char *key;
	json_t *part;
	AUTO_JSON json_t *data = json_object();
	json_object_foreach (to, key, part) {
		if (json_equal(part, json_object_get(from, key)))
			continue;
		AUTO_FREE char *text = json_dumps(part, JSON_COMPACT);
		if (json_object_set_new(data, key, json_string(text)) < 0)
			return NULL;
	}
	return TAKE_PTR(data);
}

static const char *key_of(int ordinal, char out[KEY_SIZE])
{
	snprintf(out, KEY_SIZE, RECORD_PREFIX "%d", ordinal);
	return out;
}

json_t *board_record(const json_t *board, int ordinal)
{
	char key[KEY_SIZE];
	return json_object_get(board, key_of(ordinal, key));
}

int board_set_record(json_t *board, int ordinal, json_t *record)
{
	char key[KEY_SIZE];
	return json_object_set_new(board, key_of(ordinal, key), record) < 0 ? -ENOMEM : 0;
}

enum replica_state board_state(const json_t *board, int ordinal)
{
	const char *name = jtext(board_record(board, ordinal), "state");
	enum replica_state state = 0;
	while (board_states[state] && strcmp(board_states[state], name) != 0)
		state++;
	return state;
}

int64_t board_held_at(const json_t *board, int ordinal, enum ration ration, const char *tenant)
{
	const char *name;
	json_t *amount;
	int64_t sum = 0;
	json_t *amounts = json_object_get(board_record(board, ordinal), board_rations[ration]);
	if (tenant)
		return json_integer_value(json_object_get(amounts, tenant));
	json_object_foreach (amounts, name, amount)
		sum += json_integer_value(amount);
	return sum;
}

int64_t board_held(const json_t *board, enum ration ration, const char *tenant)
{
	int64_t sum = 0;
	for (int ordinal = 0; ordinal < MAX_REPLICAS; ordinal++)
		sum += board_held_at(board, ordinal, ration, tenant);
	return sum;
}

static json_t *renew(const json_t *old, json_t *hold)
{
	json_t *renewed = json_copy(hold);
	json_object_set(renewed, "since", json_object_get(old, "since"));
	if (!*jtext(hold, "note"))
		json_object_set(renewed, "note", json_object_get(old, "note"));
	return renewed;
}

int board_set_hold(json_t *board, const char *kind, const char *name, json_t *hold)
{
	json_t *before = json_object_get(board, kind);
	const json_t *old = json_object_get(before, name);
	if (!hold && !old)
		return -ENOENT;
	AUTO_JSON json_t *holds = before ? json_copy(before) : json_object();
	if ((hold ? json_object_set_new(holds, name, renew(old, hold))
	          : json_object_del(holds, name)) < 0)
		return -ENOMEM;
	if (hold && strcmp(kind, BOARD_BLOCKS) == 0 &&
	    (json_object_size(holds) > MAX_BLOCKS || compact_size(holds) > MAX_BLOCK_BYTES))
		return -ENOSPC;
	return json_object_set(board, kind, holds) < 0 ? -ENOMEM : 0;
}

static bool ended_after(const json_t *container, const char *which, const char *started)
{
	const json_t *end = json_object_get(json_object_get(container, which), "terminated");
	return strncmp(jtext(end, "finishedAt"), started, TO_THE_SECOND) > 0;
}

/*
 * A pod's status lags, so it may still tell of the crash before the one who wrote the record. Only
 * an end after that one's start counts. Both times are from the node's clock.
 */
bool board_is_outlived(const json_t *record, const json_t *pod)
{
	if (!pod)
		return true;
	const char *uid = jtext(json_object_get(pod, "metadata"), "uid");
	if (*uid && strcmp(uid, jtext(record, "pod")) != 0)
		return true;

	size_t i;
	json_t *container;
	bool has_ended = false;
	const char *started = jtext(record, "started");
	json_array_foreach (json_object_get(json_object_get(pod, "status"), "containerStatuses"), i,
	                    container) {
		if (json_object_get(json_object_get(container, "state"), "running"))
			return false;
		has_ended |= ended_after(container, "state", started) ||
		             ended_after(container, "lastState", started);
	}
	return has_ended;
}
