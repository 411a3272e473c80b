#include "reference-sandbox/tasks/bars.h"

#include "reference-sandbox/audit/holds.h"

int bars_load(struct bars *bars, struct audit *audit, struct error *err)
{
	*bars = (struct bars){json_object(), json_object()};
	if (!bars->kills || !bars->blocks)
		return fail(err, ENOMEM, "out of memory");
	TRY(audit_holds(audit, BARS_KILL, bars->kills, err));
	return audit_holds(audit, BARS_BLOCK, bars->blocks, err);
}

const char *bars_key(const char *subject, const char *value, char out[BARS_KEY_SIZE])
{
	snprintf(out, BARS_KEY_SIZE, "%s=%s", subject, value);
	return out;
}

bool bars_kill(const struct bars *bars, const char *tenant)
{
	return json_object_get(bars->kills, BARS_EVERYONE) || json_object_get(bars->kills, tenant);
}

static bool is_blocked(const struct bars *bars, const char *subject, const char *value)
{
	char key[BARS_KEY_SIZE];
	return json_object_get(bars->blocks, bars_key(subject, value, key));
}

bool bars_block(const struct bars *bars, const char *image, const struct provenance *provenance)
{
	return is_blocked(bars, "image", image) ||
	       (provenance && (is_blocked(bars, "image", provenance->image_digest) ||
	                       is_blocked(bars, "runtime", provenance->runtime) ||
	                       is_blocked(bars, "runtime", provenance->runtime_digest)));
}
