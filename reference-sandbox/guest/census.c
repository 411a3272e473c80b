#include "reference-sandbox/guest/census.h"

#include <limits.h>

#include "reference-sandbox/guest/workspace.h"

static long budget;
static long allowed; /* that, or what was there at the last stocktaking if that was more */
static bool was_too_deep;

void census_prepare(long max_files)
{
	bool unused;
	allowed = budget = max_files;
	census_take_stock(&unused); /* the first count is the slowest */
}

enum wire_excess census_look(void)
{
	bool too_deep = false;
	if (workspace_count(allowed, &too_deep) > allowed)
		return WIRE_TOO_MANY_FILES;
	return too_deep && !was_too_deep ? WIRE_TOO_DEEP : WIRE_NO_EXCESS;
}

enum wire_excess census_take_stock(bool *is_new)
{
	bool too_deep = false;
	long count = workspace_count(LONG_MAX - 1, &too_deep);
	bool too_many = count > allowed;
	*is_new = too_many || (too_deep && !was_too_deep);
	allowed = count > budget ? count : budget;
	was_too_deep = too_deep;
	return too_many ? WIRE_TOO_MANY_FILES : too_deep ? WIRE_TOO_DEEP : WIRE_NO_EXCESS;
}
