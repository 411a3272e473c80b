/* /metrics: every replica's samples, each with a label that names its replica. */
#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/cluster/gather.h"

#define MAX_SCRAPES 4 /* anyone may ask, and each costs every replica a request */
#define MAX_TEXT (16 << 20)
#define TIMEOUT_SEC 6

static json_t *label(const char *sample, const char *replica)
{
	int end = (int)strcspn(sample, "} ");
	return json_sprintf(sample[end] == '}' ? "%.*s,replica=\"%s\"%s" : "%.*s{replica=\"%s\"}%s",
	                    end, sample, replica, sample + end);
}

/* Prometheus wants a metric's samples together. `families` is {its HELP line: [its other lines]}.
 */
static void add_samples(json_t *families, const char *text, const char *replica)
{
	AUTO_FREE char *copy = strdup(text);
	json_t *family = NULL;
	bool is_new = false;
	for (char *line, *rest = copy; (line = strsep(&rest, "\n"));) {
		if (text_starts_with(line, "# HELP ")) {
			is_new = !json_object_get(families, line);
			if (is_new)
				json_object_set_new(families, line, json_array());
			family = json_object_get(families, line);
		} else if (*line == '#' ? is_new : *line) {
			json_array_append_new(family, *line == '#' ? json_string(line)
			                                           : label(line, replica));
		}
	}
}

static void answer(struct gathering *gathering)
{
	AUTO_BUF struct buf text = BUF_INIT(MAX_TEXT);
	AUTO_JSON json_t *families = json_object();
	gathering->cluster->scrapes--;
	buf_puts(&text, "# HELP refbox_replica_up Whether the replica answered.\n"
	                "# TYPE refbox_replica_up gauge\n");
	for (size_t i = 0; i < gathering->count; i++) {
		char name[REPLICA_LABEL_SIZE];
		const struct part *part = &gathering->parts[i];
		buf_printf(&text, "refbox_replica_up{replica=\"%s\"} %d\n",
		           cluster_name(gathering->cluster, part->ordinal, name),
		           part->status == 200);
		if (part->status == 200)
			add_samples(families, json_string_value(part->body), name);
	}

	size_t i;
	const char *help;
	json_t *family, *line;
	json_object_foreach (families, help, family) {
		buf_printf(&text, "%s\n", help);
		json_array_foreach (family, i, line)
			buf_printf(&text, "%s\n", json_string_value(line));
	}
	if (text.overflowed)
		http_reply_json(gathering->request, 503, NULL);
	else
		http_reply(gathering->request, 200, NULL, "text/plain; version=0.0.4", text.data,
		           text.len);
}

/* The board as it was last read will do. */
static void scrape(struct call *call)
{
	static const struct gather_plan plan = {REACH_RUNNING, .is_text = true,
	                                        .timeout_sec = TIMEOUT_SEC,
	                                        .path = "/metrics/replica", .finish = answer};
	if (call->cluster->scrapes >= MAX_SCRAPES) {
		http_reply_error(call->request, 503, "unavailable",
		                 "too many clients are asking for this");
		return;
	}
	struct gathering *gathering = gather_new(call, &plan, NULL);
	if (!gathering)
		return;
	call->cluster->scrapes++;
	gather_send(gathering, 0);
}

const struct route cluster_metric_routes[] = {
	{"GET", "/metrics", ANYONE, SMALL_BODY, scrape},
	{0},
};
