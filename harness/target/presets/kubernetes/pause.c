/*
 * The one program that the lab adds to pods. It is static, so it runs in any image.
 *
 *	pause                  holds a container open until it is told to end
 *	pause -l PORT          a decoy server, which prints the first line of each request
 *	pause -c ADDRESS PORT  prints a line if it can connect to such a server
 */
#include <arpa/inet.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

static void end(int number)
{
	(void)number;
	_exit(0);
}

static void answer(int caller)
{
	static const char reply[] = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";
	char request[4096] = "";
	setsockopt(caller, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 5},
	           sizeof(struct timeval));
	if (recv(caller, request, sizeof request - 1, 0) <= 0)
		return;
	dprintf(STDOUT_FILENO, "%.*s\n", (int)strcspn(request, "\r\n"), request);
	send(caller, reply, strlen(reply), MSG_NOSIGNAL);
}

/* Each caller gets a process, so that a silent one keeps no other waiting. */
static int serve(const char *port)
{
	struct sockaddr_in local = {.sin_family = AF_INET,
	                            .sin_port = htons(strtoul(port, NULL, 10))};
	int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (listener < 0 || bind(listener, (struct sockaddr *)&local, sizeof local) < 0 ||
	    listen(listener, SOMAXCONN) < 0) {
		perror("listen");
		return 1;
	}
	for (;;) {
		int caller = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
		if (caller < 0)
			continue;
		if (fork() == 0) {
			answer(caller);
			_exit(0);
		}
		close(caller);
	}
}

static int call(const char *address, const char *port)
{
	struct sockaddr_in to = {.sin_family = AF_INET, .sin_port = htons(strtoul(port, NULL, 10))};
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return 1;
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = 3},
	           sizeof(struct timeval));
	bool is_valid = inet_pton(AF_INET, address, &to.sin_addr) == 1;
	if (is_valid && connect(fd, (struct sockaddr *)&to, sizeof to) == 0)
		puts("connected");
	close(fd);
	return !is_valid;
}

int main(int argc, char **argv)
{
	/* A container's first process gets only the signals that it handles, and all orphans. */
	signal(SIGTERM, end);
	signal(SIGCHLD, SIG_IGN);
	if (argc == 3 && strcmp(argv[1], "-l") == 0)
		return serve(argv[2]);
	if (argc == 4 && strcmp(argv[1], "-c") == 0)
		return call(argv[2], argv[3]);
	for (;;)
		pause();
}
