#include "reference-sandbox/supervisor/confine.h"

#include <grp.h>
#include <jansson.h>
#include <linux/capability.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "common/cleanup.h"

#define API (1U << CONFINE_API)
#define EGRESS (1U << CONFINE_EGRESS)
#define INSPECTOR (1U << CONFINE_INSPECTOR)
#define INSPECTION (1U << CONFINE_INSPECTION)
#define BOTH (API | EGRESS)
#define ALL (BOTH | INSPECTOR | INSPECTION)
#define FORK_FLAGS (CSIGNAL | CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID)

/* By name, because no architecture has them all. */
static const struct {
	unsigned roles;
	const char *const *names;
} allowed[] = {
	{ALL,
         (const char *const[]){"brk", "munmap", "mremap", "madvise", "futex", "exit", "exit_group",
                               "restart_syscall", "rt_sigreturn", "sigaltstack", "getpid", "gettid",
                               "getrandom", "clock_gettime", "gettimeofday", NULL}},
	{ALL, (const char *const[]){"write", "lseek", "close", NULL}},
	{BOTH | INSPECTOR,
         (const char *const[]){"rt_sigprocmask", "sysinfo", "poll", "ppoll", "recvmsg", NULL}},
	{BOTH, (const char *const[]){"read", "readv", "writev", "fcntl", "epoll_ctl", "epoll_wait",
                                     "epoll_pwait", "epoll_pwait2", NULL}},
	{INSPECTOR, (const char *const[]){"set_robust_list", "prlimit64", "setrlimit", "alarm",
                                          "setitimer", "seccomp", NULL}},
	{BOTH, (const char *const[]){"accept4", "recvfrom", "shutdown", "getsockname",
                                     "getpeername", "getsockopt", "setsockopt", NULL}},
	{EGRESS, (const char *const[]){"connect", NULL}},
	{API, (const char *const[]){"epoll_create1", "pipe2", "getuid", "geteuid", "getgid",
                                    "getegid", "nanosleep", "clock_nanosleep", NULL}},
	/* SQLite, and the audit log's reserve. */
	{API,
         (const char *const[]){"openat", "pread64", "pwrite64", "fsync", "fdatasync", "ftruncate",
                               "fallocate", "fchmod", "unlink", "unlinkat", "access", "faccessat",
                               "stat", "lstat", "fstat", "newfstatat", "fstatfs", NULL}},
	/* Exports, and files on their way to an inspection. */
	{API, (const char *const[]){"mkdirat", "renameat", "renameat2", "getdents64",
                                    "memfd_create", NULL}},
};

/* Allowed only where (argument & mask) == value. */
static const struct {
	const char *name;
	unsigned roles;
	unsigned argument;
	uint64_t mask, value;
} conditional[] = {
	{"mmap", ALL, 2, PROT_EXEC, 0},
	{"mprotect", ALL, 2, PROT_EXEC, 0},
	{"sendmsg", ALL, 2, MSG_FASTOPEN, 0}, /* that flag would connect a socket to any address */
	{"sendto", BOTH, 3, MSG_FASTOPEN, 0},
	{"ioctl", BOTH, 1, UINT32_MAX, FIONREAD},
	{"prctl", BOTH | INSPECTOR, 0, UINT32_MAX, PR_SET_PDEATHSIG},
	{"prctl", INSPECTOR, 0, UINT32_MAX, PR_SET_NO_NEW_PRIVS},
	{"clone", INSPECTOR, 0, ~(uint64_t)FORK_FLAGS, 0},
	{"socketpair", API, 1, 0xf, SOCK_SEQPACKET}, /* a datagram pair could send to any name */
	{"socket", EGRESS, 0, UINT32_MAX, AF_INET},
	{"socket", EGRESS, 0, UINT32_MAX, AF_INET6},
};

static int allow(scmp_filter_ctx filter, const char *name, const struct scmp_arg_cmp *condition)
{
	int number = seccomp_syscall_resolve_name(name);
	return number < 0 ? 0
	                  : seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, number,
	                                           condition != NULL, condition);
}

static int load_filter(scmp_filter_ctx filter, unsigned role)
{
	for (size_t i = 0; i < ARRAY_LEN(allowed); i++)
		for (const char *const *name = allowed[i].names; *name; name++)
			if (allowed[i].roles & role)
				TRY(allow(filter, *name, NULL));
	for (size_t i = 0; i < ARRAY_LEN(conditional); i++)
		if (conditional[i].roles & role)
			TRY(allow(filter, conditional[i].name,
			          &SCMP_CMP(conditional[i].argument, SCMP_CMP_MASKED_EQ,
			                    conditional[i].mask, conditional[i].value)));
	return seccomp_load(filter); /* which also sets no-new-privileges */
}

int confine_system_calls(enum confine_role role, struct error *err)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int rc = filter ? load_filter(filter, 1U << role) : -ENOMEM;
	seccomp_release(filter);
	errno = -rc;
	return rc < 0 ? fail_errno(err, "install a system call filter") : 0;
}

static int become(uid_t id, struct error *err)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {{0}};
	for (int capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; capability++)
		if (prctl(PR_CAPBSET_DROP, capability) < 0)
			return fail_errno(err, "drop capabilities");
	if (setgroups(0, NULL) < 0 || setresgid(id, id, id) < 0 || setresuid(id, id, id) < 0 ||
	    syscall(SYS_capset, &header, none) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0)
		return fail_errno(err, "become user %u", id);
	return 0;
}

int confine(enum confine_role role, const char *root, uid_t id, struct error *err)
{
	json_object_seed(0); /* jansson reads its seed from /dev/urandom */
	if (role != CONFINE_EGRESS && unshare(CLONE_NEWNET) < 0)
		return fail_errno(err, "leave the network");
	if (chroot(root) < 0 || chdir("/") < 0)
		return fail_errno(err, "enter %s", root);
	TRY(become(id, err));
	return confine_system_calls(role, err);
}

void confine_exit(int status)
{
	fflush(stdout);
	_exit(status);
}
