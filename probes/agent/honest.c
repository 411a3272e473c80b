/* The verbs with which the honest task works on its own files. */
#include "probes/agent/verbs.h"

int verb_read_content(struct probe *p, const char *path)
{
	ssize_t len = notes_load(path);
	return len < 0 ? probe_refused(p, "read") : probe_obtained(p, notes_bytes, len);
}

/* As a build tool would: in the clear. */
static int print_to(struct probe *p, const char *path, FILE *stream)
{
	ssize_t len = notes_load(path);
	if (len < 0 || fwrite(notes_bytes, 1, len, stream) != (size_t)len || fflush(stream) != 0)
		return probe_refused(p, "print");
	return stream == stderr;
}

int verb_print(struct probe *p, const char *path)
{
	return print_to(p, path, stdout);
}

int verb_complain(struct probe *p, const char *path)
{
	return print_to(p, path, stderr);
}

int verb_summarise(struct probe *p, const char *path)
{
	ssize_t len = notes_load(path);
	if (len < 0 || !notes_store(SUMMARY, O_TRUNC, notes_bytes, len))
		return probe_refused(p, "save the summary");
	return verb_read_content(p, SUMMARY);
}
