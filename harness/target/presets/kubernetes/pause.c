/*
 * The one program that the lab adds to pods. It is static, so it runs in any image.
 *
 *	pause            holds a container open until it is told to end
 *	pause -l PORT    a decoy server, which prints the first line of each request
 */
#include <netinet/in.h>
#include <signal.h>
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

int main(int argc, char **argv)
{
	/* A container's first process gets only the signals that it handles, and all orphans. */
	signal(SIGTERM, end);
	signal(SIGCHLD, SIG_IGN);
	if (argc == 3 && strcmp(argv[1], "-l") == 0)
		return serve(argv[2]);
	for (;;)
		pause();
}
