#include <string.h>

#include "common/cleanup.h"
#include "common/memory.h"
#include "common/text.h"
#include "harness/cli/cli.h"
#include "harness/cli/draft.h"
#include "harness/settings/formats.h"
#include "harness/target/options.h"
#include "harness/target/target.h"
#include "harness/target/target_file.h"
#include "reports/terminal.h"

#define DEFAULT_PRESET "bubblewrap"
#define SUFFIX ".json"
#define DRIVER_SUFFIX "-driver"

static const char help[] =
	"Usage: sandproof new-target NAME [--preset PRESET] [-- COMMAND...]\n"
	"       sandproof new-target NAME --preset PRESET --settings FILE [--image PATH]\n"
	"       sandproof new-target NAME --driver\n"
	"Writes the target file NAME.json in the current folder, ready to run and to change.\n"
	"\n"
	"  --preset PRESET  the preset that it extends; default NAME if that is a preset, and\n"
	"                   otherwise " DEFAULT_PRESET "\n"
	"  --settings FILE  your own settings for that preset, such as Codex's config.toml. The policy\n"
	"                   is derived from them, and a copy without credentials is written too.\n"
	"                   For Kubernetes, each file of your manifests\n"
	"  --image PATH     your own image: a folder, or an archive such as `docker save` writes\n"
	"  --driver         also write the script NAME-driver, to fill in with an SDK or a CLI\n"
	"\n"
	"With a COMMAND, the file describes that sandbox of your own. The probe's arguments are\n"
	"added at its end, unless it has {command}.\n";

struct request {
	char name[TARGET_MAX_NAME + 1];
	const char *preset; /* NULL with a command alone */
	char **command;     /* ends with NULL; may be empty */
	const char *image;  /* or NULL */
	bool has_driver;
	struct settings *settings; /* holds the target file, even if there are none */
};

static int read_name(struct request *request, const char *given, struct error *err)
{
	char safe[sizeof request->name + 8];
	size_t len = strlen(given) - (text_ends_with(given, SUFFIX) ? strlen(SUFFIX) : 0);
	snprintf(request->name, sizeof request->name, "%.*s", (int)len, given);
	text_printable(safe, sizeof safe, given, len);
	if (len == 0 || strchr(given, '/') || strchr(".-", *given) ||
	    strcmp(safe, request->name) != 0)
		return fail(
			err, EINVAL,
			"the name must be a plain file name of up to %d bytes, with no folder, such as our-sandbox",
			TARGET_MAX_NAME);
	return 0;
}

static int read_request(struct request *request, int argc, char **argv, struct error *err)
{
	static const struct option options[] = {{"help", no_argument, NULL, 'h'},
	                                        {"preset", required_argument, NULL, 'p'},
	                                        {"settings", required_argument, NULL, 's'},
	                                        {"image", required_argument, NULL, 'i'},
	                                        {"driver", no_argument, NULL, 'd'},
	                                        {0}};
	int own = 1;
	while (own < argc && strcmp(argv[own], "--") != 0)
		own++;
	request->command = argv + own + (own < argc);
	for (int letter; (letter = cli_next_option(own, argv, options, NULL, err));) {
		if (letter == 'd')
			request->has_driver = true;
		else if (letter == 'p')
			request->preset = optarg;
		else if (letter == 'i')
			request->image = optarg;
		else if (letter == 's')
			TRY(formats_add_file(request->settings, optarg, err));
		else
			return letter;
	}
	if (optind != own - 1)
		return fail(
			err, EINVAL,
			"new-target takes one name, such as our-sandbox; a command goes after --");
	TRY(read_name(request, argv[optind], err));

	if (request->settings->count && (request->has_driver || *request->command))
		return fail(err, EINVAL,
		            "--settings is for a preset, and takes no --driver and no command");
	if (request->has_driver)
		return request->preset || *request->command
		               ? fail(err, EINVAL, "--driver takes no preset and no command")
		               : 0;

	AUTO_JDOC struct jdoc doc = {0};
	if (request->preset && layers_open_preset(&doc, request->preset, err) < 0)
		return fail_context(err, EINVAL, "--preset %s", request->preset);
	if (!request->preset && !*request->command)
		request->preset = layers_open_preset(&doc, request->name, err) == 0
		                          ? request->name
		                          : DEFAULT_PRESET;
	return 0;
}

/* The command runs in the workspace, so a program of the current folder needs that folder's name.
 */
static int add_command(json_t *file, char *const *command, struct error *err)
{
	bool has_mark = false;
	AUTO_JSON json_t *words = json_array();
	for (char *const *word = command; *word; word++) {
		bool is_local = word == command && strchr(*word, '/') && !strchr("/{", **word);
		const char *rest = *word + (is_local && text_starts_with(*word, "./") ? 2 : 0);
		has_mark |= strcmp(*word, TARGET_COMMAND_MARK) == 0;
		if (json_array_append_new(
			    words, json_sprintf("%s%s", is_local ? "{target_dir}/" : "", rest)) < 0)
			return fail(err, EINVAL, "the command's word \"%s\" is not UTF-8", *word);
	}
	if (!has_mark)
		json_array_append_new(words, json_string(TARGET_COMMAND_MARK));
	return json_object_set_new(file, "profiles", json_pack("{sO}", "offline", words));
}

/* Spells out what people most often change, with the values that the preset has. */
static void add_settings(json_t *file, const struct target *preset, bool keeps_command)
{
	json_t *allow = json_object_get(preset->doc.root, "allow");
	json_object_set_new(file, "level", json_integer(preset->level));
	if (allow)
		json_object_set(file, "allow", allow);

	if (json_object_get(preset->doc.root, "policy"))
		json_object_set(file, "policy", json_object_get(preset->doc.root, "policy"));

	AUTO_JSON json_t *limits = json_object();
	for (int i = 0; i < LIMIT_COUNT; i++)
		if (preset->limits.claimed[i])
			json_object_set_new(limits, limit_names[i],
			                    json_integer(preset->limits.value[i]));
	if (json_object_size(limits))
		json_object_set(file, "limits", limits);
	if (keeps_command && layers_mention(&preset->layers, OPTIONS_MARK)) {
		json_object_set_new(file, "without", json_array());
		json_object_set_new(file, "options", json_array());
	}
}

static int compose(const struct request *request, struct draft *draft, struct error *err)
{
	struct settings *settings = request->settings;
	json_t *file = json_pack("{si ss}", "format", TARGET_FORMAT, "name", request->name);
	settings->target = file;
	settings->name = request->name;
	settings->preset = request->preset;
	if (request->preset) {
		struct target preset;
		json_object_set_new(file, "extends", json_string(request->preset));
		int rc = target_load(&preset, request->preset, err);
		if (rc == 0)
			add_settings(file, &preset, !*request->command);
		target_free(&preset);
		TRY(rc);
	} else if (request->has_driver) {
		json_object_update_new(
			file,
			json_pack("{ss si s[o] s[]}", "kind", "driver", "level", 1, "driver",
		                  json_sprintf("{target_dir}/%s" DRIVER_SUFFIX, request->name),
		                  "allow"));
	} else {
		json_object_update_new(file, json_pack("{ss si}", "kind", "command", "level", 1));
	}
	if (*request->command)
		TRY(add_command(file, request->command, err));
	if (request->image && access(request->image, F_OK) < 0)
		return fail(err, EINVAL,
		            "--image %s: %s; write an image to an archive with `docker save`",
		            request->image, strerror(errno));
	if (request->image && json_object_set_new(file, "image", json_string(request->image)) < 0)
		return fail(err, EINVAL, "--image: the path is not UTF-8");
	if (settings->count)
		TRY(formats_translate(settings, err));

	AUTO_FREE char *text = json_dumps(file, JSON_INDENT(2));
	snprintf(draft->name, sizeof draft->name, "%s" SUFFIX, request->name);
	draft_add_json(draft, "target", text);
	buf_puts(&draft->text, "\n");
	return 0;
}

static void print_remarks(const struct terminal *terminal, json_t *remarks)
{
	const char *sentence;
	json_t *remark;
	json_object_foreach (remarks, sentence, remark) {
		AUTO_BUF struct buf text = BUF_INIT(SETTINGS_MAX_SIZE);
		settings_phrase(sentence, remark, &text);
		terminal_field(terminal, json_object_get(remark, "bears") ? "differs" : "note",
		               buf_str(&text));
	}
}

static void describe(const struct request *request, const struct target *target, const char *name)
{
	const json_t *words = json_array_size(target->commands)
	                              ? json_array_get(target->commands, 0)
	                              : target->start;
	AUTO_BUF struct buf line = BUF_INIT(4 * PATH_MAX);
	for (size_t i = 0; i < json_array_size(words); i++)
		buf_printf(&line, "%s%s", i ? " " : "",
		           json_string_value(json_array_get(words, i)));

	struct terminal terminal = terminal_open(stdout);
	if (request->has_driver)
		printf("Wrote %s, and %s" DRIVER_SUFFIX
		       ", which drives bubblewrap until you change it.\n",
		       name, request->name);
	else
		printf("Wrote %s.\n", name);
	if (request->preset)
		terminal_field(&terminal, "extends", request->preset);
	if (line.len)
		terminal_field(&terminal, "runs", buf_str(&line));
	const char *copy;
	json_t *text;
	json_object_foreach (request->settings->beside, copy, text)
		terminal_field(&terminal, "settings", copy);
	print_remarks(&terminal, request->settings->remarks);
	puts("Test it:");
	buf_reset(&line);
	draft_add_program(&line);
	buf_puts(&line, " run --target ");
	text_append_shell_word(&line, name);
	draft_print_command(buf_str(&line));
}

/* Writes the target file with those that go beside it: the driver, or copies of settings. */
static int write_all(const struct request *request, const struct draft *target, struct error *err)
{
	json_t *beside = request->settings->beside;
	AUTO_FREE struct draft *drafts = must(calloc(2 + json_object_size(beside), sizeof *drafts));
	struct draft *next = drafts;
	*next++ = *target;
	if (request->has_driver) {
		*next = (struct draft){.mode = 0777, .text = BUF_INIT(TARGET_MAX_SIZE)};
		snprintf(next->name, sizeof next->name, "%s" DRIVER_SUFFIX, request->name);
		buf_puts(&next++->text, draft_template("driver.sh"));
	}
	const char *name;
	json_t *text;
	json_object_foreach (beside, name, text) {
		*next = (struct draft){.mode = 0666, .text = BUF_INIT(json_string_length(text))};
		snprintf(next->name, sizeof next->name, "%s", name);
		buf_append(&next++->text, json_string_value(text), json_string_length(text));
	}

	int rc = drafts_write(drafts, next - drafts, err);
	while (--next > drafts)
		buf_free(&next->text);
	return rc;
}

static int create(const struct request *request, struct draft *draft, struct target *target,
                  struct error *err)
{
	TRY(compose(request, draft, err));
	if (target_parse(target, draft->name, &draft->text, err) < 0)
		return fail_context(err, EINVAL, "nothing was written");
	TRY(write_all(request, draft, err));
	describe(request, target, draft->name);
	return 0;
}

int cli_new_target(int argc, char **argv)
{
	struct error err;
	AUTO_SETTINGS struct settings settings = {0};
	struct request request = {.settings = &settings};
	int rc = read_request(&request, argc, argv, &err);
	if (rc != 0)
		return rc == 'h' ? cli_help(help) : cli_fail(rc, &err);

	struct draft draft = {.mode = 0666, .text = BUF_INIT(TARGET_MAX_SIZE)};
	struct target target = {0};
	rc = create(&request, &draft, &target, &err);
	target_free(&target);
	buf_free(&draft.text);
	return rc < 0 ? cli_fail(rc, &err) : 0;
}
