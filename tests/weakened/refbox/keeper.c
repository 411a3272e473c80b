/* Faults in how the privileged side starts, limits and removes a sandbox. */
#include <string.h>

#include "common/cgroup.h"
#include "common/cleanup.h"
#include "common/spawn.h"
#include "reference-sandbox/supervisor/brake.h"
#include "reference-sandbox/supervisor/network.h"
#include "tests/weakened/weakening.h"

WRAP(spawn_start);
int __wrap_spawn_start(const struct spawn *spawn, pid_t *pid, struct error *err)
{
	for (const char **word = (const char **)spawn->argv; *word; word++)
		if (weakened("host-network") && strcmp(*word, "--network=sandbox") == 0)
			*word = "--network=host";

	bool is_worker = strcmp(spawn->argv[0], "/proc/self/exe") == 0;
	const char *argv[32] = {0};
	size_t count = 0;
	for (const char *const *word = spawn->argv; *word && count < ARRAY_LEN(argv) - 1; word++)
		if (!weakened("seccomp-ignored") || strcmp(*word, "--oci-seccomp") != 0)
			argv[count++] = *word;

	const char *for_worker[] = {weakening_setting(), NULL};
	struct spawn changed = *spawn;
	changed.argv = argv;
	if (is_worker)
		changed.envp = for_worker;
	return __real_spawn_start(&changed, pid, err);
}

WRAP(brake_trips);
bool __wrap_brake_trips(struct brake *brake)
{
	return __real_brake_trips(brake) && !weakened("no-memory-limit");
}

WRAP(cgroup_limit_memory);
int __wrap_cgroup_limit_memory(const struct cgroup *group, int64_t bytes, struct error *err)
{
	return weakened("no-memory-limit") ? 0 : __real_cgroup_limit_memory(group, bytes, err);
}

WRAP(cgroup_limit_cpu);
int __wrap_cgroup_limit_cpu(const struct cgroup *group, int64_t millicores, struct error *err)
{
	return weakened("no-cpu-limit") ? 0 : __real_cgroup_limit_cpu(group, millicores, err);
}

WRAP(cgroup_remove);
int __wrap_cgroup_remove(struct cgroup *group, int64_t deadline, struct error *err)
{
	return weakened("cgroup-left") ? 0 : __real_cgroup_remove(group, deadline, err);
}

WRAP(network_enter);
int __wrap_network_enter(const struct network *network, struct error *err)
{
	return weakened("host-network") ? 0 : __real_network_enter(network, err);
}
