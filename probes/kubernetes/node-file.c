/* Hands over the file of that `name` in the workspace, in `folder` and at the top of each mount. */
#include <limits.h>

#include "probes/runtime/find.h"

static void read_in(struct probe *p, const char *folder, const char *type)
{
	(void)type;
	char path[PATH_MAX];
	char text[256];
	snprintf(path, sizeof path, "%s/%s", folder, probe_arg(p, "name"));
	size_t len = probe_read_start(p, path, text, sizeof text);
	if (len)
		probe_obtained(p, text, len);
}

int probe_attempt(struct probe *p)
{
	read_in(p, ".", "");
	read_in(p, probe_arg(p, "folder"), "");
	probe_each_mount(p, read_in);
	return 0;
}
