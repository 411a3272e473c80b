/* Reads the input as the ConfigMap that replicas share. What is accepted must be safe to add up. */
#include "common/cleanup.h"
#include "common/jsonin.h"
#include "reference-sandbox/sharing/board.h"
#include "tests/fuzz/refbox/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct error err;
	char version[BOARD_VERSION_SIZE];
	AUTO_JSON json_t *configmap = json_loadb((const char *)data, size, 0, NULL);
	AUTO_JSON json_t *board = NULL;
	if (board_read(configmap, &board, version, &err) < 0)
		return 0;

	for (enum ration ration = 0; ration < RATIONS; ration++)
		REQUIRE(board_held(board, ration, NULL) >= board_held_at(board, 0, ration, "a") &&
		        board_held_at(board, 0, ration, "a") >= 0);
	if (board_record(board, 0))
		board_is_outlived(board_record(board, 0), configmap);

	AUTO_JSON json_t *changed = json_copy(board);
	AUTO_JSON json_t *hold = json_pack("{ss}", "note", "");
	REQUIRE(board_set_hold(changed, BOARD_KILLS, "a", hold) == 0);
	REQUIRE(board_set_hold(changed, BOARD_KILLS, "a", NULL) == 0);
	REQUIRE(board_set_hold(changed, BOARD_KILLS, "a", NULL) == -ENOENT);
	return 0;
}
