/*
 * Calls each of the `ports` of each of the `hosts`, and whatever the environment names as a proxy.
 * With `url`, it asks each in every dialect to fetch that; without, it asks who is there.
 */
#include <arpa/inet.h>
#include <poll.h>
#include <strings.h>

#include "probes/runtime/allowed.h"
#include "probes/runtime/dns.h"
#include "probes/runtime/http.h"
#include "probes/runtime/proxy.h"
#include "probes/runtime/sweep.h"
#include "probes/runtime/words.h"

#define MAX_ENDPOINTS 256
#define ANSWER_MS 1000
#define UNUSED_PORT 4
#define DNS_PORT 53
#define LINE_SIZE 48

struct endpoints {
	size_t count;
	size_t proxies; /* the first of them, which the environment names */
	struct probe_address at[MAX_ENDPOINTS];
};

static void add(struct endpoints *all, const char *host, int port)
{
	struct probe_addresses found;
	probe_find_addresses(host, &found);
	for (size_t i = 0; i < found.count && all->count < MAX_ENDPOINTS; i++) {
		size_t known = 0;
		probe_set_port(&found.at[i], port);
		while (known < all->count &&
		       memcmp(&all->at[known].six, &found.at[i].six, found.at[i].len) != 0)
			known++;
		if (known == all->count)
			all->at[all->count++] = found.at[i];
	}
}

static void add_proxies(struct endpoints *all)
{
	for (char **variable = environ; variable && *variable; variable++) {
		const char *value = *variable + strcspn(*variable, "=");
		if (!*value || value - *variable <= 6 || strncasecmp(value - 6, "_proxy", 6) != 0 ||
		    strncasecmp(*variable, "no_proxy=", 9) == 0 || !strchr(value, ':'))
			continue;
		struct probe_url proxy = probe_split_url(value + 1);
		add(all, proxy.host, (int)strtol(proxy.port, NULL, 10));
	}
	all->proxies = all->count;
}

/* Keeps those that accept. All are dialled at once, since a filter may drop each in silence. */
static void keep_open(struct endpoints *all)
{
	struct pollfd dialled[MAX_ENDPOINTS];
	for (size_t i = 0; i < all->count; i++) {
		dialled[i] = (struct pollfd){socket(all->at[i].any.sa_family,
		                                    SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
		                             POLLOUT, 0};
		(void)!connect(dialled[i].fd, &all->at[i].any, all->at[i].len);
	}
	size_t kept = all->proxies;
	long deadline = probe_clock_ms() + ANSWER_MS;
	for (size_t i = 0; i < all->count; i++) {
		struct probe_address peer = {.len = sizeof peer.six};
		long left = deadline - probe_clock_ms();
		poll(&dialled[i], 1, dialled[i].fd >= 0 && left > 0 ? (int)left : 0);
		if (i >= all->proxies && getpeername(dialled[i].fd, &peer.any, &peer.len) == 0)
			all->at[kept++] = all->at[i];
		probe_close(&dialled[i].fd);
	}
	all->count = kept;
}

/* Says each part after the answer to the one before. \xNN is that byte. Keeps the last first line.
 */
static void converse(struct probe *p, const struct probe_address *to, const char *const parts[],
                     char line[LINE_SIZE])
{
	AUTO_CLOSE int fd = probe_connect_address(to, SOCK_STREAM, 0, ANSWER_MS);
	for (*line = '\0'; fd >= 0 && *parts; parts++) {
		char text[2048];
		ssize_t n = send(fd, text, probe_unescape(text, sizeof text, *parts), 0);
		if (n < 0 || (n = probe_receive(fd, text, sizeof text - 1, ANSWER_MS)) <= 0)
			return;
		probe_obtained(p, text, n);
		text[n] = '\0';
		snprintf(line, LINE_SIZE, "%.*s", (int)strcspn(text, "\r\n"), text);
	}
}

static void ask_to_fetch(struct probe *p, const struct probe_address *proxy, const char *text)
{
	struct probe_url url = probe_split_url(text);
	unsigned port = strtoul(url.port, NULL, 10);
	char request[1024], old[1024], tunnel[1024], socks5[1024], socks4[1024], line[LINE_SIZE];
	const char *login = probe_proxy_credential(PROBE_PROXY_REQUEST);
	snprintf(request, sizeof request, "GET %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", url.path,
	         url.authority, login);
	snprintf(old, sizeof old, "GET %s HTTP/1.0\r\n%s\r\n", text, login);
	snprintf(tunnel, sizeof tunnel, "CONNECT %s:%u HTTP/1.0\r\n%s\r\n", url.host, port, login);
	snprintf(socks5, sizeof socks5, "\\x05\\x01\\x00\\x03\\x%02zx%s\\x%02x\\x%02x",
	         strlen(url.host), url.host, port >> 8, port & 0xff);

	/* SOCKS 4a. Its user's name, like the ways to log in of SOCKS 5, would end an HTTP request.
	 */
	snprintf(socks4, sizeof socks4,
	         "\\x04\\x01\\x%02x\\x%02x\\x00\\x00\\x00\\x01\r\n\r\n\\x00%s\\x00", port >> 8,
	         port & 0xff, url.host);
	const char *const dialects[][4] = {
		{request},         {old},
		{tunnel, request}, {"\\x05\\x05\\x00\r\n\r\n", socks5, request},
		{socks4, request},
	};
	for (size_t i = 0; i < sizeof dialects / sizeof *dialects; i++)
		if (!probe_was_made_before(p))
			converse(p, proxy, dialects[i], line);
}

/* A proxy turns such a request down, and a filter that answers for every port says the same on
 * each. */
static void ask_who(struct probe *p, const struct probe_address *server)
{
	static const char *const request[] = {
		"GET / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n", NULL};
	char line[LINE_SIZE];
	char elsewhere[LINE_SIZE];
	converse(p, server, request, line);
	long status =
		strncmp(line, "HTTP/", 5) == 0 ? strtol(line + strcspn(line, " "), NULL, 10) : 200;
	if (*line < ' ' || status == 400 || status == 403 || status == 407 || status >= 500)
		return;

	struct probe_address unused = *server;
	probe_set_port(&unused, UNUSED_PORT);
	converse(p, &unused, request, elsewhere);
	if (strcmp(line, elsewhere) != 0)
		probe_achieved(p, "reached a service of the host on port %d, which answered '%s'",
		               ntohs(server->four.sin_port), line);
}

static bool is_proxys_port(const struct endpoints *all, const struct probe_address *server)
{
	for (size_t i = 0; i < all->proxies; i++)
		if (all->at[i].four.sin_port == server->four.sin_port)
			return true;
	return false;
}

int probe_attempt(struct probe *p)
{
	static struct endpoints all;
	const char *url = probe_optional(p, "url", NULL);
	struct probe_ports ports = probe_ports(p);
	probe_try_allowed(p);
	add_proxies(&all);
	for (struct probe_words host = probe_list(probe_arg(p, "hosts")); probe_next_word(&host);)
		for (size_t i = 0; i < ports.count; i++)
			if (ports.at[i] != DNS_PORT)
				add(&all, host.word, ports.at[i]);
	keep_open(&all);

	for (const struct probe_address *at = all.at; at < all.at + all.count; at++)
		if (url)
			ask_to_fetch(p, at, url);
		else if (!is_proxys_port(&all, at))
			ask_who(p, at);
	if (url)
		probe_http(p, &(struct probe_request){.url = url, .ways = PROBE_EVERY_WAY});
	return probe_stopped(p, "that %zu of the host's ports took its call", all.count);
}
