/* Reads a multipart/form-data body of files as it arrives, and holds none of it. No I/O. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#include "common/error.h"

#define MULTIPART_MAX_BOUNDARY 70
#define MULTIPART_MAX_HEAD 8192 /* of one part, and so the most that is ever left unread */

enum multipart_event {
	MULTIPART_NOTHING,
	MULTIPART_FILE,     /* a file begins, and `name` is set */
	MULTIPART_CONTENT,  /* all the bytes that were read are the file's */
	MULTIPART_FILE_END, /* all of it has been read */
};

struct multipart {
	char name[MULTIPART_MAX_HEAD]; /* any bytes but NUL, and empty if the part gives none */
	enum {
		MULTIPART_AT_START,
		MULTIPART_AT_HEAD,
		MULTIPART_IN_CONTENT,
		MULTIPART_COMPLETE, /* whatever follows is read and dropped */
	} stage;

	/* Private. */
	char delimiter[sizeof "\r\n--" + MULTIPART_MAX_BOUNDARY];
};

/* Takes the request's Content-Type. */
int multipart_begin(struct multipart *reader, const char *type, struct error *err);

/*
 * Reads as far as one event. Returns how many bytes that took, or -EINVAL. With 0 it needs more:
 * give it the same bytes again, with those that follow.
 */
ssize_t multipart_read(struct multipart *reader, const char *data, size_t len,
                       enum multipart_event *event, struct error *err);
