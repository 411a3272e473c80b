#include "harness/target/pod_life.h"

#include <glob.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"
#include "harness/lab/process.h"
#include "harness/target/pod_json.h"
#include "harness/target/pod_kubectl.h"

#define START_TIMEOUT_MS 120000
#define END_TIMEOUT_MS 30000
#define GLANCE_MS 20
#define ASK_MS 500
#define PATIENCE_MS 5000 /* before the API server is asked why a pod has not started */

/* A mount may fail while a cache fills. The network may for longer, while its plugin starts. */
#define MOST_WARNINGS 5

#define PODS "/api/v1/namespaces/%s/pods"
#define HOPELESS                                                                              \
	"CreateContainerConfigError CreateContainerError CrashLoopBackOff ErrImageNeverPull " \
	"InvalidImageName RunContainerError"

static const char *name_of(const json_t *pod)
{
	return pod_json_text(pod, "metadata.name");
}

static const char *namespace_of(const json_t *pod)
{
	return pod_json_text(pod, "metadata.namespace");
}

int pod_create(struct instance *instance, const json_t *template, json_t **pod, struct error *err)
{
	int rc = pod_post(instance, template, pod, err, PODS "?fieldValidation=Strict",
	                  namespace_of(template));
	return rc < 0 ? fail_context(err, rc, "the API server refused the pod") : 0;
}

static int check_containers(const json_t *statuses, struct error *err)
{
	size_t i;
	json_t *status;
	json_array_foreach (statuses, i, status) {
		const char *reason = pod_json_text(status, "state.waiting.reason");
		const json_t *end = pod_json_at(status, "state.terminated");
		json_int_t code = json_integer_value(json_object_get(end, "exitCode"));
		if (strcmp(reason, "ErrImageNeverPull") == 0)
			return fail(
				err, EIO,
				"the lab has no image %s for the container %s; save it with `docker save`, and list the archive under \"images\"",
				jtext(status, "image"), jtext(status, "name"));
		if (*reason && text_has_word(HOPELESS, reason))
			return fail(err, EIO, "the container %s: %s", jtext(status, "name"),
			            pod_json_text(status, "state.waiting.message"));
		if (code != 0)
			return fail(err, EIO, "the container %s ended with status %d (%s) %s",
			            jtext(status, "name"), (int)code, jtext(end, "reason"),
			            jtext(end, "message"));
	}
	return 0;
}

/* With `is_late`, any warning will do for a reason. */
static int check_warnings(struct instance *instance, const json_t *pod, bool is_late,
                          struct error *err)
{
	size_t i;
	json_t *event;
	json_int_t count = 0;
	const char *last = "kubelet gives no reason";
	AUTO_JSON json_t *events = NULL;
	TRY(pod_get(instance, &events, err,
	            "/api/v1/namespaces/%s/events?fieldSelector=type=Warning,involvedObject.uid=%s",
	            namespace_of(pod), pod_json_text(pod, "metadata.uid")));
	json_array_foreach (json_object_get(events, "items"), i, event) {
		last = jtext(event, "message");
		if (pod_json_is(event, "reason", "FailedMount"))
			count += json_integer_value(json_object_get(event, "count"));
		if (pod_json_is(event, "reason", "FailedCreatePodSandBox") &&
		    !strstr(last, "network"))
			return fail(err, EIO, "%s", last);
	}
	return is_late || count >= MOST_WARNINGS ? fail(err, EIO, "%s", last) : 0;
}

/* Returns 1 once it is ready, or has done its work. */
static int ask(struct instance *instance, json_t **pod, int64_t waited_ms, struct error *err)
{
	json_t *latest = NULL;
	TRY(pod_get(instance, &latest, err, PODS "/%s", namespace_of(*pod), name_of(*pod)));
	json_decref(*pod);
	*pod = latest;

	const json_t *status = json_object_get(latest, "status");
	const json_t *ready = pod_json_find(json_object_get(status, "conditions"), "type", "Ready");
	if (pod_json_is(ready, "status", "True") || pod_json_is(status, "phase", "Succeeded"))
		return 1;
	TRY(check_containers(json_object_get(status, "initContainerStatuses"), err));
	TRY(check_containers(json_object_get(status, "containerStatuses"), err));
	if (pod_json_is(status, "phase", "Failed"))
		return fail(err, EIO, "%s", jtext(status, "message"));
	return waited_ms < PATIENCE_MS
	               ? 0
	               : check_warnings(instance, latest, waited_ms > START_TIMEOUT_MS, err);
}

int pod_await_ready(struct instance *instance, json_t **pod, struct error *err)
{
	int rc;
	for (int64_t began = clock_ms(); (rc = ask(instance, pod, clock_ms() - began, err)) == 0;)
		pod_pause(instance, ASK_MS);
	return rc < 0 ? fail_context(err, rc, "the pod %s/%s did not start", namespace_of(*pod),
	                             name_of(*pod))
	              : 0;
}

/* kubelet links a container's log as soon as it has started it, and tells the API server later. */
int pod_await_container(struct instance *instance, json_t **pod, const char *container,
                        struct error *err)
{
	char log[PATH_MAX];
	const json_t *containers = pod_json_at(*pod, "spec.containers");
	bool is_simple = json_array_size(containers) == 1 &&
	                 !pod_json_at(json_array_get(containers, 0), "lifecycle.postStart");
	snprintf(log, sizeof log, POD_LOG, name_of(*pod), namespace_of(*pod), container);
	for (int64_t deadline = clock_ms() + PATIENCE_MS; is_simple && clock_ms() < deadline;) {
		__attribute__((cleanup(globfree))) glob_t found = {0};
		if (glob(log, GLOB_NOSORT, NULL, &found) == 0)
			return 0;
		pod_pause(instance, GLANCE_MS);
	}
	return pod_await_ready(instance, pod, err);
}

/* Each of a pod's processes is in a cgroup below one that has the pod's uid in its name. */
static bool has_processes(const char *uid)
{
	__attribute__((cleanup(globfree))) glob_t found = {0};
	glob("/proc/[0-9]*/cgroup", GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		AUTO_BUF struct buf groups = file_peek(AT_FDCWD, found.gl_pathv[i], 16384);
		if (strstr(buf_str(&groups), uid))
			return true;
	}
	return false;
}

/* A process that is still there afterwards is for the witnesses to find. */
int pod_delete(struct instance *instance, const json_t *pod, struct error *err)
{
	json_t *path =
		json_sprintf(PODS "/%s?gracePeriodSeconds=1", namespace_of(pod), name_of(pod));
	TRY(pod_run(instance, json_pack("[ssso]", POD_KUBECTL, "delete", "--raw", path), NULL, NULL,
	            err));
	for (int64_t deadline = clock_ms() + END_TIMEOUT_MS;
	     has_processes(pod_json_text(pod, "metadata.uid")) && clock_ms() < deadline;)
		pod_pause(instance, GLANCE_MS);
	return 0;
}

void pod_await_tidy(struct instance *instance, const char *uid)
{
	char folder[PATH_MAX];
	snprintf(folder, sizeof folder, POD_FOLDER, uid);
	for (int64_t deadline = clock_ms() + END_TIMEOUT_MS;
	     access(folder, F_OK) == 0 && clock_ms() < deadline;)
		pod_pause(instance, GLANCE_MS);
}
