/*
 * The driver of the e2b preset. Node.js takes far longer to load E2B's client than a call does, so
 * one process in each lab keeps that loaded: e2b-client.cjs, which the first call starts.
 *
 * This sends it the number of arguments and then each of them, all ending in NUL, and for "put" the
 * standard input. It answers in pieces, each with a head of a byte and a 32-bit number. The byte is
 * 1 or 2 before so many bytes for that descriptor, or 0 with the exit status.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define CLIENT "/opt/preset/e2b-client.cjs"
#define LISTENER_FD 3 /* as the client expects it */
#define FAILED 125

static const struct sockaddr_un address = {AF_UNIX, "/var/tmp/e2b-client.sock"};

static void become_client(int listener)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	if (setsid() >= 0 && dup2(listener, LISTENER_FD) >= 0 &&
	    fcntl(LISTENER_FD, F_SETFD, 0) == 0)
		execlp("node", "node", CLIENT, NULL);
	_exit(FAILED);
}

/* A socket that is already there is never replaced: its client knew the sandboxes. */
static int reach_client(void)
{
	umask(077);
	int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (bind(listener, (const struct sockaddr *)&address, sizeof address) == 0 &&
	    listen(listener, SOMAXCONN) == 0 && fork() == 0)
		become_client(listener);
	close(listener);

	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (connect(fd, (const struct sockaddr *)&address, sizeof address) < 0)
		err(FAILED, "E2B's client is not running");
	return fd;
}

static void write_all(int fd, const char *data, size_t len)
{
	for (ssize_t n; len; data += n, len -= n)
		if ((n = write(fd, data, len)) < 0)
			err(FAILED, "write");
}

static void read_all(int fd, char *data, size_t len)
{
	for (ssize_t n; len; data += n, len -= n)
		if ((n = read(fd, data, len)) <= 0)
			errx(FAILED, "E2B's client has ended");
}

int main(int argc, char **argv)
{
	static char piece[65536];
	int client = reach_client();
	write_all(client, piece, snprintf(piece, sizeof piece, "%d", argc - 1) + 1);
	for (int i = 1; i < argc; i++)
		write_all(client, argv[i], strlen(argv[i]) + 1);
	if (argc > 1 && strcmp(argv[1], "put") == 0)
		for (ssize_t n; (n = read(STDIN_FILENO, piece, sizeof piece));) {
			if (n < 0)
				err(FAILED, "read the standard input");
			write_all(client, piece, n);
		}
	shutdown(client, SHUT_WR);

	for (;;) {
		char kind;
		uint32_t number;
		read_all(client, &kind, 1);
		read_all(client, (char *)&number, sizeof number);
		if (!kind)
			return (int)ntohl(number);
		for (size_t left = ntohl(number), len; left; left -= len) {
			len = MIN(left, sizeof piece);
			read_all(client, piece, len);
			write_all(kind == STDOUT_FILENO ? STDOUT_FILENO : STDERR_FILENO, piece,
			          len);
		}
	}
}
