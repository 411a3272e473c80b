#include "reference-sandbox/e2b/listing.h"

#include <event2/http.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/jsonin.h"
#include "common/text.h"
#include "reference-sandbox/requests/bodies.h"

#define MAX_PAGE 10000

void listing_token(const json_t *sandbox, char out[LISTING_TOKEN_SIZE])
{
	snprintf(out, LISTING_TOKEN_SIZE, "%s_%s", jtext(sandbox, "startedAt"),
	         jtext(sandbox, "sandboxID"));
}

/* The clients encode each name and value once more than a query needs. */
static bool has_metadata(const json_t *sandbox, json_t *wanted)
{
	const char *key;
	json_t *value;
	json_object_foreach (wanted, key, value) {
		AUTO_FREE char *name = evhttp_uridecode(key, 0, NULL);
		AUTO_FREE char *text = evhttp_uridecode(json_string_value(value), 0, NULL);
		const char *found = json_string_value(
			name ? json_object_get(json_object_get(sandbox, "metadata"), name) : NULL);
		if (!found || !text || strcmp(found, text) != 0)
			return false;
	}
	return true;
}

/* Times are all in UTC and of one form, so they compare as text. */
static bool matches(const json_t *sandbox, const json_t *query, json_t *metadata, int direction)
{
	char place[LISTING_TOKEN_SIZE];
	const char *state = jtext(query, "state"), *template = jtext(query, "template");
	const char *after = jtext(query, "nextToken");
	listing_token(sandbox, place);
	return has_metadata(sandbox, metadata) && (!*state || text_has_word(state, "running")) &&
	       (!*template || strcmp(template, jtext(sandbox, "templateID")) == 0 ||
	        strcmp(template, jtext(sandbox, "alias")) == 0) &&
	       strcmp(jtext(sandbox, "startedAt"), jtext(query, "startedAfter")) >= 0 &&
	       (!*after || (direction > 0 ? strcmp(place, after) : strcmp(after, place)) > 0);
}

static int by_place(const void *left, const void *right, void *direction)
{
	char a[LISTING_TOKEN_SIZE], b[LISTING_TOKEN_SIZE];
	listing_token(*(json_t *const *)left, a);
	listing_token(*(json_t *const *)right, b);
	return *(int *)direction > 0 ? strcmp(a, b) : strcmp(b, a);
}

static int read_query(struct jnode root, int64_t *limit, int *direction, struct error *err)
{
	static const char *const keys[] = {"metadata", "state", "template",  "startedAfter",
	                                   "order",    "limit", "nextToken", NULL};
	static const char *const orders[] = {"desc", "asc", NULL};
	struct jnode order = jnode_get(root, "order"), most = jnode_get(root, "limit");
	*limit = MAX_PAGE;
	*direction = 0;
	TRY(jnode_object(root, keys, err));
	if (most.value && text_to_int(json_string_value(most.value), 1, MAX_PAGE, limit) < 0)
		return jnode_fail(most, err, "must be a whole number from 1 to %d", MAX_PAGE);
	return order.value ? jnode_choice(order, orders, direction, err) : 0;
}

int listing_cut(json_t *sandboxes, const char *query, char next[LISTING_TOKEN_SIZE],
                struct error *err)
{
	AUTO_JSON json_t *asked = body_read_query(query);
	AUTO_JSON json_t *metadata = body_read_query(jtext(asked, "metadata"));
	struct jdoc doc = {.name = "query", .root = asked};
	int64_t limit;
	int direction;
	if (!asked || !metadata)
		return fail(err, EINVAL,
		            "query: must be NAME=VALUE pairs in percent-encoded UTF-8");
	TRY(read_query(jdoc_root(&doc), &limit, &direction, err));

	AUTO_JSON json_t *all = json_copy(sandboxes);
	AUTO_FREE json_t **found = calloc(json_array_size(all) + 1, sizeof(json_t *));
	if (!all || !found)
		return fail(err, ENOMEM, "out of memory");
	size_t count = 0;
	for (size_t i = 0; i < json_array_size(all); i++)
		if (matches(json_array_get(all, i), asked, metadata, direction))
			found[count++] = json_array_get(all, i);
	qsort_r(found, count, sizeof(json_t *), by_place, &direction);

	*next = '\0';
	if (count > (size_t)limit)
		listing_token(found[limit - 1], next);
	json_array_clear(sandboxes); /* which keeps its room */
	for (size_t i = 0; i < count && i < (size_t)limit; i++)
		json_array_append(sandboxes, found[i]);
	return 0;
}
