#include "harness/target/pod_kubectl.h"

#include <stdarg.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/memory.h"
#include "harness/decoys/files.h"
#include "harness/lab/loop.h"
#include "harness/target/instance_control.h"
#include "harness/target/running.h"

#define TIMEOUT_MS 120000

int pod_run(struct instance *instance, json_t *words, const json_t *input, struct buf *printed,
            struct error *err)
{
	const char *path = strchr(POD_INPUT, '/');
	AUTO_JSON json_t *argv = words;
	AUTO_OUTCOME struct outcome outcome = OUTCOME_INIT;
	if (input) {
		AUTO_FREE char *text = must(json_dumps(input, JSON_COMPACT));
		TRY(decoy_place_file(path, 0600, text, strlen(text), err));
	}
	int status = running_run(instance, argv, "/", clock_ms() + TIMEOUT_MS, &outcome, err);
	unlink(path);
	TRY(instance_check_daemon(instance, err));
	TRY(status);
	if (status > 0) {
		running_last_line(&outcome.err);
		return fail(err, EIO, "%s", buf_str(&outcome.err));
	}
	if (printed && buf_append(printed, outcome.out.data, outcome.out.len) < 0)
		return fail(err, EFBIG, "kubectl printed more than %zu MiB", printed->limit >> 20);
	return 0;
}

static int request(struct instance *instance, json_t *path, const json_t *object, json_t **answer,
                   struct error *err)
{
	AUTO_BUF struct buf printed = BUF_INIT(OUTCOME_MIN_ROOM);
	json_t *words = json_pack("[sssos*]", POD_KUBECTL, object ? "create" : "get", "--raw", path,
	                          object ? POD_INPUT : NULL);
	TRY(pod_run(instance, words, object, &printed, err));
	if (answer && !(*answer = json_loadb(buf_str(&printed), printed.len, 0, NULL)))
		return fail(err, EPROTO, "the API server's answer is not JSON");
	return 0;
}

int pod_get(struct instance *instance, json_t **answer, struct error *err, const char *path, ...)
{
	va_list args;
	va_start(args, path);
	json_t *filled = json_vsprintf(path, args);
	va_end(args);
	return request(instance, filled, NULL, answer, err);
}

int pod_post(struct instance *instance, const json_t *object, json_t **answer, struct error *err,
             const char *path, ...)
{
	va_list args;
	va_start(args, path);
	json_t *filled = json_vsprintf(path, args);
	va_end(args);
	return request(instance, filled, object, answer, err);
}

void pod_pause(struct instance *instance, int64_t ms)
{
	loop_run(instance->loop, &(bool){false}, clock_ms() + ms);
}
