#include "reference-sandbox/supervisor/replica.h"

#include <limits.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/mman.h>

#include "common/channel.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"

#define DEFAULT_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount"
#define LOOK_INTERVAL_MS 1000

static bool is_object_name(const char *name, size_t len)
{
	return len > 0 && len < REPLICA_NAME_SIZE &&
	       strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-.") >= len;
}

static int read_name(const char *pod, struct replica_identity *out, struct error *err)
{
	int64_t ordinal;
	const char *dash = strrchr(pod, '-');
	if (!dash || !is_object_name(pod, dash - pod) || (dash[1] == '0' && dash[2]) ||
	    text_to_int(dash + 1, 0, MAX_REPLICAS - 1, &ordinal) < 0)
		return fail(err, EINVAL,
		            "--replica %s: give the name of a StatefulSet's pod, as in refbox-0, "
		            "with a number below %d",
		            pod, MAX_REPLICAS);
	snprintf(out->set, sizeof out->set, "%.*s", (int)(dash - pod), pod);
	out->ordinal = (int)ordinal;
	return 0;
}

static const char *account_file(const struct replica *replica, const char *name, char out[PATH_MAX])
{
	snprintf(out, PATH_MAX, "%s/%s", replica->account, name);
	return out;
}

static int read_namespace(struct replica *replica, struct error *err)
{
	char path[PATH_MAX];
	AUTO_BUF struct buf text = BUF_INIT(4096);
	TRY(file_read_text(AT_FDCWD, account_file(replica, "namespace", path), &text, err));
	size_t len = strcspn(buf_str(&text), " \t\r\n");
	if (!is_object_name(buf_str(&text), len))
		return fail(err, EINVAL, "%s: must hold the name of a namespace", path);
	memcpy(replica->identity.space, buf_str(&text), len);
	return 0;
}

static in_port_t port_of(const struct listener *listener)
{
	const void *address = &listener->address;
	return listener->address.ss_family == AF_INET
	               ? ((const struct sockaddr_in *)address)->sin_port
	               : ((const struct sockaddr_in6 *)address)->sin6_port;
}

static bool is_wildcard(const struct listener *listener)
{
	const void *address = &listener->address;
	return listener->address.ss_family == AF_INET
	               ? ((const struct sockaddr_in *)address)->sin_addr.s_addr == INADDR_ANY
	               : IN6_IS_ADDR_UNSPECIFIED(
				 &((const struct sockaddr_in6 *)address)->sin6_addr);
}

/* A manifest writes $(POD_IP):PORT, and cannot know whether that address needs brackets. */
static int read_address(const char *option, const char *text, struct listener *out,
                        char written[LISTENER_TEXT_SIZE], struct error *err)
{
	const char *colon = strrchr(text, ':');
	if (text[0] != '[' && colon != strchr(text, ':'))
		snprintf(written, LISTENER_TEXT_SIZE, "[%.*s]%s", (int)(colon - text), text, colon);
	else
		snprintf(written, LISTENER_TEXT_SIZE, "%s", text);
	if (listener_parse(written, out, err) < 0 || !port_of(out) || is_wildcard(out))
		return fail(err, EINVAL,
		            "%s %s: give a numeric address and a port that others can connect to",
		            option, text);
	return 0;
}

static int find_kubernetes(struct replica *replica, const char *given, struct error *err)
{
	char usual[LISTENER_TEXT_SIZE];
	const char *host = getenv("KUBERNETES_SERVICE_HOST");
	const char *port = getenv("KUBERNETES_SERVICE_PORT");
	if (!given && !(host && port))
		return fail(err, EINVAL, "outside a pod, --replica needs --kubernetes ADDR:PORT");
	if (!given)
		snprintf(usual, sizeof usual, "%s:%s", host, port);
	return read_address("--kubernetes", given ? given : usual, &replica->kubernetes,
	                    replica->identity.kubernetes, err);
}

/* A file that is missing for the moment has not changed. */
static bool has_changed(const char *path, struct stat *seen)
{
	struct stat now;
	if (stat(path, &now) < 0 ||
	    (now.st_dev == seen->st_dev && now.st_ino == seen->st_ino &&
	     now.st_size == seen->st_size && now.st_mtim.tv_sec == seen->st_mtim.tv_sec &&
	     now.st_mtim.tv_nsec == seen->st_mtim.tv_nsec))
		return false;
	*seen = now;
	return true;
}

int replica_prepare(struct replica *replica, const struct supervisor_options *options,
                    struct error *err)
{
	*replica = (struct replica){.account = options->service_account ? options->service_account
	                                                                : DEFAULT_ACCOUNT,
	                            .config = options->config};
	if (!options->replica &&
	    (options->peer_listen || options->kubernetes || options->service_account))
		return fail(err, EINVAL,
		            "--peer-listen, --kubernetes and --service-account need --replica");
	if (!options->replica)
		return 0;
	if (!options->config || !options->peer_listen)
		return fail(err, EINVAL, "--replica needs --config and --peer-listen");
	has_changed(replica->config, &replica->seen_config);
	TRY(read_name(options->replica, &replica->identity, err));
	TRY(read_address("--peer-listen", options->peer_listen, &replica->own,
	                 replica->identity.address, err));
	TRY(find_kubernetes(replica, options->kubernetes, err));
	return read_namespace(replica, err);
}

static int send_account(const struct replica *replica, int api, struct error *err)
{
	static const char *const names[] = {
		[ACCOUNT_TOKEN] = "token", [ACCOUNT_AUTHORITY] = "ca.crt"};
	AUTO_FDS struct channel_fds fds = {0};
	for (; fds.count < ARRAY_LEN(names); fds.count++) {
		char path[PATH_MAX];
		fds.fd[fds.count] = open(account_file(replica, names[fds.count], path),
		                         O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		if (fds.fd[fds.count] < 0)
			return fail_errno(err, "open %s", path);
	}
	return channel_send(api, &(char){NOTICE_ACCOUNT}, 1, &fds, err);
}

int replica_introduce(struct replica *replica, int api, struct error *err)
{
	char path[PATH_MAX];
	struct replica_identity *identity = &replica->identity;
	AUTO_CLOSE int listener = listener_open(&replica->own, identity->address, err);
	TRY(listener);
	AUTO_CLOSE int file = memfd_create("replica", MFD_CLOEXEC);
	if (file < 0 || file_write_all(file, identity, sizeof *identity) < 0)
		return fail_errno(err, "describe the replica");
	TRY(channel_send(api, &(char){NOTICE_REPLICA}, 1,
	                 &(struct channel_fds){2, {file, listener}}, err));
	has_changed(account_file(replica, "token", path), &replica->seen_token);
	return send_account(replica, api, err);
}

void replica_dial(const struct replica *replica, const char peer[LISTENER_TEXT_SIZE], int answer)
{
	struct error ignored;
	struct listener to = replica->kubernetes;
	if (!memchr(peer, 0, LISTENER_TEXT_SIZE) ||
	    (*peer &&
	     (listener_parse(peer, &to, &ignored) < 0 || port_of(&to) != port_of(&replica->own))))
		return;
	AUTO_CLOSE int fd =
		socket(to.address.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd >= 0 &&
	    (connect(fd, (struct sockaddr *)&to.address, to.len) == 0 || errno == EINPROGRESS) &&
	    fcntl(answer, F_SETFL, O_NONBLOCK) == 0)
		channel_send(answer, "", 1, &(struct channel_fds){1, {fd}}, &ignored);
}

bool replica_look(struct replica *replica, int api)
{
	struct error err;
	char path[PATH_MAX];
	if (clock_ms() < replica->look_at)
		return false;
	replica->look_at = clock_ms() + LOOK_INTERVAL_MS;
	if (has_changed(account_file(replica, "token", path), &replica->seen_token) &&
	    send_account(replica, api, &err) < 0)
		error_print("refbox", &err);
	return has_changed(replica->config, &replica->seen_config);
}
