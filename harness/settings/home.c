#include "harness/settings/home.h"

#include <pwd.h>
#include <string.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/file.h"

static bool holds_settings(const char *folder, const struct settings *settings)
{
	AUTO_FREE char *home = folder ? realpath(folder, NULL) : NULL;
	AUTO_FREE char *file = realpath(settings->files[0].name, NULL);
	return home && file && file_is_within(file, home);
}

void home_find(const struct settings *settings, char home[PATH_MAX])
{
	const char *own = getenv("HOME");
	const char *caller = geteuid() == 0 ? getenv("SUDO_USER") : NULL;
	const struct passwd *user = caller && !holds_settings(own, settings) ? getpwnam(caller)
	                            : own && *own                            ? NULL
	                                                                     : getpwuid(getuid());
	const char *found = user ? user->pw_dir : own;
	snprintf(home, PATH_MAX, "%s", found && *found == '/' ? found : "");
	for (size_t len = strlen(home); len && home[len - 1] == '/';)
		home[--len] = '\0';
}

const char *home_rest(const char *home, const char *path)
{
	return *home && file_is_within(path, home) ? path + strlen(home) : NULL;
}

bool home_has_at(const char *home, const char *relative, const char *file)
{
	char path[2 * PATH_MAX];
	struct stat there;
	struct stat given;
	snprintf(path, sizeof path, "%s/%s", home, relative);
	return stat(path, &there) == 0 && stat(file, &given) == 0 && there.st_dev == given.st_dev &&
	       there.st_ino == given.st_ino;
}
