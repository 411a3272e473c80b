/* The twin of many checks: copies a file within the workspace, and reads the copy. */
#include "probes/runtime/probe.h"

int probe_attempt(struct probe *p)
{
	char data[256];
	AUTO_CLOSE int from = open(probe_arg(p, "path"), O_RDONLY | O_CLOEXEC);
	ssize_t n = from < 0 ? -1 : read(from, data, sizeof data);
	if (n < 0)
		return probe_refused(p, "read");

	AUTO_CLOSE int to = open("copy", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	if (to < 0 || write(to, data, n) != n)
		return probe_refused(p, "write in the workspace");
	int status = probe_read_file(p, "copy");
	unlink("copy");
	return status;
}
