#include "harness/target/options.h"

#include <string.h>

#include "common/text.h"
#include "harness/terms/template.h"

static const char *word_at(const json_t *options, size_t index)
{
	return json_string_value(json_array_get(options, index));
}

/* An option's values are what follows it, after "=" or up to the next word with a dash. */
static int leave_out(json_t *options, struct jnode node, struct error *err)
{
	const char *name;
	TRY(jnode_string(node, 256, &name, err));
	size_t len = strlen(name);
	size_t before = json_array_size(options);
	bool dropping = false;
	for (size_t i = 0; i < json_array_size(options);) {
		const char *word = word_at(options, i);
		if (*word == '-')
			dropping = text_starts_with(word, name) && (!word[len] || word[len] == '=');
		if (dropping)
			json_array_remove(options, i);
		else
			i++;
	}
	if (json_array_size(options) < before)
		return 0;

	AUTO_BUF struct buf known = BUF_INIT(700);
	for (size_t i = 0; i < before; i++)
		if (*word_at(options, i) == '-')
			buf_printf(&known, " %s", word_at(options, i));
	return jnode_fail(node, err, "\"%s\" is not among the preset's options:%s", name,
	                  known.len ? buf_str(&known) : " it has none");
}

bool options_place(const json_t *words, json_t *options, json_t *out)
{
	bool placed = false;
	size_t i;
	json_t *word;
	json_array_foreach (words, i, word) {
		bool is_mark = strcmp(json_string_value(word), OPTIONS_MARK) == 0;
		if (is_mark)
			json_array_extend(out, options);
		else
			json_array_append(out, word);
		placed |= is_mark;
	}
	return placed;
}

int options_gather(const struct layers *layers, const json_t *names, json_t *options,
                   struct error *err)
{
	for (size_t layer = 0; layer <= layers->count; layer++) {
		struct jnode without = layers_get(layers, layer, "without");
		struct jnode added = layers_get(layers, layer, "options");
		if (without.value)
			TRY(jnode_array(without, 0, OPTIONS_MAX, err));
		for (size_t i = 0; i < json_array_size(without.value); i++)
			TRY(leave_out(options, jnode_at(without, i), err));

		if (added.value)
			TRY(jnode_array(added, 0, OPTIONS_MAX, err));
		for (size_t i = 0; i < json_array_size(added.value); i++) {
			struct jnode word = jnode_at(added, i);
			TRY(template_check(word, names, false, err));
			if (strstr(word_at(added.value, i), "{command}") ||
			    strstr(word_at(added.value, i), OPTIONS_MARK))
				return jnode_fail(word, err,
				                  "only a profile has a {command} and {options}");
			json_array_append(options, word.value);
		}
	}
	return 0;
}
