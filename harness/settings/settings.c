#include "harness/settings/settings.h"

#include <limits.h>
#include <string.h>

#include "common/text.h"

#define MAX_SETTING 200
#define ROOM_FOR_COUNT 32

void settings_free(struct settings *settings)
{
	for (size_t i = 0; i < settings->count; i++)
		buf_free(&settings->files[i].text);
	json_decref(settings->target);
	json_decref(settings->beside);
	json_decref(settings->remarks);
	*settings = (struct settings){0};
}

static json_t *object_at(json_t **place)
{
	return *place ? *place : (*place = json_object());
}

int settings_place(struct settings *settings, const char *suffix, const char *lab_path,
                   const struct buf *text, struct error *err)
{
	char name[NAME_MAX + 1];
	if (snprintf(name, sizeof name, "%s-%s", settings->name, suffix) >= (int)sizeof name ||
	    text->overflowed)
		return fail(err, EINVAL, "%s would be too long, in its name or its content", name);
	if (json_object_get(settings->beside, name))
		return fail(err, EINVAL, "two files would both be copied to %s", name);
	if (!json_object_get(settings->target, "files"))
		json_object_set_new(settings->target, "files", json_object());
	if (json_object_set_new(json_object_get(settings->target, "files"), lab_path,
	                        json_string(name)) < 0)
		return fail(err, EINVAL, "%s: the file's name is not UTF-8", lab_path);
	json_object_set_new(object_at(&settings->beside), name,
	                    json_stringn_nocheck(buf_str(text), text->len));
	return 0;
}

static json_t *add_remark(struct settings *settings, const char *sentence, const char *setting)
{
	char safe[MAX_SETTING];
	json_t *remarks = object_at(&settings->remarks);
	if (!json_object_get(remarks, sentence))
		json_object_set_new_nocheck(remarks, sentence, json_pack("{s{}}", "on"));
	json_t *remark = json_object_get(remarks, sentence);
	if (setting)
		json_object_set_new(json_object_get(remark, "on"),
		                    text_printable(safe, sizeof safe, setting, strlen(setting)),
		                    json_true());
	return remark;
}

void settings_remark(struct settings *settings, const char *sentence, const char *setting)
{
	add_remark(settings, sentence, setting);
}

void settings_differ(struct settings *settings, const char *sentence, const char *setting)
{
	json_object_set_new(add_remark(settings, sentence, setting), "bears", json_true());
}

void settings_phrase(const char *sentence, json_t *remark, struct buf *out)
{
	json_t *names = json_object_get(remark, "on");
	size_t listed = 0;
	const char *name;
	json_t *unused;
	text_append_utf8(out, sentence, strlen(sentence));
	json_object_foreach (names, name, unused) {
		if (out->len + strlen(name) + ROOM_FOR_COUNT > out->limit)
			break;
		buf_printf(out, "%s%s", listed++ ? ", " : ": ", name);
	}
	if (listed < json_object_size(names))
		buf_printf(out, "%s%zu more", listed ? " and " : ": ",
		           json_object_size(names) - listed);
	buf_puts(out, ".");
}
