#include <sodium.h>
#include <string.h>

#include "common/cleanup.h"
#include "reference-sandbox/cli/commands.h"
#include "reference-sandbox/server/api.h"
#include "reference-sandbox/status.h"
#include "reference-sandbox/supervisor/worker.h"

static int run_api(int argc, char **argv)
{
	return worker_main_api(argc, argv, api_serve);
}

static const struct {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *usage; /* NULL for one that only the supervisor runs */
} commands[] = {
	{"serve", command_serve,
         "[--config FILE] [--listen ADDR:PORT] [--state DIR] [--runsc PATH]\n"
         "               [--require-apparmor] [--require-apparmor-if-enabled]\n"
         "               [--plain-http] [--inward ADDR[/BITS],...]\n"
         "               [--replica POD --peer-listen ADDR:PORT\n"
         "                [--kubernetes ADDR:PORT] [--service-account DIR]]"},
	{"config", command_config, "check FILE"},
	{"image", command_image, "import | list | build (see refbox image --help)"},
	{"audit", command_audit,
         "verify [--state DIR] [--head HASH]\n"
         "  refbox audit shares | prune --older-than DAYS [--tenant NAME]"},
	{"mcp", command_mcp, MCP_USAGE},
	{"approvals", command_approvals, APPROVALS_USAGE},
	{"kill", command_kill, KILL_USAGE},
	{"incident", command_incident,
         "find | exports | block | revoke | unblock\n"
         "                  (--image | --runtime) NAME|DIGEST [--note TEXT]\n"
         "  refbox incident blocks | owners"},
	{WORKER_API, run_api, NULL},
	{WORKER_EGRESS, worker_main_egress, NULL},
	{WORKER_INSPECTOR, worker_main_inspector, NULL},
};

static int print_help(void)
{
	puts("refbox runs untrusted code in gVisor sandboxes, behind an HTTP API.\n\nUsage:");
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		if (commands[i].usage)
			printf("  refbox %s %s\n", commands[i].name, commands[i].usage);
	puts("  refbox --help | --version\n\n"
	     "mcp, approvals, kill, incident, audit shares and audit prune speak to a running daemon,\n"
	     "and also take --url URL, --key-file FILE and --ca-file FILE. All but mcp take --json.\n\n"
	     "Exit status: 0 success, 1 a damaged audit log or a missing owner, 2 bad usage or\n"
	     "configuration or a refused request, 3 unable to run.");
	return STATUS_OK;
}

static bool asks_for_help(const char *argument)
{
	return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

int main(int argc, char **argv)
{
	struct error err;
	if (sodium_init() < 0) {
		error_format(&err, "libsodium cannot start");
		return status_report(STATUS_UNABLE, &err);
	}
	if (argc < 2) {
		error_format(&err, "a command is needed: see refbox --help");
		return status_report(STATUS_USAGE, &err);
	}
	if (asks_for_help(argv[1]) ||
	    (strcmp(argv[1], "image") != 0 && asks_for_help(argv[argc - 1])))
		return print_help();
	if (strcmp(argv[1], "--version") == 0)
		return puts("refbox " PROJECT_VERSION) < 0 ? STATUS_UNABLE : STATUS_OK;
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		if (strcmp(argv[1], commands[i].name) == 0)
			return commands[i].run(argc - 1, argv + 1);
	error_format(&err, "unknown command %s: see refbox --help", argv[1]);
	return status_report(STATUS_USAGE, &err);
}
