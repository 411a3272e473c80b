/* What gather.h makes of the answers. */
#include <string.h>

#include "common/cleanup.h"
#include "common/jsonin.h"
#include "common/text.h"
#include "reference-sandbox/cluster/gather.h"

static int merge_member(json_t *merged, const char *key, json_t *value)
{
	json_t *have = json_object_get(merged, key);
	if (json_is_array(have))
		return json_array_extend(have, value);
	json_int_t sum;
	if (json_is_integer(have))
		return __builtin_add_overflow(json_integer_value(have), json_integer_value(value),
		                              &sum)
		               ? -1
		               : json_integer_set(have, sum);
	return have && !json_is_true(value) ? 0
	                                    : json_object_set_new(merged, key, json_copy(value));
}

json_t *gather_merge(const struct gathering *gathering)
{
	const char *key;
	json_t *value;
	AUTO_JSON json_t *merged = json_object();
	for (size_t i = 0; i < gathering->count; i++) {
		if (gathering->parts[i].status != 200)
			continue;
		json_object_foreach (gathering->parts[i].body, key, value)
			if (merge_member(merged, key, value) < 0)
				return NULL;
	}
	return TAKE_PTR(merged);
}

static bool was_heard(const struct gathering *gathering, const struct part *part)
{
	return part->status == 200 ||
	       (gathering->plan->may_lack && (part->status == 404 || part->status == 410));
}

/* If all refuse a request alike, the fault is the client's. */
static bool is_refused_by_all(const struct gathering *gathering)
{
	int status = gathering->count ? gathering->parts[0].status : 0;
	for (size_t i = 0; i < gathering->count; i++)
		if (gathering->parts[i].status != status)
			return false;
	return status >= 400 && status < 500;
}

json_t *gather_failure(const struct gathering *gathering)
{
	AUTO_BUF struct buf message = BUF_INIT(1024);
	AUTO_JSON json_t *missed = json_array();
	bool has_failed = gathering->is_unshared;
	bool is_clients_fault = is_refused_by_all(gathering);
	if (has_failed)
		buf_puts(&message, SHARED_UNREADABLE);
	for (size_t i = 0; i < gathering->count && !is_clients_fault; i++) {
		char name[REPLICA_LABEL_SIZE];
		const struct part *part = &gathering->parts[i];
		if (was_heard(gathering, part))
			continue;
		has_failed = true;
		json_array_append_new(
			missed, json_string(cluster_name(gathering->cluster, part->ordinal, name)));
		buf_printf(&message, "%sreplica %s was missed: %s", message.len ? "; " : "", name,
		           part->failure ? part->failure : jtext(part->body, "message"));
	}
	if (!has_failed)
		return json_null();
	char shown[1024];
	return json_pack("{ss ss sO}", "error", "unavailable", "message",
	                 text_printable(shown, sizeof shown, buf_str(&message), message.len),
	                 "missed", missed);
}

bool gather_refuse(const struct gathering *gathering, json_t *done)
{
	json_t *failure = gather_failure(gathering);
	if (!json_is_null(failure)) {
		json_object_update_missing(failure, done);
		json_object_del(failure, "status");
		cluster_refuse(gathering->request, failure);
		return true;
	}

	/* "Gone" says more than "not found". */
	const struct part *telling = NULL;
	for (const struct part *part = gathering->parts; part < gathering->parts + gathering->count;
	     part++) {
		if (part->status == 200)
			return false;
		telling = !telling || part->status > telling->status ? part : telling;
	}
	if (telling)
		http_reply_json(gathering->request, telling->status, json_incref(telling->body));
	return telling;
}

void gather_answer(struct gathering *gathering)
{
	AUTO_JSON json_t *merged = gather_merge(gathering);
	if (!gather_refuse(gathering, merged))
		http_reply_json(gathering->request, 200, TAKE_PTR(merged));
}

struct ranked {
	json_t *value;
	size_t index;
	int (*compare)(const json_t *a, const json_t *b);
};

static int by_rank(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;
	int order = a->compare(a->value, b->value);
	return order ? order : (a->index > b->index) - (a->index < b->index);
}

bool gather_sort(json_t *array, int (*compare)(const json_t *a, const json_t *b))
{
	size_t count = json_array_size(array);
	AUTO_FREE struct ranked *ranks = calloc(count + 1, sizeof *ranks);
	if (!ranks || !array)
		return false;
	for (size_t i = 0; i < count; i++)
		ranks[i] = (struct ranked){json_incref(json_array_get(array, i)), i, compare};
	qsort(ranks, count, sizeof *ranks, by_rank);
	for (size_t i = 0; i < count; i++)
		json_array_set_new(array, i, ranks[i].value);
	return true;
}
