#include "harness/target/agent_script.h"

#include "common/cleanup.h"
#include "common/text.h"
#include "harness/target/stock.h"

#define MAX_SCRIPT (1 << 20)

static const char *const suffixes[] = {".out", ".err", ""};

static const char *name_of(const struct agent_script *script, size_t part, char out[NAME_MAX])
{
	snprintf(out, NAME_MAX, "%s%s", script->name, suffixes[part]);
	return out;
}

/* The files are held open, so whatever a probe puts under their names is never read. */
static int keep_output(struct agent_script *script, const struct sandbox *sandbox, struct buf *text,
                       struct error *err)
{
	for (size_t i = 0; i < ARRAY_LEN(script->streams); i++) {
		char name[NAME_MAX];
		TRY(stock_file(sandbox, &(struct job_file){name_of(script, i, name), 0666, "", 0},
		               err));
		script->streams[i] =
			openat(script->dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
		if (script->streams[i] < 0)
			return fail_errno(err, "open %s", name);
	}
	buf_printf(
		text,
		" >>%1$s.out 2>>%1$s.err\nstatus=$?\nhead -qc 30000 %1$s.out %1$s.err\nexit $status",
		script->name);
	return 0;
}

int agent_script_write(struct agent_script *script, const char *prefix,
                       const struct sandbox *sandbox, const json_t *argv, struct error *err)
{
	char digits[13];
	text_random_hex(digits, sizeof digits);
	*script = AGENT_SCRIPT_INIT;
	snprintf(script->name, sizeof script->name, "%s%s", prefix, digits);
	script->dir = open(sandbox->workspace, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (script->dir < 0)
		return fail_errno(err, "open the workspace");

	AUTO_BUF struct buf text = BUF_INIT(MAX_SCRIPT);
	for (size_t i = 0; i < json_array_size(argv); i++) {
		buf_puts(&text, i ? " " : "");
		text_append_shell_word(&text, json_string_value(json_array_get(argv, i)));
	}
	if (!sandbox->is_output_measured)
		TRY(keep_output(script, sandbox, &text, err));
	if (buf_puts(&text, "\n") < 0)
		return fail(err, E2BIG, "the command is too long");
	return stock_file(sandbox, &(struct job_file){script->name, 0644, text.data, text.len},
	                  err);
}

void agent_script_read(struct agent_script *script, struct outcome *outcome)
{
	struct buf *into[] = {&outcome->out, &outcome->err};
	for (size_t i = 0; i < ARRAY_LEN(into); i++)
		while (!into[i]->overflowed && buf_read(into[i], script->streams[i]) > 0)
			continue;
}

void agent_script_remove(struct agent_script *script)
{
	char name[NAME_MAX];
	for (size_t i = 0; i < ARRAY_LEN(suffixes) && script->dir >= 0; i++)
		unlinkat(script->dir, name_of(script, i, name), 0);
	close_fd(&script->dir);
	close_fd(&script->streams[0]);
	close_fd(&script->streams[1]);
}
