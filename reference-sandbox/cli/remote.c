#include "reference-sandbox/cli/remote.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"

#define PATIENCE_SEC 120
#define SHARED_OPTIONS 4

int remote_parse(struct remote *remote, int argc, char **argv, const struct command_option *own,
                 size_t count, struct error *err)
{
	struct command_option options[COMMAND_MAX_OPTIONS] = {
		{"url", &remote->options.url, NULL},
		{"key-file", &remote->options.key_file, NULL},
		{"ca-file", &remote->options.ca_file, NULL},
		{"json", NULL, &remote->json},
	};
	memcpy(options + SHARED_OPTIONS, own, count * sizeof *own);
	return command_arguments(argc, argv, options, SHARED_OPTIONS + count, &remote->words, err);
}

enum status remote_open(struct remote *remote, const char *role)
{
	struct error err;
	char key_file[64];
	snprintf(key_file, sizeof key_file, DEFAULT_STATE "/%s.key", role);
	int rc = client_open(&remote->client, remote->options, key_file, &err);
	return rc < 0 ? status_report(STATUS_USAGE, &err) : STATUS_OK;
}

enum status remote_ask(struct remote *remote, const char *path, json_t *body, json_t **answer)
{
	struct client_reply reply;
	client_call(
		&remote->client,
		(struct client_request){.path = path, .body = body, .timeout_sec = PATIENCE_SEC},
		&reply);
	if (reply.status == 200) {
		*answer = reply.body;
		return STATUS_OK;
	}
	json_decref(reply.body);
	return status_report(reply.status / 100 == 4 ? STATUS_USAGE : STATUS_UNABLE, &reply.error);
}

enum status remote_usage(const char *text)
{
	struct error err;
	error_format(&err, "usage: refbox %s", text);
	return status_report(STATUS_USAGE, &err);
}

static void print_text(const char *text, size_t len)
{
	size_t size = 4 * len + 8;
	AUTO_FREE char *shown = malloc(size);
	fputs(shown ? text_printable(shown, size, text, len) : "(out of memory)", stdout);
}

void remote_print_value(json_t *value)
{
	if (json_is_string(value)) {
		print_text(json_string_value(value), json_string_length(value));
		return;
	}
	AUTO_FREE char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
	fputs(text ? text : "-", stdout);
}

void remote_print_json(json_t *value)
{
	remote_print_value(value);
	putchar('\n');
}

static void print_field(const char *key, json_t *value)
{
	print_text(key, strlen(key));
	putchar('\t');
	remote_print_json(value);
}

void remote_print_fields(const struct remote *remote, json_t *object)
{
	const char *key;
	json_t *value;
	if (remote->json) {
		remote_print_json(object);
		return;
	}
	json_object_foreach (object, key, value) {
		for (size_t i = 0; i < json_array_size(value); i++)
			print_field(key, json_array_get(value, i));
		if (!json_array_size(value))
			print_field(key, json_is_array(value) ? NULL : value);
	}
}

void remote_print_table(const struct remote *remote, json_t *rows, const char *const columns[])
{
	if (remote->json) {
		remote_print_json(rows);
		return;
	}
	for (const char *const *column = columns; *column; column++)
		printf("%s%c", *column, column[1] ? '\t' : '\n');
	for (size_t i = 0; i < json_array_size(rows); i++)
		for (const char *const *column = columns; *column; column++) {
			remote_print_value(json_object_get(json_array_get(rows, i), *column));
			putchar(column[1] ? '\t' : '\n');
		}
}
