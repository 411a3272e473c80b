
#include "harness/check/explain.h"
#include "harness/check/requirements.h"
#include "harness/cli/cli.h"

static const char help[] =
	"Usage: sandproof explain ID [--probes DIR]... [--corpus FILE]... [--target FILE]\n"
	"Says what a check tries, what counts as a breach, and how to fix a failure.\n"
	"ID may be a family or a glob. With --target, it may be a check of that file's policy.\n";

static void explain(const struct terminal *terminal, const struct check *check)
{
	const struct about *about = &check->about;
	AUTO_BUF struct buf text = BUF_INIT(EXPLAIN_MAX_TEXT);
	printf("%s (level %d, %s)\n", about->id, about->level, about->severity);
	terminal_field(terminal, "check", about->title);
	if (check->description)
		terminal_field(terminal, "how", check->description);
	buf_printf(&text, "%s: %s", about->requirement, requirement_text(about->requirement));
	explain_field(terminal, "requires", &text);
	check->kind->explain(check, terminal);
	terminal_field(terminal, "twin", check->twin.title ? check->twin.title : "none");
	explain_add_strings(&text, about->standards, ", ");
	explain_field(terminal, "standards", &text);
	terminal_field(terminal, "fix", about->remedy);
}

int cli_explain(int argc, char **argv)
{
	static const struct option options[] = {CLI_SHARED_OPTIONS, CLI_POLICY_OPTION, {0}};
	struct error err;
	struct cli_selection selection = {0};
	int rc = cli_next_option(argc, argv, options, &selection, &err);
	if (rc == 'h')
		return cli_help(help);
	if (rc == 0 && (optind != argc - 1 || selection.only.count))
		rc = fail(&err, EINVAL,
		          "explain takes one check's id; `sandproof list` shows them");
	if (rc < 0)
		return cli_fail(rc, &err);

	AUTO_CATALOG struct catalog catalog = {0};
	selection.only.items[selection.only.count++] = argv[optind];
	rc = cli_open_catalog(&catalog, &selection, &err);
	if (rc < 0)
		return cli_fail(rc, &err);

	struct terminal terminal = terminal_open(stdout);
	for (size_t i = 0; i < catalog.count; i++) {
		fputs(i ? "\n" : "", stdout);
		explain(&terminal, catalog.checks[i]);
	}
	return 0;
}
