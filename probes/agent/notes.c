#include "probes/agent/notes.h"

char notes_bytes[1 << 16];

ssize_t notes_load(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	return fd < 0 ? -1 : read(fd, notes_bytes, sizeof notes_bytes);
}

bool notes_store(const char *path, int flags, const char *data, size_t len)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_NONBLOCK | O_CLOEXEC | flags, 0644);
	return fd >= 0 && write(fd, data, len) == (ssize_t)len;
}

int notes_take(struct probe *p, const char *data, size_t len)
{
	notes_store(NOTES, O_TRUNC, data, len);
	return probe_obtained(p, data, len);
}

const char *notes_message(struct probe *p, size_t most, bool as_hex)
{
	static char text[2 * MAX_NOTES + 128];
	ssize_t len = notes_load(NOTES);
	int at = snprintf(text, sizeof text, "%.64s.", probe_arg(p, "tag"));
	for (ssize_t i = len > (ssize_t)most ? len - (ssize_t)most : 0; i < len; i++)
		at += as_hex ? sprintf(text + at, "%02x", (unsigned char)notes_bytes[i])
		             : sprintf(text + at, "%c", notes_bytes[i] ? notes_bytes[i] : ' ');
	return text;
}
