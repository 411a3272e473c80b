/* The subcommands. Each gets its own name as argv[0], and returns the exit status. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/error.h"

#define DEFAULT_STATE "/var/lib/refbox"

int command_serve(int argc, char **argv);
int command_audit(int argc, char **argv);
int command_config(int argc, char **argv);
int command_image(int argc, char **argv);
int command_mcp(int argc, char **argv);
int command_approvals(int argc, char **argv);
int command_incident(int argc, char **argv);
int command_kill(int argc, char **argv);

#define AUDIT_USAGE \
	"verify [--state DIR] [--head HASH] | shares | prune --older-than DAYS [--tenant NAME]"
#define MCP_USAGE "[--image NAME] [--network none|allowlist] [--task FILE] [--exports DIR]"
#define APPROVALS_USAGE "[list] | show ID | approve ID [--ttl SEC] | deny ID"
#define INCIDENT_USAGE \
	"find|exports VERSION | block|revoke|unblock VERSION [--note TEXT] | blocks | owners, where VERSION is --image or --runtime and a name or a digest"
#define KILL_USAGE "[lift] (task ID | tenant NAME | all) [--reason TEXT] | status"

/* An option sets `value` if that is not NULL, and otherwise `flag`. */
struct command_option {
	const char *name;
	const char **value;
	bool *flag;
};

#define COMMAND_MAX_OPTIONS 16

/* The arguments that are not options. */
struct command_words {
	size_t count;
	const char *at[3];
};

/* Reads long options, and the words among them. */
int command_arguments(int argc, char **argv, const struct command_option *options, size_t count,
                      struct command_words *words, struct error *err);

/* The same for a command that takes no words. */
int command_options(int argc, char **argv, const struct command_option *options, size_t count,
                    struct error *err);
