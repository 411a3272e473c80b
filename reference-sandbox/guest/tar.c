#include "reference-sandbox/guest/tar.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
	LONG_PATH = 'L',
	LONG_TARGET = 'K',
	PAX = 'x',
	PAX_FOR_ALL = 'g',
};

struct head {
	char name[100], mode[8], user[8], group[8], size[12], modified[12], checksum[8];
	char type, target[100], magic[8], owners_and_device[80], prefix[155], unused[12];
};

_Static_assert(sizeof(struct head) == TAR_BLOCK, "a head is one block");

static unsigned checksum_of(struct head head)
{
	unsigned sum = 0;
	memset(head.checksum, ' ', sizeof head.checksum);
	for (size_t i = 0; i < sizeof head; i++)
		sum += ((unsigned char *)&head)[i];
	return sum;
}

static void write_number(char *field, size_t size, uint64_t number)
{
	for (size_t i = size - 1; i-- > 0; number /= 8)
		field[i] = (char)('0' + number % 8);
}

static char *write_block(char *out, const struct tar_member *member, char type, uint64_t size)
{
	struct head head = {.type = type, .magic = "ustar  "};
	memcpy(head.name, member->path, strnlen(member->path, sizeof head.name));
	memcpy(head.target, member->target, strnlen(member->target, sizeof head.target));
	write_number(head.mode, sizeof head.mode, member->mode);
	write_number(head.user, sizeof head.user, 0);
	write_number(head.group, sizeof head.group, 0);
	write_number(head.size, sizeof head.size, size);
	write_number(head.modified, sizeof head.modified, member->modified);
	write_number(head.checksum, sizeof head.checksum, checksum_of(head));
	return mempcpy(out, &head, sizeof head);
}

static char *write_if_long(char *out, char type, const char *text)
{
	static const struct tar_member note = {.path = "././@LongLink"};
	size_t size = strlen(text) + 1;
	if (size <= sizeof(((struct head *)0)->name))
		return out;
	out = mempcpy(write_block(out, &note, type, size), text, size);
	return (char *)memset(out, 0, tar_padding(size)) + tar_padding(size);
}

size_t tar_write_head(const struct tar_member *member, char out[TAR_MAX_HEAD])
{
	char *end = write_if_long(out, LONG_TARGET, member->target);
	end = write_if_long(end, LONG_PATH, member->path);
	return write_block(end, member, (char)member->type, member->size) - out;
}

static bool read_number(const char *field, size_t size, uint64_t *out)
{
	size_t at = 0;
	while (at < size && field[at] == ' ')
		at++;
	for (*out = 0; at < size && field[at] >= '0' && field[at] <= '7'; at++)
		*out = 8 * *out + field[at] - '0';
	return at == size || field[at] == ' ' || !field[at];
}

static int set_path(char out[TAR_PATH_SIZE], const char *text, size_t len)
{
	if (len >= TAR_PATH_SIZE)
		return EBADMSG;
	*(char *)mempcpy(out, text, len) = '\0';
	return 0;
}

/* Each record is "LENGTH KEY=VALUE\n". One that changes how the content is read is refused. */
static int read_pax(struct tar_member *member, char *text, size_t len)
{
	for (char *key, *end = text + len; text < end;) {
		unsigned long size = strtoul(text, &key, 10);
		if (*key++ != ' ' || size > (size_t)(end - text) || key >= text + size)
			return EBADMSG;
		text += size;
		text[-1] = '\0';
		char *value = strchr(key, '=');
		if (!value)
			return EBADMSG;
		*value++ = '\0';
		if (strcmp(key, "size") == 0 || strncmp(key, "GNU.sparse", 10) == 0 ||
		    (strcmp(key, "path") == 0 && set_path(member->path, value, strlen(value))) ||
		    (strcmp(key, "linkpath") == 0 &&
		     set_path(member->target, value, strlen(value))))
			return EBADMSG;
	}
	return 0;
}

static int read_notes(struct tar_reader *reader)
{
	struct tar_member *member = &reader->member;
	reader->text[reader->held] = '\0';
	if (reader->notes_type == PAX)
		return read_pax(member, reader->text, reader->held);
	if (reader->notes_type == PAX_FOR_ALL)
		return 0;
	return set_path(reader->notes_type == LONG_PATH ? member->path : member->target,
	                reader->text, strlen(reader->text));
}

/* Drops each empty part and ".". False if it is absolute or has a "..". */
static bool clean_path(char *path)
{
	char *kept = path;
	if (*path == '/')
		return false;
	for (const char *part = path; *part; part += strspn(part, "/")) {
		size_t len = strcspn(part, "/");
		if (len == 2 && part[0] == '.' && part[1] == '.')
			return false;
		if (len != 1 || *part != '.') {
			if (kept > path)
				*kept++ = '/';
			kept = (char *)memmove(kept, part, len) + len;
		}
		part += len;
	}
	*kept = '\0';
	return true;
}

static int begin_member(struct tar_reader *reader, const struct head *head, uint64_t mode)
{
	struct tar_member *member = &reader->member;
	bool has_prefix = memcmp(head->magic, "ustar", 6) == 0 && *head->prefix;
	if (!*member->path)
		snprintf(member->path, sizeof member->path, "%.*s%s%.100s",
		         has_prefix ? (int)sizeof head->prefix : 0, head->prefix,
		         has_prefix ? "/" : "", head->name);
	if (!*member->target)
		snprintf(member->target, sizeof member->target, "%.100s", head->target);
	member->type = head->type ? (enum tar_type)head->type : TAR_FILE;
	member->mode = mode & 0777;
	member->size = reader->left;
	bool is_bare = member->type == TAR_FOLDER || member->type == TAR_LINK;
	if (!clean_path(member->path) || (is_bare ? member->size : member->type != TAR_FILE) ||
	    (!*member->path && member->type != TAR_FOLDER))
		return EBADMSG;
	int error = *member->path ? reader->begin(reader->context, member) : 0;
	*member->path = *member->target = '\0';
	return error;
}

static int read_head(struct tar_reader *reader)
{
	static const struct head end;
	struct head head;
	uint64_t checksum, mode;
	memcpy(&head, reader->text, sizeof head);
	if (memcmp(&head, &end, sizeof head) == 0) {
		reader->stage = TAR_ENDED;
		return 0;
	}
	if (!read_number(head.checksum, sizeof head.checksum, &checksum) ||
	    checksum != checksum_of(head) || !read_number(head.mode, sizeof head.mode, &mode) ||
	    !read_number(head.size, sizeof head.size, &reader->left))
		return EBADMSG;
	reader->padding = tar_padding(reader->left);
	reader->notes_type = head.type;
	if (head.type == LONG_PATH || head.type == LONG_TARGET || head.type == PAX ||
	    head.type == PAX_FOR_ALL) {
		reader->stage = reader->left ? TAR_IN_NOTES : TAR_IN_HEAD;
		return reader->left < sizeof reader->text ? 0 : EBADMSG;
	}
	reader->stage = reader->left ? TAR_IN_CONTENT : TAR_IN_HEAD;
	return begin_member(reader, &head, mode);
}

/* Takes some of the bytes, and says how many. */
static int read_some(struct tar_reader *reader, const char *data, size_t *len)
{
	bool in_head = reader->stage == TAR_IN_HEAD;
	if (in_head && reader->padding) {
		*len = MIN(*len, reader->padding);
		reader->padding -= *len;
		return 0;
	}
	*len = MIN(*len, in_head ? TAR_BLOCK - reader->held : reader->left);
	reader->left -= in_head ? 0 : *len;
	if (reader->stage == TAR_IN_CONTENT) {
		reader->stage = reader->left ? TAR_IN_CONTENT : TAR_IN_HEAD;
		return reader->content(reader->context, data, *len);
	}
	memcpy(reader->text + reader->held, data, *len);
	reader->held += *len;
	if (in_head ? reader->held < TAR_BLOCK : reader->left > 0)
		return 0;
	reader->stage = TAR_IN_HEAD;
	int error = in_head ? read_head(reader) : read_notes(reader);
	reader->held = 0;
	return error;
}

int tar_read(struct tar_reader *reader, const char *data, size_t len)
{
	if (!len)
		return reader->stage == TAR_ENDED ? 0 : EBADMSG;
	while (len && reader->stage != TAR_ENDED) {
		size_t taken = len;
		int error = read_some(reader, data, &taken);
		if (error)
			return error;
		data += taken;
		len -= taken;
	}
	return 0;
}
