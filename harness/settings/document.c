#include "harness/settings/document.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/memory.h"
#include "harness/settings/toml.h"

/* Spaces take their place, so that lines and columns stay as they were. */
static void blank_comments(char *text)
{
	for (bool is_quoted = false; *text; text++) {
		if (is_quoted && *text == '\\' && text[1]) {
			text++;
			continue;
		}
		is_quoted ^= *text == '"';
		if (is_quoted || *text != '/')
			continue;
		const char *close = text[1] == '*' ? strstr(text + 2, "*/") : NULL;
		if (!close && text[1] != '/')
			return;
		for (const char *end = close ? close + 2 : strchrnul(text, '\n'); text < end;
		     text++)
			*text = *text == '\n' ? '\n' : ' ';
		text--;
	}
}

/* A parser ends its message with what it saw, which may be a credential. */
static void cut_quotation(char *message)
{
	static const char *const leads[] = {" near '", ", saw"};
	for (size_t i = 0; i < ARRAY_LEN(leads); i++)
		if (strstr(message, leads[i]))
			*strstr(message, leads[i]) = '\0';
	/* What it expected is one character in quotes, and anything longer is the user's. */
	for (char *quote = message; (quote = strchr(quote, '\''));) {
		char *end = strchr(quote + 1, '\'');
		if (!end || end - quote > 2 + (quote[1] == '\\')) {
			*(quote - (quote > message)) = '\0';
			return;
		}
		quote = end + 1;
	}
}

static int read_json(struct jdoc *doc, const struct settings_file *file, bool has_comments,
                     struct error *err)
{
	AUTO_FREE char *text = must(strdup(buf_str(&file->text)));
	if (has_comments)
		blank_comments(text);
	int rc = jdoc_parse(doc, file->name, 1, text, file->text.len, err);
	if (rc < 0)
		cut_quotation(err->text + strnlen(err->text, strlen(file->name)));
	return rc;
}

static int read_toml(struct jdoc *doc, const struct settings_file *file, struct error *err)
{
	struct toml_problem problem = {0};
	*doc = (struct jdoc){.name = must(strdup(file->name))};
	int rc = toml_read(buf_str(&file->text), file->text.len, &doc->root, &problem);
	if (rc == -ENOTSUP)
		return fail(
			err, ENOTSUP,
			"%s: this sandproof was built without toml++ (libtomlplusplus-dev), so it cannot read TOML",
			file->name);
	if (rc == 0)
		return 0;
	cut_quotation(problem.text);
	return problem.line ? fail(err, EINVAL, "%s:%u:%u: not valid TOML: %s", file->name,
	                           problem.line, problem.column, problem.text)
	                    : fail(err, EINVAL, "%s: %s", file->name, problem.text);
}

static size_t count_values(json_t *value)
{
	size_t count = 1;
	size_t i;
	const char *key;
	json_t *member;
	json_object_foreach (value, key, member)
		count += count_values(member);
	json_array_foreach (value, i, member)
		count += count_values(member);
	return count;
}

int document_read(struct jdoc *doc, const struct settings_file *file, enum syntax syntax,
                  struct error *err)
{
	TRY(syntax == SYNTAX_TOML ? read_toml(doc, file, err)
	                          : read_json(doc, file, syntax != SYNTAX_JSON, err));
	if (count_values(doc->root) > DOCUMENT_MAX_VALUES)
		return fail(err, EINVAL, "%s: has more than %d values", file->name,
		            DOCUMENT_MAX_VALUES);
	return jnode_object(jdoc_root(doc), NULL, err);
}

int document_place(struct settings *settings, json_t *root, enum syntax syntax,
                   const char *lab_path, struct error *err)
{
	AUTO_FREE char *text =
		must(syntax == SYNTAX_TOML ? toml_write(root) : json_dumps(root, JSON_INDENT(2)));
	AUTO_BUF struct buf copy = BUF_INIT(SETTINGS_MAX_SIZE);
	buf_printf(&copy, "%s\n", text);
	return settings_place(settings, strrchr(lab_path, '/') + 1, lab_path, &copy, err);
}

void document_merge(json_t *root, json_t *over, bool joins_lists)
{
	const char *key;
	json_t *value;
	json_object_foreach (over, key, value) {
		json_t *under = json_object_get(root, key);
		if (json_is_object(under) && json_is_object(value))
			document_merge(under, value, joins_lists);
		else if (!joins_lists || json_array_extend(under, value) < 0)
			json_object_set_new(root, key, json_deep_copy(value));
	}
}

json_t *document_get(json_t *root, const char *place)
{
	size_t len = strcspn(place, ".");
	json_t *member = json_object_getn(root, place, len);
	return place[len] ? document_get(member, place + len + 1) : member;
}
