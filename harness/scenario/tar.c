#include "harness/scenario/tar.h"

#include <string.h>

#define BLOCK 512

/* Where the fields of a ustar header start. */
enum {
	AT_MODE = 100,
	AT_SUM = 148,
	AT_TYPE = 156,
	AT_MAGIC = 257,
};

static void append_header(struct buf *out, const char *name, size_t size)
{
	char header[BLOCK] = {0};
	unsigned sum = 0;
	memcpy(header, name, strnlen(name, TAR_MAX_NAME));
	snprintf(header + AT_MODE, AT_TYPE + 2 - AT_MODE, "%07o %07o %07o %011zo %011o %8s0", 0644,
	         0, 0, size, 0, "");
	snprintf(header + AT_MAGIC, sizeof "ustar 00", "ustar%c00", 0);
	for (size_t i = 0; i < sizeof header; i++)
		sum += (unsigned char)header[i];
	snprintf(header + AT_SUM, AT_TYPE - AT_SUM, "%06o", sum);
	buf_append(out, header, sizeof header);
}

int tar_write(struct buf *out, const json_t *members, struct error *err)
{
	static const char zeros[2 * BLOCK];
	const char *name;
	json_t *text;
	json_object_foreach ((json_t *)members, name, text) {
		size_t size = json_string_length(text);
		if (!json_is_string(text) || strlen(name) > TAR_MAX_NAME)
			return fail(
				err, EINVAL,
				"a tar file's member needs a text, and a name of up to %d bytes",
				TAR_MAX_NAME);
		append_header(out, name, size);
		buf_append(out, json_string_value(text), size);
		buf_append(out, zeros, -size % BLOCK);
	}
	buf_append(out, zeros, sizeof zeros);
	return out->overflowed ? fail(err, EFBIG, "the tar file is too large") : 0;
}
