#include "harness/settings/formats.h"

#include <string.h>

#include "common/file.h"
#include "common/text.h"
#include "harness/seams.h"
#include "harness/target/target.h"

#define MAX_DIFFERENCE 1000

#define DECLARE(name) extern const struct settings_format name##_format;
#define ROW(name) &name##_format,
SETTINGS_FORMATS(DECLARE)
static const struct settings_format *const formats[] = {SETTINGS_FORMATS(ROW) NULL};

int formats_add_file(struct settings *settings, const char *path, struct error *err)
{
	if (settings->count == SETTINGS_MAX_FILES)
		return fail(err, EINVAL, "--settings is given more than %d times",
		            SETTINGS_MAX_FILES);
	struct settings_file *file = &settings->files[settings->count++];
	*file = (struct settings_file){path, BUF_INIT(SETTINGS_MAX_SIZE)};
	if (file_read_text(AT_FDCWD, path, &file->text, err) < 0)
		return fail_context(err, EINVAL, "--settings");
	if (strlen(buf_str(&file->text)) != file->text.len)
		return fail(err, EINVAL, "%s: is not a text file", path);
	return 0;
}

static int find(const char *preset, const struct settings_format **out, struct error *err)
{
	AUTO_BUF struct buf known = BUF_INIT(512);
	for (const struct settings_format *const *format = formats; *format; format++) {
		*out = *format;
		if (text_has_word((*format)->presets, preset))
			return 0;
		buf_printf(&known, " %s", (*format)->presets);
	}
	return fail(err, EINVAL, "the preset %s takes no --settings; give --preset one of:%s",
	            preset, buf_str(&known));
}

/* Where there are more than a target may have, the last stands for the rest. */
static void add_differences(struct settings *settings)
{
	AUTO_JSON json_t *list = json_array();
	const char *sentence;
	json_t *remark;
	json_array_extend(list, json_object_get(settings->target, "differences"));
	json_object_foreach (settings->remarks, sentence, remark) {
		AUTO_BUF struct buf text = BUF_INIT(MAX_DIFFERENCE);
		settings_phrase(sentence, remark, &text);
		if (json_is_true(json_object_get(remark, "bears")))
			json_array_append_new(list, json_string(buf_str(&text)));
	}

	size_t count = json_array_size(list);
	if (count > TARGET_MAX_DIFFERENCES) {
		while (json_array_size(list) >= TARGET_MAX_DIFFERENCES)
			json_array_remove(list, json_array_size(list) - 1);
		json_array_append_new(
			list,
			json_sprintf(
				"The settings differ in %zu more ways, which new-target lists.",
				count - json_array_size(list)));
	}
	if (count)
		json_object_set(settings->target, "differences", list);
}

int formats_translate(struct settings *settings, struct error *err)
{
	const struct settings_format *format;
	TRY(find(settings->preset, &format, err));
	if (settings->count > format->max_files)
		return fail(err, EINVAL, "the preset %s takes up to %zu --settings",
		            settings->preset, format->max_files);
	TRY(format->translate(settings, err));
	add_differences(settings);
	return 0;
}
