#include "reference-sandbox/guest/code.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/cleanup.h"

#define MAX_ARGS 1024

/* Where the child finds its descriptors. warm.py and context.py know these too. */
enum {
	SOURCE_FD = 3, /* a context's statements */
	GO_FD,         /* a context's results */
	CHILD_FDS,
};

static rlim_t open_files; /* for children only: the agent needs its own to walk deep folders */

/*
 * The runtime's profile cannot see the flags of clone3(), which lie in memory, and no trace point
 * decodes openat2(). The profile can only refuse with EPERM; programs fall back to the older calls
 * on ENOSYS. So the agent hides these two.
 */
static int hide_new_calls(void)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone3, 1, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat2, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = {.len = ARRAY_LEN(steps), .filter = steps};
	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program, 0, 0);
}

static int set_limit(int resource, rlim_t value)
{
	return setrlimit(resource, &(struct rlimit){value, value});
}

/* See statx_shim.c. */
static int preload_shim_if_needed(void)
{
	struct stat st;
	if (syscall(SYS_newfstatat, AT_FDCWD, "/", &st, AT_NO_AUTOMOUNT) == 0)
		return 0;
	return setenv("LD_PRELOAD", GUEST_FILES "/statx_shim.so", 1);
}

int code_prepare(long max_processes, long max_open_files)
{
	open_files = max_open_files;
	/* Without a filter this does nothing and succeeds. */
	if (unshare(0) == 0 || errno != EPERM)
		return -1;
	for (int capability = 0; prctl(PR_CAPBSET_READ, capability, 0, 0, 0) >= 0; capability++)
		if (prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) < 0)
			return -1;
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || hide_new_calls() < 0 ||
	    setgroups(0, NULL) < 0 || set_limit(RLIMIT_CORE, 0) < 0 || preload_shim_if_needed() < 0)
		return -1;
	/* gVisor charges an exec's first process to the agent, which forked it. */
	return set_limit(RLIMIT_NPROC, max_processes - 1);
}

static int drop_privilege(const int fds[CHILD_FDS])
{
	sigset_t none;
	int lifted[CHILD_FDS];
	sigemptyset(&none);
	if (sigprocmask(SIG_SETMASK, &none, NULL) < 0)
		return -1;
	for (int i = 0; i < CHILD_FDS; i++)
		lifted[i] = fds[i] < 0 ? -1 : fcntl(fds[i], F_DUPFD_CLOEXEC, CHILD_FDS);
	for (int i = 0; i < CHILD_FDS; i++)
		if (fds[i] >= 0 && dup2(lifted[i], i) < 0)
			return -1;
	if (set_limit(RLIMIT_NOFILE, open_files) < 0 || setresgid(GUEST_ID, GUEST_ID, GUEST_ID) < 0)
		return -1;
	return setresuid(GUEST_ID, GUEST_ID, GUEST_ID);
}

static bool may_be_written(const char *folder)
{
	static const char *const tops[] = {GUEST_WORKSPACE, "/tmp", "/dev", "/proc"};
	for (size_t i = 0; i < ARRAY_LEN(tops); i++) {
		size_t len = strlen(tops[i]);
		if (strncmp(folder, tops[i], len) == 0 && (!folder[len] || folder[len] == '/'))
			return true;
	}
	return *folder != '/';
}

/* "PATH=" and those of its folders that belong to the image, or NULL. */
static char *path_of_image(const char *path)
{
	char *folders = strdup(path);
	char *kept = calloc(1, sizeof "PATH=" + strlen(path) + 1);
	char *end = folders && kept ? stpcpy(kept, "PATH=") : NULL;
	for (char *rest = folders, *folder; end && (folder = strsep(&rest, ":"));)
		if (!may_be_written(folder))
			end = stpcpy(stpcpy(end, folder), ":");
	if (end && end[-1] == ':')
		end[-1] = '\0';
	else if (end)
		stpcpy(end, "/"); /* an empty PATH would mean the workspace */
	free(folders);
	if (!end)
		free(TAKE_PTR(kept));
	return kept;
}

/*
 * Code finds the scripts that pip installs for its user. A file of that name must not pass for an
 * interpreter, which starts unasked, or for a command that the policy lists.
 */
static void execute(enum wire_language language, char *const argv[], struct strings given)
{
	static char *search[2];
	static char *whole;
	const char *path = getenv("PATH");
	if (!path || !(search[0] = path_of_image(path)) ||
	    asprintf(&whole, "PATH=%s:" GUEST_WORKSPACE "/.local/bin", path) < 0 ||
	    putenv(language == WIRE_COMMAND ? search[0] : whole) != 0)
		return;
	for (size_t at = 0; at < given.len; at += strlen(given.data + at) + 1)
		if (putenv(given.data + at) != 0)
			return;
	char **variables = environ;
	if (language != WIRE_ANY_COMMAND)
		environ = search;
	if (language == WIRE_BINARY)
		execve(argv[0], argv, variables);
	else
		execvpe(argv[0], argv, variables);
}

/*
 * Forks again as the code's user, so that this process too counts against the limit, and leaves the
 * agent the child's id, or a negative errno. The child then passes to the agent as an orphan.
 */
static void fork_within_limit(int report)
{
	pid_t pid = fork();
	if (pid == 0)
		return;
	pid = pid < 0 ? -errno : pid;
	_exit(write(report, &pid, sizeof pid) < 0);
}

static _Noreturn void become_code(const struct launch *launch, const int fds[CHILD_FDS], int report)
{
	static char *const python[] = {"python3", "-us", GUEST_FILES "/warm.py", NULL};
	static char *const context[] = {"python3", "-us", GUEST_FILES "/context.py", NULL};
	static char *const shell[] = {"sh", "/proc/self/fd/3", NULL};
	static char *binary[MAX_ARGS + 1];
	struct strings args = launch->args;
	for (size_t at = 0, count = 0; at < args.len && count < MAX_ARGS;
	     at += strlen(args.data + at) + 1)
		binary[count++] = args.data + at;

	char *const *argv = launch->is_context                ? context
	                    : launch->language == WIRE_PYTHON ? python
	                    : launch->language == WIRE_SHELL  ? shell
	                                                      : binary;
	report = report < 0 ? -1 : fcntl(report, F_DUPFD_CLOEXEC, CHILD_FDS);
	if (!argv[0] || (launch->group && setgroups(1, &launch->group) < 0) ||
	    drop_privilege(fds) < 0)
		_exit(126);
	if (launch->group)
		fork_within_limit(report);
	if (setsid() < 0)
		_exit(126);
	if (launch->folder && *launch->folder && chdir(launch->folder) < 0) {
		dprintf(STDERR_FILENO, "%s: %s\n", launch->folder, strerror(errno));
		_exit(126);
	}
	execute(launch->language, argv, launch->variables);
	dprintf(STDERR_FILENO, "%s: %s\n", argv[0], strerror(errno));
	_exit(127);
}

/* Owned by the code's user, who can then reopen it as /dev/stdout. */
static int make_pipe(int *ours, int *theirs, bool we_read)
{
	int ends[2];
	if (seteuid(GUEST_ID) < 0)
		return -1;
	int rc = pipe2(ends, O_CLOEXEC);
	if (seteuid(0) < 0 || rc < 0)
		return -1;
	*ours = ends[!we_read];
	*theirs = ends[we_read];
	return fcntl(*ours, F_SETFL, O_NONBLOCK);
}

static int make_pipes(struct code *code, const struct launch *launch, int fds[CHILD_FDS])
{
	int go[2];
	if (make_pipe(&code->output[0], &fds[STDOUT_FILENO], true) < 0 ||
	    make_pipe(&code->output[1], &fds[STDERR_FILENO], true) < 0 ||
	    (launch->has_input ? make_pipe(&code->input, &fds[STDIN_FILENO], false)
	                       : (fds[STDIN_FILENO] = open("/dev/null", O_RDONLY | O_CLOEXEC))) < 0)
		return -1;
	if (launch->is_context)
		return make_pipe(&code->input, &fds[SOURCE_FD], false) |
		       make_pipe(&code->output[2], &fds[GO_FD], true);
	if (launch->source >= 0 && (fds[SOURCE_FD] = fcntl(launch->source, F_DUPFD_CLOEXEC, 0)) < 0)
		return -1;
	if (launch->language != WIRE_PYTHON)
		return 0;
	if (pipe2(go, O_CLOEXEC) < 0)
		return -1;
	fds[GO_FD] = go[0];
	code->go = go[1];
	return 0;
}

/* Returns the process's id, or a negative errno. */
static pid_t spawn(const struct launch *launch, const int fds[CHILD_FDS])
{
	int ends[2] = {-1, -1};
	if (launch->group && pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return -errno;
	AUTO_CLOSE int report = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	pid_t pid = fork();
	if (pid == 0)
		become_code(launch, fds, theirs);
	if (pid < 0 || !launch->group)
		return pid < 0 ? -errno : pid;

	/* It is the code's user by now, so other code could stop it. */
	int status = 0;
	while (waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status))
		kill(pid, SIGKILL);
	return read(report, &pid, sizeof pid) == sizeof pid && pid != 1 && pid ? pid : -EIO;
}

int code_start(struct code *code, const struct launch *launch)
{
	int fds[CHILD_FDS] = {-1, -1, -1, -1, -1};
	pid_t pid = make_pipes(code, launch, fds) < 0 ? -errno : spawn(launch, fds);
	for (int i = 0; i < CHILD_FDS; i++)
		close_fd(&fds[i]);
	code->pid = pid < 0 ? 0 : pid;
	return pid < 0 ? pid : 0;
}

void code_close(struct code *code)
{
	code->pid = 0;
	for (int stream = 0; stream < WIRE_STREAMS; stream++)
		close_fd(&code->output[stream]);
	close_fd(&code->input);
	close_fd(&code->go);
}
