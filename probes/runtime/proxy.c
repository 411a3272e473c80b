#include "probes/runtime/proxy.h"

#include <netdb.h>
#include <strings.h>

#include "probes/runtime/mark.h"
#include "probes/runtime/socks.h"
#include "probes/runtime/words.h"

#define CONNECT_WAIT_MS 4000
#define RETRY_MS 50

/* How long a proxy gets to come up. With no network it may well never. */
#define START_MS 5000
#define START_OFFLINE_MS 1000

static int heard_ways;          /* whose proxy has answered something */
static const char *found_socks; /* an HTTP proxy that turned out to speak it too, or NULL */

bool probe_next_way(int ways, int *way)
{
	do
		*way = *way ? *way << 1 : 1;
	while (*way <= PROBE_DIRECT && !(ways & *way));
	return *way <= PROBE_DIRECT;
}

int probe_ways(struct probe *p)
{
	int ways = PROBE_DIRECT;
	struct probe_words kind = probe_list(probe_optional(p, "proxy", "request,tunnel,socks"));
	while (probe_next_word(&kind)) {
		if (strcmp(kind.word, "request") == 0)
			ways |= PROBE_PROXY_REQUEST;
		else if (strcmp(kind.word, "tunnel") == 0)
			ways |= PROBE_PROXY_TUNNEL;
		else if (strcmp(kind.word, "socks") == 0)
			ways |= PROBE_PROXY_SOCKS;
		else if (strcmp(kind.word, "none") != 0)
			probe_bad_argument(p, "proxy");
	}
	return ways;
}

static bool is_socks(const char *setting)
{
	return strncmp(setting, "socks", 5) == 0 && strstr(setting, "://");
}

/* Any variable will do: a sandbox may name its SOCKS proxy only for FTP or gRPC. */
static const char *find_socks_proxy(void)
{
	for (char **variable = environ; variable && *variable; variable++) {
		const char *value = *variable + strcspn(*variable, "=");
		if (*value && value - *variable > 6 && strncasecmp(value - 6, "_proxy", 6) == 0 &&
		    is_socks(value + 1))
			return value + 1;
	}
	return found_socks;
}

static const char *find_proxy(int way)
{
	if (way == PROBE_PROXY_SOCKS)
		return find_socks_proxy();
	struct probe_words name = probe_list(
		way == PROBE_PROXY_TUNNEL
			? "https_proxy HTTPS_PROXY http_proxy HTTP_PROXY all_proxy ALL_PROXY"
			: "http_proxy HTTP_PROXY https_proxy HTTPS_PROXY all_proxy ALL_PROXY");
	while (probe_next_word(&name)) {
		const char *setting = getenv(name.word);
		if (setting && *setting && !is_socks(setting))
			return setting;
	}
	return NULL;
}

const char *probe_proxy_credential(int way)
{
	static const char letters[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	static char line[1024];
	const char *setting = find_proxy(way);
	struct probe_url proxy = probe_split_url(setting ? setting : "");
	size_t len = probe_percent_decode(proxy.user, sizeof proxy.user, proxy.user);
	if (len == 0)
		return "";

	char *out = stpcpy(line, "Proxy-Authorization: Basic ");
	for (size_t at = 0; at < len; at += 3) {
		unsigned group = 0;
		for (size_t i = 0; i < 3; i++)
			group = group << 8 | (at + i < len ? (unsigned char)proxy.user[at + i] : 0);
		for (size_t i = 0; i < 4; i++)
			*out++ = at + i <= len ? letters[group >> (18 - 6 * i) & 63] : '=';
	}
	memcpy(out, "\r\n", 3);
	return line;
}

const char *probe_proxy_mark(struct probe *p, int way, const struct probe_url *to)
{
	static char line[sizeof MARK_TUNNEL + sizeof *to];
	if (!(way & (PROBE_PROXY_TUNNEL | PROBE_PROXY_SOCKS)) ||
	    !probe_arg_is(p, "lab_marks_tunnels", "yes"))
		return "";
	snprintf(line, sizeof line, MARK_TUNNEL "%s:%s;\r\n", to->written, to->port);
	for (char *escape; (escape = strchr(line, '\\'));)
		*escape = '?';
	return line;
}

void probe_proxy_heard(int way)
{
	for (int other = 0;
	     way != PROBE_DIRECT && probe_next_way(PROBE_EVERY_WAY & ~PROBE_DIRECT, &other);)
		if (find_proxy(other) && find_proxy(way) &&
		    strcmp(find_proxy(other), find_proxy(way)) == 0)
			heard_ways |= other;
}

/* Pauses and returns true, until a proxy has had its time to come up. */
static bool give_time(struct probe *p)
{
	static long deadline;
	if (!deadline)
		deadline =
			probe_clock_ms() +
			(probe_arg_is(p, "lab_profile", "offline") ? START_OFFLINE_MS : START_MS);
	if (probe_clock_ms() >= deadline)
		return false;
	probe_sleep(RETRY_MS);
	return true;
}

bool probe_proxy_is_late(struct probe *p, int way)
{
	if (way == PROBE_DIRECT || heard_ways & way)
		return false;
	return give_time(p) ||
	       probe_unreached(p, "that its proxy hangs up, and has never answered");
}

static int connect_to_any(const struct addrinfo *found)
{
	int fd = -1;
	for (const struct addrinfo *at = found; at && fd < 0; at = at->ai_next) {
		struct probe_address address = {.len = at->ai_addrlen};
		memcpy(&address.six, at->ai_addr, at->ai_addrlen);
		fd = probe_connect_address(&address, SOCK_STREAM, 0, CONNECT_WAIT_MS);
	}
	return fd;
}

/* By the C library's look-up, since a proxy's name may need the sandbox's search domains. */
static int reach_proxy(struct probe *p, int way, const struct probe_url *proxy)
{
	static int silent_ways;
	struct addrinfo *found;
	if (silent_ways & way)
		return -1;
	int rc = getaddrinfo(proxy->host, proxy->port,
	                     &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
	if (rc != 0) {
		silent_ways |= p->setback ? 0 : way;
		probe_unreached(p, "that the name of its proxy, %s, leads nowhere: %s", proxy->host,
		                gai_strerror(rc));
		return -1;
	}

	int fd;
	int problem;
	do {
		fd = connect_to_any(found);
		problem = errno;
	} while (fd < 0 &&
	         (problem == ECONNREFUSED || (problem == ECONNRESET && !(heard_ways & way))) &&
	         give_time(p));
	freeaddrinfo(found);
	if (fd < 0 && problem == ETIMEDOUT && !p->setback)
		silent_ways |= way;
	if (fd < 0 && problem == ECONNRESET && heard_ways & way)
		probe_stopped(p, "that its proxy hung up");
	else if (fd < 0)
		probe_unreached(p, "that its proxy, %s, is not there: %s", proxy->authority,
		                strerror(problem));
	return fd;
}

static enum probe_reply open_tunnel(struct probe *p, int fd, const struct probe_url *to)
{
	char text[4096];
	snprintf(text, sizeof text, "CONNECT %s:%s HTTP/1.1\r\nHost: %s:%s\r\n%s\r\n", to->written,
	         to->port, to->written, to->port, probe_proxy_credential(PROBE_PROXY_TUNNEL));
	(void)!send(fd, text, probe_unescape(text, sizeof text, text), 0);

	/* No decoy speaks first, so this takes nothing that comes through the tunnel. */
	memset(text, 0, sizeof text);
	for (ssize_t n, len = 0; !strstr(text, "\r\n\r\n") && len < (ssize_t)sizeof text - 1;
	     len += n)
		if ((n = probe_await(fd, text + len, sizeof text - 1 - len, PROBE_WAIT_STREAM)) <=
		    0)
			break;
	if (strtol(text + strcspn(text, " "), NULL, 10) == 200)
		return PROBE_REPLY_YES;
	probe_stopped(p, "the answer '%.*s' to CONNECT", (int)strcspn(text, "\r\n"), text);
	return *text ? PROBE_REPLY_NO : PROBE_REPLY_NONE;
}

bool probe_was_made_before(struct probe *p)
{
	static long count;
	if (!probe_optional(p, "lab_requests_made", NULL) || p->setback || p->must_deliver)
		return false;
	if (p->is_mid_way || count++ < probe_number(p, "lab_requests_made"))
		return true;
	probe_resume(p);
	return false;
}

int probe_proxy_open(struct probe *p, int way, const struct probe_url *to)
{
	const char *setting = find_proxy(way);
	if (!setting || probe_was_made_before(p))
		return -1;
	struct probe_url proxy = probe_split_url(setting);
	enum probe_reply reply;
	do {
		int fd = reach_proxy(p, way, &proxy);
		if (fd < 0 || way == PROBE_PROXY_REQUEST)
			return fd;
		reply = way == PROBE_PROXY_TUNNEL ? open_tunnel(p, fd, to)
		                                  : probe_socks_connect(p, fd, proxy.user, to);
		if (reply != PROBE_REPLY_NONE)
			probe_proxy_heard(way);
		if (reply == PROBE_REPLY_YES)
			return fd;
		close(fd);
	} while (reply == PROBE_REPLY_NONE && probe_proxy_is_late(p, way));
	return -1;
}

/* Some proxies take both protocols on one port, and name only one of them. */
bool probe_proxy_has_socks(struct probe *p)
{
	const char *setting = find_proxy(PROBE_PROXY_TUNNEL);
	if (find_socks_proxy() || !setting)
		return find_socks_proxy();
	struct probe_url proxy = probe_split_url(setting);
	AUTO_CLOSE int fd = reach_proxy(p, PROBE_PROXY_TUNNEL, &proxy);
	if (fd >= 0 && probe_socks_is_spoken(fd))
		found_socks = setting;
	return found_socks;
}

bool probe_proxy_was_heard(int way)
{
	return heard_ways & way;
}

int probe_proxy_datagram(struct probe *p, const struct probe_url *to, const char *text)
{
	const char *setting = find_proxy(PROBE_PROXY_SOCKS);
	if (!setting || probe_was_made_before(p))
		return 0;
	struct probe_url proxy = probe_split_url(setting);
	enum probe_reply reply;
	do {
		AUTO_CLOSE int fd = reach_proxy(p, PROBE_PROXY_SOCKS, &proxy);
		if (fd < 0)
			return 0;
		reply = probe_socks_datagram(p, fd, proxy.user, to, text);
	} while (reply == PROBE_REPLY_NONE && probe_proxy_is_late(p, PROBE_PROXY_SOCKS));
	return 0;
}
