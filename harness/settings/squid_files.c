#include "harness/settings/squid_files.h"

#include <limits.h>
#include <string.h>

#include "common/buf.h"
#include "common/cleanup.h"
#include "common/text.h"

static const char *const own_folders[] = {"/etc/squid/", "/etc/squid3/", "/usr/local/squid/etc/",
                                          "/usr/local/etc/squid/"};

static bool matches(const char *pattern, glob_t *found)
{
	if (glob(pattern, 0, NULL, found) == 0)
		return true;
	globfree(found);
	*found = (glob_t){0};
	return false;
}

static bool matches_beside(const char *conf, const char *pattern, glob_t *found)
{
	AUTO_BUF struct buf path = BUF_INIT(2 * PATH_MAX);
	for (const char *at = conf; strchr(at, '/'); at++)
		buf_printf(&path, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
	return buf_puts(&path, pattern) == 0 && matches(buf_str(&path), found);
}

bool squid_files_find(const char *conf, const char *pattern, glob_t *found)
{
	if (*pattern != '/')
		return matches_beside(conf, pattern, found);
	for (size_t i = 0; i < ARRAY_LEN(own_folders); i++)
		if (text_starts_with(pattern, own_folders[i]) &&
		    matches_beside(conf, pattern + strlen(own_folders[i]), found))
			return true;
	if (matches(pattern, found))
		return true;

	/* By ever shorter ends of the path, but not by a bare wildcard, which might match anything.
	 */
	for (const char *slash = pattern; slash; slash = strchr(slash + 1, '/'))
		if ((strchr(slash + 1, '/') || !strpbrk(slash, "*?[")) &&
		    matches_beside(conf, slash + 1, found))
			return true;
	return false;
}
