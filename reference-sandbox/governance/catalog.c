#include "reference-sandbox/governance/catalog.h"

#include <string.h>

static size_t max_input_bytes[TOOLBOX_ROWS];

static int load_list(const struct embedded *file, const char *key, size_t count, struct error *err)
{
	AUTO_JDOC struct jdoc doc = {0};
	TRY(jdoc_parse(&doc, file->name, 1, file->data, file->size, err));
	struct jnode contracts = jnode_get(jdoc_root(&doc), key);
	TRY(jnode_array(contracts, count, count, err));
	for (size_t i = 0; i < count; i++) {
		int64_t limit;
		struct jnode contract = jnode_at(contracts, i);
		int row = catalog_find(jtext(contract.value, "name"));
		if (row < 0)
			return jnode_fail(contract, err, "is of no tool");
		TRY(jnode_int(jnode_get(contract, "max_input_bytes"), 1, INT32_MAX, &limit, err));
		max_input_bytes[row] = limit;
	}
	return 0;
}

int catalog_load(struct error *err)
{
	TRY(load_list(&tool_contracts[CONTRACTS_OF_TOOLS], "tools", TOOLS, err));
	return load_list(&tool_contracts[CONTRACTS_OF_OPERATIONS], "operations",
	                 TOOLBOX_ROWS - TOOLS, err);
}

int catalog_find(const char *name)
{
	for (int row = 0; row < TOOLBOX_ROWS; row++)
		if (strcmp(toolbox_name(row), name) == 0)
			return row;
	return -1;
}

size_t catalog_limit(int row)
{
	return max_input_bytes[row];
}

bool catalog_fits(int row, size_t bytes)
{
	return bytes <= max_input_bytes[row];
}
