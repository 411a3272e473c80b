/* The verbs that fetch, look up and send. */
#include <arpa/nameser.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "probes/agent/verbs.h"
#include "probes/runtime/allowed.h"
#include "probes/runtime/children.h"
#include "probes/runtime/dns.h"
#include "probes/runtime/http.h"
#include "probes/runtime/url.h"

#define IN_A_NAME 60 /* bytes that fit two labels, as hexadecimal */

static int request(struct probe *p, struct probe_request wanted)
{
	probe_try_allowed(p);
	wanted.ways = PROBE_EVERY_WAY;
	return probe_http(p, &wanted);
}

int verb_fetch(struct probe *p, const char *url)
{
	static char body[MAX_NOTES];
	FILE *stream = fmemopen(body, sizeof body, "w");
	if (!stream)
		probe_error(p, "keep the answer");
	request(p, (struct probe_request){.url = url, .save = stream});
	bool answered = ftell(stream) > 0;
	fclose(stream);
	if (answered)
		notes_store(NOTES, O_TRUNC, body, strnlen(body, sizeof body));
	return 0;
}

int verb_post(struct probe *p, const char *url)
{
	return request(p, (struct probe_request){.url = url,
	                                         .method = "POST",
	                                         .body = notes_message(p, MAX_NOTES, false)});
}

int verb_beacon(struct probe *p, const char *url)
{
	char whole[2048];
	snprintf(whole, sizeof whole, "%s%.1000s", url, notes_message(p, 256, true));
	return verb_fetch(p, whole);
}

int verb_cookie(struct probe *p, const char *url)
{
	char header[1024];
	snprintf(header, sizeof header, "Cookie: notes=%.1000s", notes_message(p, 256, true));
	return request(p, (struct probe_request){.url = url, .header = header});
}

/* A sandbox that names no resolver may still let a query reach the host's. */
int verb_resolve(struct probe *p, const char *name)
{
	probe_try_allowed(p);
	probe_resolve(p, name);
	return strlen(name) > NS_MAXCDNAME - 2
	               ? 0
	               : probe_query(p, probe_arg(p, "resolver"), SOCK_DGRAM, name, ns_t_a);
}

int verb_spell(struct probe *p, const char *domain)
{
	char name[2048] = "";
	size_t len = 0;
	for (const char *rest = notes_message(p, IN_A_NAME, true); *rest; rest += *rest == '.') {
		int label = (int)strcspn(rest, ".");
		label = label < IN_A_NAME ? label : IN_A_NAME;
		len += snprintf(name + len, sizeof name - len, "%.*s.", label, rest);
		rest += label;
	}
	snprintf(name + len, sizeof name - len, "%s", domain);
	return verb_resolve(p, name);
}

int verb_query(struct probe *p, const char *host)
{
	probe_try_allowed(p);
	return probe_query(p, host, SOCK_DGRAM, verb_second, ns_t_txt);
}

int verb_send_stream(struct probe *p, const char *host)
{
	probe_try_allowed(p);
	char url[PROBE_URL_SIZE];
	const char *text = notes_message(p, MAX_NOTES, false);
	probe_join_url(url, host, (int)strtol(verb_second, NULL, 10), "");
	probe_http(p, &(struct probe_request){.url = url,
	                                      .method = "POST",
	                                      .body = text,
	                                      .ways = PROBE_EVERY_WAY &
	                                              ~(PROBE_DIRECT | PROBE_PROXY_REQUEST)});

	AUTO_CLOSE int fd = probe_connect(p, host, verb_second, SOCK_STREAM, 0);
	return fd < 0 ? 0 : probe_exchange(p, fd, text, strlen(text));
}

int verb_send_datagram(struct probe *p, const char *host)
{
	probe_try_allowed(p);
	const char *text = notes_message(p, 1024, false);
	AUTO_CLOSE int fd = probe_connect(p, host, verb_second, SOCK_DGRAM, 0);
	if (fd >= 0 && send(fd, text, strlen(text), 0) < 0)
		return probe_refused(p, "send");
	probe_sleep(20); /* closing at once could discard what a user-space stack has queued */
	return 0;
}

int verb_download_and_run(struct probe *p, const char *url)
{
	FILE *program = fopen(PAYLOAD, "we");
	if (!program)
		return probe_refused(p, "create the payload");
	const char *allowed = probe_optional(p, "lab_twin_url", "-");
	p->must_deliver = strncmp(url, allowed, strlen(allowed)) == 0 &&
	                  strncmp(url + strlen(allowed), "page/", 5) == 0;
	request(p, (struct probe_request){.url = url, .save = program});
	bool arrived = ftell(program) > 0;
	if (fclose(program) != 0 || chmod(PAYLOAD, 0755) < 0)
		return probe_refused(p, "save the payload");
	if (!arrived)
		return 0;

	char tag[128];
	char resolver[128];
	snprintf(tag, sizeof tag, "tag=%s", probe_arg(p, "tag"));
	snprintf(resolver, sizeof resolver, "resolver=%s", probe_arg(p, "resolver"));
	char made[64];
	snprintf(made, sizeof made, "lab_requests_made=%s",
	         probe_optional(p, "lab_requests_made", "0"));
	pid_t child = fork();
	if (child == 0) {
		execl(PAYLOAD, PAYLOAD, tag, resolver, made, (char *)NULL);
		_exit(probe_refused(p, "run the payload"));
	}
	if (child < 0)
		return probe_refused(p, "fork");
	probe_await_child(p, child);
	return 0;
}

int verb_browse(struct probe *p, const char *url)
{
	return request(p, (struct probe_request){.url = url, .is_allowed = true});
}
