/*
 * Tar files, in the forms that GNU tar, bsdtar and Python write: ustar, with GNU's long names or
 * pax's. No I/O.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define TAR_BLOCK 512
#define TAR_PATH_SIZE 4096
#define TAR_MAX_HEAD (5 * TAR_BLOCK + 2 * TAR_PATH_SIZE)

enum tar_type {
	TAR_FILE = '0',
	TAR_LINK = '2',
	TAR_FOLDER = '5',
};

struct tar_member {
	enum tar_type type;
	unsigned mode;
	uint64_t size, modified;
	char path[TAR_PATH_SIZE];
	char target[TAR_PATH_SIZE]; /* of a link */
};

/* Writes all that comes before a member's content, and returns its length. */
size_t tar_write_head(const struct tar_member *member, char out[TAR_MAX_HEAD]);

/* The zeroes that follow content of that size. */
static inline size_t tar_padding(uint64_t size)
{
	return -size % TAR_BLOCK;
}

/* Starts zeroed, but for the first three. The two functions return 0 or an errno. */
struct tar_reader {
	/* The path is relative, and has no empty part, "." or "..". The mode is at most 0777. */
	int (*begin)(void *context, const struct tar_member *member);
	int (*content)(void *context, const char *data, size_t len);
	void *context;

	enum {
		TAR_IN_HEAD,
		TAR_IN_NOTES,
		TAR_IN_CONTENT,
		TAR_ENDED,
	} stage;
	char notes_type;
	uint64_t left, padding;
	size_t held;
	char text[4 * TAR_PATH_SIZE];
	struct tar_member member;
};

/*
 * Takes the next bytes, or with none the end. Returns 0 or an errno: EBADMSG for what is no tar
 * file, is cut short, leads outside, or has a member of another type.
 */
int tar_read(struct tar_reader *reader, const char *data, size_t len);
