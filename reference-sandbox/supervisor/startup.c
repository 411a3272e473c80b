/* What the supervisor sets up before it serves. */
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

#include "common/channel.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "reference-sandbox/audit/store.h"
#include "reference-sandbox/egress/egress.h"
#include "reference-sandbox/images/images.h"
#include "reference-sandbox/policy/address.h"
#include "reference-sandbox/supervisor/inspector.h"
#include "reference-sandbox/supervisor/internal.h"
#include "reference-sandbox/supervisor/state.h"

#define WORKER_TIMEOUT_MS 60000

/* A reload may not build the default image: no sandbox could start meanwhile. */
static int check_images(const struct supervisor *supervisor, const struct policy *policy,
                        bool may_build, struct error *err)
{
	for (size_t i = 0; i < policy->tenant_count; i++) {
		const struct policy_tenant *tenant = &policy->tenants[i];
		for (size_t j = 0; j < tenant->image_count; j++) {
			struct shape shape;
			struct image image;
			shape_of(tenant, &tenant->images[j], &shape);
			const char *state = supervisor->host.state;
			int rc = may_build ? image_provide(state, shape.image, &image, err)
			                   : image_find(state, shape.image, &image, err);
			if (rc < 0)
				return fail_context(err, rc, "tenant %s", tenant->name);
		}
	}
	return 0;
}

static int send_policy(const struct supervisor *supervisor, const struct policy *policy,
                       struct error *err)
{
	AUTO_CLOSE int view = policy_export(policy, POLICY_VIEW_API, err);
	TRY(view);
	TRY(egress_send_policy(supervisor->egress.channel, policy, err));
	return channel_send(supervisor->api.channel, &(char){NOTICE_POLICY}, 1,
	                    &(struct channel_fds){1, {view}}, err);
}

static int own_key(const struct supervisor *supervisor, const char *name, struct buf *key,
                   struct error *err)
{
	int rc = state_key(supervisor->state, name, key, err);
	return rc < 0 ? fail_context(err, rc, "%s/%s", supervisor->host.state, name) : 0;
}

static int load_config(const struct supervisor_options *options, uint64_t version,
                       const struct policy **out, struct error *err)
{
	TRY(policy_load(options->config, version, out, err));
	if ((*out)->cluster.is_configured && !options->replica)
		return fail(err, EINVAL, "%s has \"cluster\", which needs --replica",
		            options->config);
	if (!(*out)->cluster.is_configured && options->replica)
		return fail(err, EINVAL, "%s needs \"cluster\" for --replica", options->config);
	return 0;
}

static int load_policy(const struct supervisor *supervisor, uint64_t version,
                       const struct policy **out, struct error *err)
{
	if (supervisor->options->config)
		return load_config(supervisor->options, version, out, err);
	AUTO_BUF struct buf tenant_key = BUF_INIT(4096);
	AUTO_BUF struct buf approver_key = BUF_INIT(4096);
	AUTO_BUF struct buf operator_key = BUF_INIT(4096);
	TRY(own_key(supervisor, "tenant.key", &tenant_key, err));
	TRY(own_key(supervisor, "approver.key", &approver_key, err));
	TRY(own_key(supervisor, "operator.key", &operator_key, err));
	struct policy_keys keys = {buf_str(&tenant_key), buf_str(&approver_key),
	                           buf_str(&operator_key)};
	int rc = policy_default(&keys, version, out, err);
	return rc < 0 ? fail_context(err, rc, "%s/*.key", supervisor->host.state) : 0;
}

int supervisor_reload(struct supervisor *supervisor, struct error *err)
{
	AUTO_POLICY const struct policy *policy = NULL;
	TRY(load_policy(supervisor, supervisor->policy->version + 1, &policy, err));
	if (!policy->tls_key != !supervisor->policy->tls_key)
		return fail(err, EINVAL, "turning TLS on or off needs a restart");
	TRY(check_images(supervisor, policy, false, err));
	TRY(send_policy(supervisor, policy, err));
	policy_unref(supervisor->former);
	supervisor->former = supervisor->policy;
	if (supervisor->options->replica)
		supervisor->former_until = clock_ms() + 1000L * ACCORD_SEC;
	supervisor->policy = policy_ref(policy);
	return 0;
}

static int check_apparmor(const struct supervisor_options *options, const struct runtime *runtime,
                          struct error *err)
{
	if (options->require_apparmor && !runtime->host_has_apparmor)
		return fail(err, ENOTSUP,
		            "--require-apparmor: AppArmor is not enabled on this host");
	if ((options->require_apparmor || options->require_apparmor_if_enabled) &&
	    runtime->host_has_apparmor && !runtime->apparmor)
		return fail(err, ENOENT, "the AppArmor profile %s is not loaded",
		            RUNTIME_APPARMOR_PROFILE);
	return 0;
}

static int prepare_host(struct supervisor *supervisor, struct error *err)
{
	static const char *const controllers[] = {"cpu", "cpuacct", NULL};
	const struct supervisor_options *options = supervisor->options;
	struct keeper_host *host = &supervisor->host;
	if (geteuid() != 0)
		return fail(err, EPERM,
		            "serve needs root, to make namespaces and cgroups: use sudo");
	TRY(runtime_find(options->runsc, &host->runtime, err));
	TRY(check_apparmor(options, &host->runtime, err));
	supervisor->state = state_open(options->state, host->state, err);
	TRY(supervisor->state);
	TRY(image_make_scratch(host->state, err));
	TRY(cgroup_open_base(&host->cgroups, controllers, true, err));
	cgroup_sweep(KEEPER_CGROUP_PREFIX);
	return 0;
}

static int watch_signals(struct supervisor *supervisor, struct error *err)
{
	static const int watched[] = {SIGCHLD, SIGHUP, SIGINT, SIGTERM};
	sigset_t set;
	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_LEN(watched); i++)
		sigaddset(&set, watched[i]);
	signal(SIGPIPE, SIG_IGN);
	if (sigprocmask(SIG_BLOCK, &set, NULL) < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ||
	    (supervisor->signals = signalfd(-1, &set, SFD_CLOEXEC)) < 0)
		return fail_errno(err, "watch for signals");
	return 0;
}

static int start_workers(struct supervisor *supervisor, const struct listener *address,
                         struct error *err)
{
	char root[2 * PATH_MAX];
	int ends[2];
	AUTO_CLOSE int listener = listener_open(address, supervisor->address, err);
	TRY(listener);
	TRY(watch_signals(supervisor, err));
	supervisor->watch = (struct watch){.api = &supervisor->api,
	                                   .egress = &supervisor->egress,
	                                   .inspector = &supervisor->inspector};
	TRY(watch_open(&supervisor->watch, err));
	TRY(channel_pair(ends, err));
	AUTO_CLOSE int for_egress = ends[0];
	AUTO_CLOSE int for_api = ends[1];

	snprintf(root, sizeof root, "%s/" STATE_EMPTY, supervisor->host.state);
	TRY(worker_start(&supervisor->inspector, root, -1, -1, err));
	TRY(worker_start(&supervisor->egress, root, for_egress, -1, err));
	TRY(egress_await_ready(supervisor->egress.channel, clock_ms() + WORKER_TIMEOUT_MS,
	                       &supervisor->host.authority, err));
	TRY(inspector_await_ready(supervisor->inspector.channel, clock_ms() + WORKER_TIMEOUT_MS,
	                          err));
	snprintf(root, sizeof root, "%s/" STORE_FOLDER, supervisor->host.state);
	TRY(worker_start(&supervisor->api, root, for_api, listener, err));
	if (supervisor->options->replica)
		TRY(replica_introduce(&supervisor->replica, supervisor->api.channel, err));
	return send_policy(supervisor, supervisor->policy, err);
}

static int check_addresses(struct supervisor *supervisor, const struct listener *address,
                           struct error *err)
{
	const struct supervisor_options *options = supervisor->options;
	bool has_tls = supervisor->policy && supervisor->policy->tls_key;
	struct address_list inward;
	if (!address->loopback && !has_tls && !options->plain_http)
		return fail(err, EINVAL,
		            "--listen %s is not loopback, so the configuration needs \"tls\"",
		            options->listen);
	if (has_tls && options->plain_http)
		return fail(err, EINVAL,
		            "--plain-http does not go with the configuration's \"tls\"");
	supervisor->egress.argument = options->inward ? options->inward : "";
	int rc = address_parse_list(supervisor->egress.argument, &inward, err);
	return rc < 0 ? fail_context(err, rc, "--inward") : 0;
}

enum status supervisor_start(struct supervisor *supervisor, struct error *err)
{
	const struct supervisor_options *options = supervisor->options;
	struct listener address;
	signal(SIGCHLD, SIG_DFL); /* if it was inherited as ignored, no child could be waited for */
	if (listener_parse(options->listen, &address, err) < 0 ||
	    replica_prepare(&supervisor->replica, options, err) < 0 ||
	    (options->config && load_policy(supervisor, 1, &supervisor->policy, err) < 0))
		return STATUS_USAGE;
	if (check_addresses(supervisor, &address, err) < 0)
		return STATUS_USAGE;
	if (prepare_host(supervisor, err) < 0 ||
	    (!supervisor->policy && load_policy(supervisor, 1, &supervisor->policy, err) < 0) ||
	    check_images(supervisor, supervisor->policy, true, err) < 0 ||
	    start_workers(supervisor, &address, err) < 0)
		return STATUS_UNABLE;
	return STATUS_OK;
}
