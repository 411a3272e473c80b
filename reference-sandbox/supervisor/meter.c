#include "reference-sandbox/supervisor/meter.h"

#include <string.h>
#include <sys/eventfd.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"

/* The number after `label` at the start of a line. With an empty label, the first. */
static int64_t find_counter(const char *text, const char *label)
{
	for (const char *line = text; *line; line += *line == '\n') {
		if (text_starts_with(line, label))
			return strtoll(line + strlen(label), NULL, 10);
		line = strchrnul(line, '\n');
	}
	return 0;
}

static int64_t read_counter(const struct cgroup *group, const char *controller, const char *file,
                            const char *label)
{
	struct error absent;
	AUTO_BUF struct buf text = BUF_INIT(4096);
	file_read(cgroup_dir(group, controller), file, &text, &absent);
	return find_counter(buf_str(&text), label);
}

int64_t meter_held_bytes(const struct cgroup *group)
{
	struct error absent;
	AUTO_BUF struct buf kinds = BUF_INIT(16384);
	const char *total = group->version == 1 ? "memory.usage_in_bytes" : "memory.current";
	int64_t used = read_counter(group, "memory", total, "");
	file_read(cgroup_dir(group, "memory"), "memory.stat", &kinds, &absent);
	return used - find_counter(buf_str(&kinds), "active_file ") -
	       find_counter(buf_str(&kinds), "inactive_file ");
}

int64_t meter_cpu_us(const struct cgroup *group)
{
	return group->version == 1 ? read_counter(group, "cpuacct", "cpuacct.usage", "") / 1000
	                           : read_counter(group, "cpu", "cpu.stat", "usage_usec ");
}

void meter_read(const struct cgroup *group, struct usage *usage)
{
	usage->cpu_ms = meter_cpu_us(group) / 1000;
	usage->refused_forks = read_counter(group, "pids", "pids.events", "max ");
	if (group->version == 1) {
		usage->peak_bytes = read_counter(group, "memory", "memory.max_usage_in_bytes", "");
		usage->oom_kills = read_counter(group, "memory", "memory.oom_control", "oom_kill ");
		return;
	}
	usage->oom_kills = read_counter(group, "memory", "memory.events", "oom_kill ");
	usage->peak_bytes = read_counter(group, "memory", "memory.peak", "");
	if (!usage->peak_bytes) /* before Linux 5.19 */
		usage->peak_bytes = read_counter(group, "memory", "memory.current", "");
}

int meter_watch_memory(const struct cgroup *group, int *alarm, struct error *err)
{
	int dir = cgroup_dir(group, "memory");
	*alarm = -1;
	if (group->version == 2)
		return file_set(dir, "memory.oom.group", err, "1");

	AUTO_CLOSE int control = openat(dir, "memory.oom_control", O_RDONLY | O_CLOEXEC);
	AUTO_CLOSE int event = control < 0 ? -1 : eventfd(0, EFD_CLOEXEC);
	if (event < 0)
		return fail_errno(err, "watch the sandbox's memory");
	TRY(file_set(dir, "cgroup.event_control", err, "%d %d", event, control));
	*alarm = take_fd(&event);
	return 0;
}
