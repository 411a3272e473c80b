/* Reading, listing, moving and removing files. upload.c writes them. */
#include <string.h>
#include <time.h>

#include "common/cleanup.h"
#include "reference-sandbox/api/sending.h"
#include "reference-sandbox/e2b/e2b.h"
#include "reference-sandbox/e2b/exchange.h"
#include "reference-sandbox/e2b/translate.h"
#include "reference-sandbox/requests/bodies.h"

#define MAX_ENTRIES 20000 /* in one answer, at all depths together */

struct visit {
	struct exchange exchange;
	char path[E2B_PATH_SIZE]; /* that the answer is about, or that is being listed */
	struct spool *file;

	/* Of a listing. */
	json_t *entries;
	json_t *folders; /* still to be listed, each as [path, depth] */
	json_int_t depth;
};

static void release(struct exchange *exchange)
{
	struct visit *visit = (struct visit *)exchange;
	spool_free(visit->file);
	json_decref(visit->entries);
	json_decref(visit->folders);
}

static json_t *name_entry(const char *path)
{
	AUTO_JSON json_t *shown = e2b_show_path(path);
	const char *slash = shown ? strrchr(json_string_value(shown), '/') : NULL;
	return slash ? json_pack("{ss sO}", "name", slash + 1, "path", shown) : NULL;
}

/* As ls writes them. The code's user owns all that is in the workspace. */
static json_t *describe_entry(const char *path, const json_t *entry)
{
	static const struct {
		const char *own, *type;
		char letter;
	} kinds[] = {{"file", "FILE_TYPE_FILE", '-'},
	             {"folder", "FILE_TYPE_DIRECTORY", 'd'},
	             {"link", "FILE_TYPE_SYMLINK", 'L'},
	             {"other", "FILE_TYPE_UNSPECIFIED", '?'}};
	char permissions[] = "-rwxrwxrwx", stamp[32];
	size_t kind = 0;
	long mode = strtol(jtext(entry, "mode"), NULL, 8);
	time_t modified = json_integer_value(json_object_get(entry, "modified"));
	while (kind + 1 < ARRAY_LEN(kinds) && strcmp(kinds[kind].own, jtext(entry, "type")) != 0)
		kind++;
	*permissions = kinds[kind].letter;
	for (int bit = 0; bit < 9; bit++)
		if (!(mode & 0400 >> bit))
			permissions[1 + bit] = '-';
	strftime(stamp, sizeof stamp, "%FT%TZ", gmtime_r(&modified, &(struct tm){0}));

	AUTO_JSON json_t *described = name_entry(path);
	json_t *facts =
		json_pack("{ss sO sI ss ss ss ss}", "type", kinds[kind].type, "size",
	                  json_object_get(entry, "size"), "mode", (json_int_t)mode, "permissions",
	                  permissions, "owner", "user", "group", "user", "modifiedTime", stamp);
	return json_object_update_new(described, facts) < 0 ? NULL : TAKE_PTR(described);
}

static void reply_entry(struct exchange *exchange, json_t *entry)
{
	exchange_reply(exchange, json_pack("{so}", "entry", entry));
}

static void on_described(struct exchange *exchange, enum outcome outcome, json_t *fields)
{
	AUTO_JSON json_t *result = fields;
	if (outcome == OUTCOME_DONE)
		reply_entry(exchange, describe_entry(((struct visit *)exchange)->path,
		                                     json_object_get(result, "data")));
	else
		exchange_refuse(exchange, outcome, TAKE_PTR(result));
}

/* The move has happened, whether or not the task may look at its result. */
static void on_moved_described(struct exchange *exchange, enum outcome outcome, json_t *fields)
{
	if (outcome == OUTCOME_DONE) {
		on_described(exchange, outcome, fields);
		return;
	}
	json_decref(fields);
	reply_entry(exchange, name_entry(((struct visit *)exchange)->path));
}

static void on_moved(struct exchange *exchange, enum outcome outcome, json_t *fields)
{
	static const struct exchange_steps steps = {.ended = on_moved_described};
	if (outcome != OUTCOME_DONE) {
		exchange_refuse(exchange, outcome, fields);
		return;
	}
	json_decref(fields);
	exchange->steps = &steps;
	exchange_operate(exchange, "stat_file",
	                 json_pack("{ss}", "path", ((struct visit *)exchange)->path));
}

static void on_made(struct exchange *exchange, enum outcome outcome, json_t *fields)
{
	if (outcome != OUTCOME_DONE) {
		exchange_refuse(exchange, outcome, fields);
		return;
	}
	json_decref(fields);
	json_t *entry = name_entry(((struct visit *)exchange)->path);
	json_object_set_new(entry, "type", json_string("FILE_TYPE_DIRECTORY"));
	reply_entry(exchange, entry);
}

static bool was_missing(enum outcome outcome, const json_t *fields)
{
	return outcome == OUTCOME_FILE_ERROR && strcmp(jtext(fields, "reason"), "not_found") == 0;
}

static void on_removed(struct exchange *exchange, enum outcome outcome, json_t *fields)
{
	exchange_acknowledge(exchange, was_missing(outcome, fields) ? OUTCOME_DONE : outcome,
	                     fields);
}

static int add_entries(struct visit *visit, const json_t *data)
{
	size_t i;
	const json_t *entry;
	bool is_top = strcmp(visit->path, ".") == 0;
	int rc = 0;
	json_array_foreach (json_object_get(data, "entries"), i, entry) {
		AUTO_JSON json_t *path = json_sprintf("%s%s%s", is_top ? "" : visit->path,
		                                      is_top ? "" : "/", jtext(entry, "name"));
		if (!path)
			return -ENOMEM;
		rc |= json_array_append_new(visit->entries,
		                            describe_entry(json_string_value(path), entry));
		if (visit->depth > 1 && strcmp(jtext(entry, "type"), "folder") == 0)
			rc |= json_array_append_new(visit->folders,
			                            json_pack("[OI]", path, visit->depth - 1));
	}
	return rc < 0 ? -ENOMEM : 0;
}

static void list_next(struct visit *visit)
{
	AUTO_JSON json_t *next = json_incref(json_array_get(visit->folders, 0));
	json_t *path = json_array_get(next, 0);
	if (!next) {
		exchange_reply(&visit->exchange, json_pack("{sO}", "entries", visit->entries));
		return;
	}
	json_array_remove(visit->folders, 0);
	snprintf(visit->path, sizeof visit->path, "%s", json_string_value(path));
	visit->depth = json_integer_value(json_array_get(next, 1));
	exchange_operate(&visit->exchange, "list_folder", json_pack("{sO}", "path", path));
}

/* The protocol cannot say that a listing was cut short. Code may remove a folder meanwhile. */
static void on_listed(struct exchange *exchange, enum outcome outcome, json_t *fields)
{
	struct visit *visit = (struct visit *)exchange;
	AUTO_JSON json_t *result = fields;
	const json_t *data = json_object_get(result, "data");
	if (outcome != OUTCOME_DONE &&
	    !(was_missing(outcome, result) && json_array_size(visit->entries)))
		exchange_refuse(exchange, outcome, TAKE_PTR(result));
	else if (add_entries(visit, data) < 0)
		exchange_refuse(exchange, OUTCOME_UNAVAILABLE, NULL);
	else if (json_is_true(json_object_get(data, "truncated")) ||
	         json_array_size(visit->entries) > MAX_ENTRIES)
		exchange_refuse(exchange, OUTCOME_RESOURCE_LIMIT,
		                json_pack("{ss}", "message", "there are too many entries to list"));
	else
		list_next(visit);
}

/* Parses a request, and reads the path that `key` gives. Answers it itself if it returns NULL. */
static struct visit *begin(const struct call *call, struct jdoc *body, const char *key,
                           const struct exchange_steps *steps)
{
	struct error err;
	struct visit *visit =
		e2b_parse(call, body) ? exchange_new(call, sizeof *visit, steps) : NULL;
	if (!visit || e2b_read_path(jnode_get(jdoc_root(body), key), visit->path, &err) == 0)
		return visit;
	e2b_refuse_unread(call->request, -EINVAL, &err);
	exchange_free(&visit->exchange);
	return NULL;
}

static void act_on_path(const struct call *call, const char *tool,
                        const struct exchange_steps *steps)
{
	AUTO_JDOC struct jdoc body = {0};
	struct visit *visit = begin(call, &body, "path", steps);
	if (visit)
		exchange_operate(&visit->exchange, tool, json_pack("{ss}", "path", visit->path));
}

static void describe(struct call *call)
{
	static const struct exchange_steps steps = {.ended = on_described};
	act_on_path(call, "stat_file", &steps);
}

static void make_folder(struct call *call)
{
	static const struct exchange_steps steps = {.ended = on_made};
	act_on_path(call, "make_folder", &steps);
}

static void remove_path(struct call *call)
{
	static const struct exchange_steps steps = {.ended = on_removed};
	act_on_path(call, "remove_file", &steps);
}

static void move(struct call *call)
{
	static const struct exchange_steps steps = {.ended = on_moved};
	struct error err;
	char from[E2B_PATH_SIZE];
	AUTO_JDOC struct jdoc body = {0};
	struct visit *visit = begin(call, &body, "destination", &steps);
	if (visit && e2b_read_path(jnode_get(jdoc_root(&body), "source"), from, &err) < 0) {
		e2b_refuse_unread(call->request, -EINVAL, &err);
		exchange_free(&visit->exchange);
	} else if (visit) {
		exchange_operate(&visit->exchange, "move_file",
		                 json_pack("{ss ss}", "path", from, "to", visit->path));
	}
}

static void list(struct call *call)
{
	static const struct exchange_steps steps = {.ended = on_listed, .release = release};
	AUTO_JDOC struct jdoc body = {0};
	struct visit *visit = begin(call, &body, "path", &steps);
	if (!visit)
		return;
	visit->entries = json_array();
	visit->folders = json_pack("[[sI]]", visit->path,
	                           json_integer_value(json_object_get(body.root, "depth")));
	if (visit->folders)
		list_next(visit);
	else
		exchange_refuse(&visit->exchange, OUTCOME_UNAVAILABLE, NULL);
}

static void on_download(struct peer *peer, struct spool *inspected)
{
	((struct visit *)peer)->file = inspected;
}

static void on_read(struct exchange *exchange, enum outcome outcome, json_t *fields)
{
	if (outcome != OUTCOME_DONE) {
		exchange_refuse(exchange, outcome, fields);
		return;
	}
	json_decref(fields);
	sending_start(exchange->request, TAKE_PTR(((struct visit *)exchange)->file));
	exchange_free(exchange);
}

static void download(struct call *call)
{
	static const struct exchange_steps steps = {
		.ended = on_read, .download = on_download, .release = release};
	struct error err = {"the query needs a path, in percent-encoded UTF-8"};
	char path[E2B_PATH_SIZE];
	struct visit *visit;
	AUTO_JSON json_t *query = body_read_query(call->request->query);
	if (!*jtext(query, "path") || e2b_resolve_path(jtext(query, "path"), path, &err) < 0)
		e2b_refuse_unread(call->request, -EINVAL, &err);
	else if ((visit = exchange_new(call, sizeof *visit, &steps)))
		exchange_operate(&visit->exchange, "download_file",
		                 json_pack("{ss}", "path", path));
}

const struct route e2b_file_routes[] = {
	{"GET", "/files", TOKEN, SMALL_BODY, download},
	{"POST", "/filesystem.Filesystem/Stat", TOKEN, SMALL_BODY, describe},
	{"POST", "/filesystem.Filesystem/ListDir", TOKEN, SMALL_BODY, list},
	{"POST", "/filesystem.Filesystem/MakeDir", TOKEN, SMALL_BODY, make_folder},
	{"POST", "/filesystem.Filesystem/Move", TOKEN, SMALL_BODY, move},
	{"POST", "/filesystem.Filesystem/Remove", TOKEN, SMALL_BODY, remove_path},
	{0},
};
