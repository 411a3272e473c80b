#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/cli/commands.h"
#include "reference-sandbox/status.h"
#include "reference-sandbox/supervisor/supervisor.h"

/* Of an option that is repeated only the last counts, which here would open the other addresses. */
static int check_one_list(int argc, char **argv, struct error *err)
{
	int lists = 0;
	for (int i = 1; i < argc; i++)
		lists += text_starts_with(argv[i], "--i");
	return lists > 1
	               ? fail(err, EINVAL, "give --inward once, with commas between the addresses")
	               : 0;
}

int command_serve(int argc, char **argv)
{
	struct error err;
	struct supervisor_options chosen = {
		.listen = "127.0.0.1:8787", .state = DEFAULT_STATE, .runsc = "runsc"};
	const struct command_option options[] = {
		{"config", &chosen.config, NULL},
		{"listen", &chosen.listen, NULL},
		{"state", &chosen.state, NULL},
		{"runsc", &chosen.runsc, NULL},
		{"plain-http", NULL, &chosen.plain_http},
		{"inward", &chosen.inward, NULL},
		{"replica", &chosen.replica, NULL},
		{"peer-listen", &chosen.peer_listen, NULL},
		{"kubernetes", &chosen.kubernetes, NULL},
		{"service-account", &chosen.service_account, NULL},
		{"require-apparmor", NULL, &chosen.require_apparmor},
		{"require-apparmor-if-enabled", NULL, &chosen.require_apparmor_if_enabled},
	};
	if (command_options(argc, argv, options, ARRAY_LEN(options), &err) < 0 ||
	    check_one_list(argc, argv, &err) < 0)
		return status_report(STATUS_USAGE, &err);
	return supervisor_run(&chosen);
}
