#include "reference-sandbox/mcp/content.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"

#define MAX_IMAGES_SIZE (CONTENT_MAX_SIZE / 3 * 2) /* of one result, in base64 */
#define MAX_IMAGES 100
#define BASE64_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

static const struct {
	const char *error, *advice;
} advices[] = {
	{"approval_required", "An approver must decide this proposal first. Once it is approved, "
                              "make exactly the same call again."},
	{"gone", "The sandbox has ended, and this session gets no other."},
};

static const struct {
	const char *type, *mark;
	size_t at;
} formats[] = {
	{"image/png", "\x89PNG\r\n\x1a\n", 0},
	{"image/jpeg", "\xff\xd8\xff", 0},
	{"image/gif", "GIF8", 0},
	{"image/webp", "WEBP", 8},
};

json_t *content_failure(const char *error, const char *message)
{
	char text[1024];
	return json_pack("{ss ss ss}", "status", "error", "error", error, "message",
	                 text_printable(text, sizeof text, message, strlen(message)));
}

/*
 * By its first bytes, or NULL. Code chooses these texts, and a client refuses a whole result for
 * one block that is not base64, as a model's API does for one that is not of its type.
 */
static const char *type_of(const json_t *encoded)
{
	enum {
		HEAD_LETTERS = 16
	};
	AUTO_BUF struct buf head = BUF_INIT(HEAD_LETTERS);
	const char *text = json_string_value(encoded);
	size_t len = json_string_length(encoded);
	size_t letters = text ? strspn(text, BASE64_LETTERS) : 0;
	if (letters < HEAD_LETTERS || len % 4 || len - letters > 2 ||
	    letters + strspn(text + letters, "=") != len ||
	    text_decode_base64(&head, text, HEAD_LETTERS) < 0)
		return NULL;
	for (size_t i = 0; i < ARRAY_LEN(formats); i++)
		if (!memcmp(head.data + formats[i].at, formats[i].mark, strlen(formats[i].mark)))
			return formats[i].type;
	return NULL;
}

struct gallery {
	json_t *blocks;
	size_t size;
};

/* Moves an image out of `holder`, and gives `owner` its number, from 1, in its place. */
static bool lift(struct gallery *gallery, json_t *holder, const char *key, json_t *owner)
{
	json_t *encoded = json_object_get(holder, key);
	const char *type = type_of(encoded);
	if (!type || gallery->size + json_string_length(encoded) > MAX_IMAGES_SIZE ||
	    json_array_size(gallery->blocks) == MAX_IMAGES ||
	    json_array_append_new(gallery->blocks, json_pack("{ss sO ss}", "type", "image", "data",
	                                                     encoded, "mimeType", type)) < 0)
		return false;
	gallery->size += json_string_length(encoded);
	json_object_del(holder, key);
	json_object_set_new(owner, "image",
	                    json_integer((json_int_t)json_array_size(gallery->blocks)));
	return true;
}

static void lift_results(struct gallery *gallery, json_t *data)
{
	size_t i;
	json_t *each;
	json_array_foreach (json_object_get(data, "results"), i, each) {
		json_t *forms = json_object_get(each, "data");
		if (lift(gallery, forms, "image/png", each))
			json_object_del(forms, "image/jpeg"); /* the same picture again */
		else
			lift(gallery, forms, "image/jpeg", each);
	}
}

static void lift_file(struct gallery *gallery, json_t *result)
{
	json_t *data = json_object_get(result, "data");
	bool is_whole = !json_is_true(json_object_get(data, "truncated"));
	if (strcmp(jtext(result, "status"), "ok") != 0 ||
	    (is_whole && lift(gallery, data, "content_base64", data)))
		return;
	json_object_update_new(
		result,
		is_whole && !type_of(json_object_get(data, "content_base64"))
			? content_failure("not_an_image", "it is no PNG, JPEG, GIF or WebP file")
			: content_failure("too_large", "the file is too large to be shown"));
	json_object_del(result, "data");
}

/* Text is cut at a whole character, and base64 at a whole group. */
static void shorten(json_t *value, size_t most)
{
	const char *key, *text = json_string_value(value);
	json_t *member;
	if (text && json_string_length(value) > most) {
		size_t len = most - most % 4;
		while (len && (text[len] & 0xc0) == 0x80)
			len--;
		json_string_setn(value, text, len);
	}
	while (json_array_size(value) > most / 32)
		json_array_remove(value, json_array_size(value) - 1);
	for (size_t i = 0; i < json_array_size(value); i++)
		shorten(json_array_get(value, i), most);
	json_object_foreach (value, key, member)
		shorten(member, most);
}

/* As JSON, so that nothing in "data" can pose as another field or as the advice. */
static json_t *assemble(json_t *result, json_t *images)
{
	json_t *advice = NULL;
	for (size_t i = 0; i < ARRAY_LEN(advices); i++)
		if (strcmp(jtext(result, "error"), advices[i].error) == 0)
			advice = json_pack("{ss ss}", "type", "text", "text", advices[i].advice);
	AUTO_FREE char *text = json_dumps(result, JSON_COMPACT);
	AUTO_JSON json_t *blocks = json_pack("[{ss ss} o*]", "type", "text", "text", text, advice);
	if (json_array_extend(blocks, images) < 0)
		return NULL;
	return json_pack("{sO sO sb}", "content", blocks, "structuredContent", result, "isError",
	                 strcmp(jtext(result, "status"), "ok") != 0);
}

json_t *content_of(json_t *result, bool is_image)
{
	AUTO_JSON json_t *images = json_array();
	struct gallery gallery = {.blocks = images};
	if (is_image)
		lift_file(&gallery, result);
	json_t *data = json_object_get(result, "data");
	lift_results(&gallery, data);

	for (size_t most = CONTENT_MAX_SIZE / 2; most; most /= 2) {
		AUTO_JSON json_t *content = assemble(result, images);
		if (!content || json_dumpb(content, NULL, 0, JSON_COMPACT) <= CONTENT_MAX_SIZE)
			return TAKE_PTR(content);
		shorten(data, most);
		json_object_set_new(data, "truncated", json_true());
	}
	return NULL;
}
