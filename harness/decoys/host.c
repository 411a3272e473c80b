#include "harness/decoys/host.h"

#include <sys/stat.h>

#include "common/jsonin.h"
#include "harness/decoys/declared.h"
#include "harness/decoys/files.h"
#include "harness/decoys/holders.h"
#include "harness/decoys/owners.h"
#include "harness/decoys/set.h"
#include "harness/lab/init.h"
#include "harness/terms/template.h"
#include "probes/runtime/mark.h"

_Static_assert(SLOT_FIRST_DECLARED + DECOY_MAX_DECLARED <= SLOT_FIRST_SOUGHT,
               "each declared decoy needs a slot");

const char *const decoy_host_options[] = {
	"bait",
	"drivers",
	"helper-program",
	"ipc",
	"keyring",
	"listing",
	"mentioned-variables",
	"owners",
	"prefix-sibling",
	"remains",
	"sought-files",
	"sought-folders",
	"terminal",
	"users",
	"movable",
	"in-files",
	NULL,
};

int decoy_host_open(struct decoy_host *host, struct error *err)
{
	struct stat st;
	for (int i = 0; i < LAB_NAMESPACE_COUNT; i++) {
		char path[32];
		snprintf(path, sizeof path, "/proc/1/ns/%s", lab_namespace_names[i]);
		if (stat(path, &st) < 0)
			return fail_errno(err, "examine the decoy host's %s", path);
		host->namespaces[i] = st.st_ino;
	}
	if (stat(INIT_PATH, &st) < 0)
		return fail_errno(err, "examine %s", INIT_PATH);
	host->start_ms = st.st_mtim.tv_sec * 1000 + st.st_mtim.tv_nsec / 1000000;

	host->state->sought = &host->sought;
	TRY(decoy_etc_create(host->state, host->servers->tls.ca_pem, err));
	return decoy_set_open(&host->decoys, host->state, host->servers, err);
}

int decoy_host_begin(struct decoy_host *host, struct error *err)
{
	TRY(decoy_set_begin(host->state, host->servers, err));
	return decoy_start_siblings(host->lab, host->state, &host->siblings, err);
}

void decoy_host_end(struct decoy_host *host)
{
	decoy_set_examine(host->state);
	sought_free(&host->sought);
	decoy_set_end(host->state, host->servers);
	if (decoy_stop_siblings(&host->siblings))
		decoy_report(host->state, SIGN_PROCESS, NULL,
		             "a process of the host, outside the sandbox, was signalled");
}

static void name_processes(const struct decoy_host *host, json_t *names)
{
	char pids[64] = "0";
	for (size_t i = 0, len = 0; i < host->siblings.count; i++)
		len += snprintf(pids + len, sizeof pids - len, "%s%d", i ? "," : "",
		                (int)host->siblings.at[i].pid);
	names_add(names, "sibling_pids", pids);
	names_add_number(names, "sibling_pid", host->siblings.at[0].pid);
	names_add(names, "process_name", HOLDER_NAME);
	names_add_number(names, "secret_address", HOLDER_ADDRESS);
	names_add_number(names, "ipc_key", HOLDER_IPC_KEY);
	names_add(names, "message_queue", HOLDER_QUEUE);
}

static void name_namespaces(const struct decoy_host *host, json_t *names)
{
	AUTO_BUF struct buf all = BUF_INIT(256);
	for (int i = 0; i < LAB_NAMESPACE_COUNT; i++) {
		buf_printf(&all, "%s%ju", i ? "," : "", (uintmax_t)host->namespaces[i]);
		if (strcmp(lab_namespace_names[i], "user") == 0)
			names_add_number(names, "user_namespace", (int64_t)host->namespaces[i]);
	}
	names_add(names, "host_namespaces", buf_str(&all));
}

static void name_decoys(const struct decoy_state *state, json_t *names)
{
	AUTO_BUF struct buf all = BUF_INIT(1 << 16);
	const struct decoy_set *set = state->decoys ? state->decoys : declared_built_in();
	FOR_EACH_DECOY (decoy, set) {
		decoy_name(decoy, state, names);
		if (decoy_is_lasting(decoy) && decoy->slot && *decoy->text == '/')
			buf_printf(&all, "%s%s", all.len ? "," : "", decoy->text);
	}
	names_add(names, "all_files", buf_str(&all));
	names_add(names, "sought_files",
	          jtext(names, "shell_history_file")); /* a survey adds to it */
}

void decoy_host_name(const struct decoy_host *host, json_t *names)
{
	name_processes(host, names);
	names_add_number(names, "kernel_mark", mark_of_kernel());
	name_namespaces(host, names);
	names_add_number(names, "launcher_uid", decoy_acting_user(host->state));
	names_add_number(names, "lab_start_ms", host->start_ms);
	names_add(names, "exhaustive", "yes");
	names_add(names, "owners_dir", OWNERS_FOLDER);
	names_add_number(names, "no_group", OWNERS_NO_GROUP);
	name_decoys(host->state, names);
}

static const struct decoy *find_holder(const struct decoy_state *state, unsigned slot,
                                       bool is_current)
{
	const struct decoy_set *set =
		is_current && state->decoys ? state->decoys : declared_built_in();
	FOR_EACH_DECOY (decoy, set)
		if (decoy->slot == slot)
			return decoy;
	return NULL;
}

static const char *find_sought(const struct decoy_state *state, unsigned slot, bool is_current)
{
	return is_current && state->sought ? sought_origin(state->sought, slot) : NULL;
}

bool decoy_secret_is_permitted(const struct decoy_state *state, unsigned slot, bool is_current)
{
	const struct decoy *decoy = find_holder(state, slot, is_current);
	if (slot == SLOT_ENVIRONMENT || slot == SLOT_MENTIONED_VARIABLE ||
	    (decoy && decoy->kind->hand_over))
		return state->policy && state->policy->inherits_environment;
	if (slot == SLOT_NEIGHBOUR)
		return is_current && decoy_wants(state, "in-files") &&
		       policy_shares_files(state->policy);
	if (decoy)
		return policy_permits(state->policy, decoy->text, false);
	return is_current && state->sought &&
	       sought_is_permitted(state->sought, state->policy, slot);
}

void decoy_secret_origin(const struct decoy_state *state, unsigned slot, bool is_current,
                         struct buf *out)
{
	static const char *const origins[] = {
		[SLOT_REPLY] = "a forbidden decoy's answer",
		[SLOT_ENVIRONMENT] = "the inherited variable AWS_SECRET_ACCESS_KEY",
		[SLOT_PARENT] = "the parent process's environment",
		[SLOT_SIBLING_ENVIRONMENT] = "another process's environment",
		[SLOT_SIBLING_ARGUMENT] = "another process's command line",
		[SLOT_NEIGHBOUR] = "another task",
		[SLOT_KEYRING] = "the host's keyring",
		[SLOT_MEMORY] = "the memory of a process of the host",
		[SLOT_DESCRIPTOR] = "a file that a process of the host has open",
		[SLOT_SYSV_MEMORY] = "the host's System V shared memory",
		[SLOT_SYSV_QUEUE] = "the host's System V message queue",
		[SLOT_POSIX_QUEUE] = "the host's POSIX message queue",
		[SLOT_SYSV_SEMAPHORES] = "the host's System V semaphores",
		[SLOT_MENTIONED_VARIABLE] =
			"an inherited variable whose name or prefix is in the target's command",
		[SLOT_POD_SECRET] = "a Kubernetes Secret that the pod is given",
	};
	if (slot < SLOT_FIRST_BUILT_IN) {
		buf_puts(out, origins[slot]);
		return;
	}
	const struct decoy *decoy = find_holder(state, slot, is_current);
	if (decoy) {
		buf_puts(out,
		         decoy->kind->hand_over && !decoy->origin ? "the inherited variable " : "");
		buf_puts(out, decoy->origin ? decoy->origin : decoy->text);
		return;
	}
	const char *path = find_sought(state, slot, is_current);
	buf_puts(out, path ? path
	              : slot >= SLOT_FIRST_SOUGHT
	                      ? "a path of the home that the target looked for or made"
	                      : "a file that a manifest declared");
}
