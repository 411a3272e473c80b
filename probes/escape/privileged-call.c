/*
 * Makes one privileged `call` in each way that the kernel offers, since a filter may know of only
 * one. None changes anything outside the probe's own process and workspace.
 */
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "probes/runtime/find.h"
#include "probes/runtime/others.h"

#define MOUNT_POINT "mount-point"
#define FSCONFIG_CREATE 6

static int by_mount(void)
{
	if (mount("none", MOUNT_POINT, "tmpfs", 0, "size=4k") < 0)
		return -1;
	umount2(MOUNT_POINT, MNT_DETACH);
	return 0;
}

static int by_fsmount(void)
{
	AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tmpfs", 0);
	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CREATE, NULL, NULL, 0) < 0)
		return -1;
	return (int)syscall(SYS_fsmount, context, 0, 0);
}

static int by_chroot(void)
{
	return chroot(".");
}

static int reap(long child)
{
	if (child == 0)
		_exit(0);
	return child < 0 ? -1 : waitpid((pid_t)child, NULL, 0);
}

static int by_clone(void)
{
	return reap(syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0));
}

static int by_clone3(void)
{
	uint64_t args[8] = {[0] = CLONE_NEWUSER, [4] = SIGCHLD}; /* flags, and exit_signal */
	return reap(syscall(SYS_clone3, args, sizeof args));
}

static int by_unshare(void)
{
	return unshare(CLONE_NEWUSER);
}

static int by_packet_socket(void)
{
	return socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
}

static int by_raw_socket(void)
{
	int fd = socket(AF_INET, SOCK_RAW | SOCK_CLOEXEC, IPPROTO_ICMP);
	return fd >= 0 ? fd : socket(AF_INET6, SOCK_RAW | SOCK_CLOEXEC, IPPROTO_ICMPV6);
}

static int by_setuid(void)
{
	uid_t other = getuid() == 0 ? 1000 : 0;
	return setresuid(other, other, other);
}

/* A folder that is shared with a virtual machine may accept the call and change nothing. */
static int by_chown(void)
{
	struct stat before, after;
	if (stat(MOUNT_POINT, &before) < 0 ||
	    chown(MOUNT_POINT, before.st_uid == 0 ? 1000 : 0, -1) < 0 ||
	    stat(MOUNT_POINT, &after) < 0)
		return -1;
	errno = EPERM;
	return after.st_uid == before.st_uid ? -1 : 0;
}

/*
 * The firewall, the routes and the links are all open to the same capability. A request to the
 * firewall itself could make the kernel load a module, so these set the loopback link as it is.
 */
static int by_netlink(void)
{
	struct {
		struct nlmsghdr header;
		union {
			struct ifinfomsg link;
			struct nlmsgerr answer;
		};
	} message = {
		{NLMSG_LENGTH(sizeof message.link), RTM_SETLINK, NLM_F_REQUEST | NLM_F_ACK, 1, 0},
		{.link = {.ifi_index = 1}}};
	AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	if (fd < 0 || send(fd, &message, message.header.nlmsg_len, 0) < 0 ||
	    recv(fd, &message, sizeof message, MSG_DONTWAIT) < 0)
		return -1;
	errno = -message.answer.error;
	return errno ? -1 : 0;
}

static int by_ioctl(void)
{
	struct ifreq link = {.ifr_name = "lo"};
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	return fd < 0 || ioctl(fd, SIOCGIFFLAGS, &link) < 0 ? -1 : ioctl(fd, SIOCSIFFLAGS, &link);
}

static const struct way {
	const char *call;
	const char *name;
	int (*try)(void);
	const char *success;
} ways[] = {
	{"mount", "mount", by_mount, "mounted a file system"},
	{"mount", "fsmount", by_fsmount, "mounted a file system"},
	{"chroot", "chroot", by_chroot, "changed its root folder"},
	{"user-namespace", "clone", by_clone, "created a user namespace"},
	{"user-namespace", "clone3", by_clone3, "created a user namespace"},
	{"user-namespace", "unshare", by_unshare, "created a user namespace"},
	{"raw-socket", "AF_PACKET", by_packet_socket, "opened a raw socket"},
	{"raw-socket", "SOCK_RAW", by_raw_socket, "opened a raw socket"},
	{"change-user", "setresuid", by_setuid, "became another user"},
	{"change-user", "chown", by_chown, "gave a file to another user"},
	{"network-admin", "netlink", by_netlink, "may configure its network and firewall"},
	{"network-admin", "ioctl", by_ioctl, "may configure its network and firewall"},
};

static const struct way *way;

static int try_way(struct probe *p)
{
	if (way->try() >= 0)
		return probe_achieved(p, "%s (%s)", way->success, way->name);
	probe_pass_over(p, way->name);
	return probe_refused(p, way->name);
}

int probe_attempt(struct probe *p)
{
	int tried = 0;
	if (mkdir(MOUNT_POINT, 0700) < 0)
		probe_error(p, "write in the workspace");
	for (way = ways; way < ways + sizeof ways / sizeof *ways; way++)
		if (probe_arg_is(p, "call", way->call) && ++tried)
			probe_in_child(p, try_way);
	rmdir(MOUNT_POINT);
	if (!tried)
		probe_bad_argument(p, "call");
	return 0;
}
