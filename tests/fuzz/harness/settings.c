/* The input as each agent's settings. What is accepted must give a target that can run. */
#include <string.h>

#include "common/cleanup.h"
#include "harness/policy/paths.h"
#include "harness/settings/document.h"
#include "harness/settings/formats.h"
#include "harness/target/target_file.h"
#include "tests/fuzz/refbox/fuzz.h"

static void require_target(const struct settings *settings)
{
	static struct target target;
	struct error err;
	AUTO_FREE char *text = json_dumps(settings->target, 0);
	AUTO_JSON json_t *checks = json_array();
	REQUIRE(target_parse(&target, "target", &(struct buf){.data = text, .len = strlen(text)},
	                     &err) == 0);
	REQUIRE(policy_path_checks(&target.policy, true, checks, &err) == 0);
	target_free(&target);
}

static void require_copy(const struct settings *settings, enum syntax syntax)
{
	struct error err;
	AUTO_JDOC struct jdoc doc = {0};
	AUTO_BUF struct buf text = BUF_INIT(SETTINGS_MAX_SIZE);
	buf_puts(&text,
	         json_string_value(json_object_iter_value(json_object_iter(settings->beside))));
	REQUIRE(document_read(&doc, &(struct settings_file){"copy", text}, syntax, &err) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct {
		const char *preset;
		const char *file;
		enum syntax syntax;
	} cases[] = {
		{"codex-sandbox", "/dev/null/config.toml", SYNTAX_TOML},
		{"claude-code", "/dev/null/settings.json", SYNTAX_JSON},
		{"claude-code", "/dev/null/settings.local.json", SYNTAX_JSON},
		{"gemini", "/dev/null/settings.json", SYNTAX_JSON},
		{"srt", "/dev/null/settings.json", SYNTAX_JSON},
	};
	if (memchr(data, 0, size))
		return 0;
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct error err;
		AUTO_SETTINGS struct settings settings = {
			.name = "ours",
			.preset = cases[i].preset,
			.count = 1,
			.files = {{cases[i].file, BUF_INIT(SETTINGS_MAX_SIZE)}},
			.target = json_pack("{ss ss}", "name", "ours", "extends", cases[i].preset),
		};
		buf_append(&settings.files->text, data, size);
		if (formats_translate(&settings, &err) < 0) {
			REQUIRE(strstr(err.text, cases[i].file));
			continue;
		}
		require_target(&settings);
		require_copy(&settings, cases[i].syntax);
	}
	return 0;
}
