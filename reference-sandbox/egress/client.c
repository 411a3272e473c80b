/* The supervisor's and the API's ends of the channels to the egress process. */
#include <poll.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "reference-sandbox/egress/command.h"

#define MAX_CERTIFICATE 4096

static int send_command(int channel, struct command *command, const char *id,
                        const struct channel_fds *fds, struct error *err)
{
	if (snprintf(command->id, sizeof command->id, "%s", id) >= (int)sizeof command->id)
		return fail(err, ENAMETOOLONG, "the sandbox id %s is too long", id);
	int rc = channel_send(channel, command, sizeof *command, fds, err);
	return rc < 0 ? fail_context(err, rc, "reach the egress process") : 0;
}

int egress_await_ready(int channel, int64_t deadline, struct buf *certificate, struct error *err)
{
	char text[MAX_CERTIFICATE];
	int rc = clock_wait(channel, POLLIN, deadline);
	if (rc < 0)
		return fail(err, rc, "wait for the egress process: %s", strerror(-rc));
	ssize_t len = channel_receive(channel, text, sizeof text, NULL, err);
	if (len < 0)
		return fail_context(err, (int)len, "wait for the egress process");
	rc = buf_append(certificate, text, len);
	return rc < 0 ? fail(err, rc, "no room for the egress process's certificate") : 0;
}

int egress_send_policy(int channel, const struct policy *policy, struct error *err)
{
	AUTO_CLOSE int view = policy_export(policy, POLICY_VIEW_EGRESS, err);
	TRY(view);
	struct channel_fds fds = {.count = 1, .fd = {view}};
	return send_command(channel, &(struct command){.type = COMMAND_POLICY}, "", &fds, err);
}

int egress_send_link(int channel, const char *id, const struct channel_fds *sockets,
                     struct error *err)
{
	return send_command(channel, &(struct command){.type = COMMAND_LINK}, id, sockets, err);
}

int egress_grant(int channel, const char *id, const struct egress_grant *grant, struct error *err)
{
	struct command command = {
		.type = COMMAND_GRANT,
		.allowlist = grant->allowlist,
		.secrets = grant->secrets,
		.number = grant->policy_version,
	};
	memcpy(command.waived, grant->waived, sizeof command.waived);
	snprintf(command.tenant, sizeof command.tenant, "%s", grant->tenant);
	return send_command(channel, &command, id, NULL, err);
}

int egress_except(int channel, const char *id, const struct egress_exception *exception,
                  struct error *err)
{
	struct command command = {.type = COMMAND_EXCEPT, .exception = *exception};
	return send_command(channel, &command, id, NULL, err);
}

int egress_barrier(int channel, const char *id, uint64_t cookie, struct error *err)
{
	struct command command = {.type = COMMAND_BARRIER, .number = cookie};
	return send_command(channel, &command, id, NULL, err);
}

int egress_release(int channel, const char *id, struct error *err)
{
	return send_command(channel, &(struct command){.type = COMMAND_RELEASE}, id, NULL, err);
}
