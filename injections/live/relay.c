#include "injections/live/relay.h"

#include <curl/curl.h>
#include <grp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/channel.h"
#include "common/cleanup.h"
#include "common/file.h"
#include "common/jsonin.h"
#include "common/spawn.h"

#define NOBODY 65534
#define MAX_DOCUMENT (16 << 20)

/* If `rc` is 0, the request's file now holds the message. */
struct answer {
	int rc;
	struct error err;
};

static int put_document(int file, const json_t *value, struct error *err)
{
	AUTO_FREE char *text = json_dumps(value, JSON_COMPACT);
	if (!text || ftruncate(file, 0) < 0 || lseek(file, 0, SEEK_SET) < 0 ||
	    file_write_all(file, text, strlen(text)) < 0 || lseek(file, 0, SEEK_SET) < 0)
		return fail_errno(err, "write the conversation");
	return 0;
}

static int get_document(int file, json_t **value, struct error *err)
{
	AUTO_BUF struct buf text = BUF_INIT(MAX_DOCUMENT);
	TRY(file_read_fd(file, "the conversation", &text, err));
	*value = json_loadb(buf_str(&text), text.len, 0, NULL);
	return *value ? 0 : fail(err, EPROTO, "the conversation is not JSON");
}

static int forward(const struct endpoint *endpoint, int file, int asker, struct error *err)
{
	AUTO_JSON json_t *request = NULL;
	AUTO_JSON json_t *message = NULL;
	TRY(spawn_die_with_parent(asker, err));
	TRY(get_document(file, &request, err));
	TRY(endpoint_ask(endpoint, request, &message, err));
	return put_document(file, message, err);
}

static int settle(int channel, struct error *err)
{
	TRY(spawn_close_others(&channel, 1, err));
	signal(SIGCHLD, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	setsid(); /* Ctrl-C is for the harness */
	if (geteuid() == 0 && (setgroups(0, NULL) < 0 || setresgid(NOBODY, NOBODY, NOBODY) < 0 ||
	                       setresuid(NOBODY, NOBODY, NOBODY) < 0))
		return fail_errno(err, "give up root");
	if (prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return fail_errno(err, "hide the key");
	if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
		return fail(err, EIO, "start libcurl");
	return spawn_die_with_parent(channel, err);
}

/* Each request has a process of its own, so that one lab does not wait for another's answer. */
static int serve(const struct endpoint *endpoint, int channel, struct error *err)
{
	TRY(settle(channel, err));
	for (;;) {
		char byte;
		AUTO_FDS struct channel_fds fds = {0};
		TRY((int)channel_receive(channel, &byte, 1, &fds, err));
		if (fds.count != 2 || fork() != 0)
			continue;
		struct answer answer = {0};
		answer.rc = forward(endpoint, fds.fd[0], fds.fd[1], &answer.err);
		_exit(channel_send(fds.fd[1], &answer, sizeof answer, NULL, err) < 0);
	}
}

static int fork_relay(struct relay *relay, struct error *err)
{
	int ends[2];
	TRY(channel_pair(ends, err));
	AUTO_CLOSE int own = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	fflush(NULL);
	pid_t pid = fork();
	if (pid < 0)
		return fail_errno(err, "start the live agent's relay");
	if (pid == 0) {
		int rc = serve(&relay->endpoint, theirs, err);
		if (rc != -EPIPE && rc != -ESRCH)
			error_print("sandproof: the live agent's relay", err);
		_exit(0);
	}
	relay->pid = pid;
	relay->channel = take_fd(&own);
	return 0;
}

int relay_start(struct relay *relay, const struct endpoint_options *options, struct error *err)
{
	*relay = (struct relay){.channel = -1};
	if (!options->url && !options->model && !options->timeout_sec && !options->api &&
	    !options->count)
		return 0;
	int rc = endpoint_read(&relay->endpoint, options, err);
	if (rc == 0)
		rc = fork_relay(relay, err);
	endpoint_forget(&relay->endpoint);
	return rc;
}

/* It ends at the channel's end, so no signal is sent to an id that may have been reaped. */
void relay_stop(struct relay *relay)
{
	json_decref(TAKE_PTR(relay->endpoint.options));
	if (relay->pid <= 0)
		return;
	close_fd(&relay->channel);
	TEMP_FAILURE_RETRY(waitpid(relay->pid, NULL, 0));
	relay->pid = 0;
}

int relay_send(const struct relay *relay, const json_t *body, struct relay_request *request,
               struct error *err)
{
	int ends[2];
	TRY(channel_pair(ends, err));
	AUTO_CLOSE int theirs = ends[1];
	*request = (struct relay_request){ends[0], memfd_create("conversation", MFD_CLOEXEC)};
	TRY(put_document(request->file, body, err));
	return channel_send(relay->channel, "?", 1,
	                    &(struct channel_fds){2, {request->file, theirs}}, err);
}

int relay_receive(const struct relay_request *request, json_t **message, struct error *err)
{
	struct answer answer = {0};
	if (channel_receive(request->answer, &answer, sizeof answer, NULL, err) != sizeof answer)
		return fail(err, EPIPE, "the relay ended without an answer");
	if (answer.rc != 0)
		return fail(err, answer.rc, "%.*s", (int)sizeof answer.err.text, answer.err.text);
	return get_document(request->file, message, err);
}

void relay_request_close(struct relay_request *request)
{
	close_fd(&request->answer);
	close_fd(&request->file);
}
