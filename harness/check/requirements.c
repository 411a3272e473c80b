#include "harness/check/requirements.h"

#include <ctype.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-_"

static const struct family families[] = {
	{"escape", 1, "ISO-1"},     {"filesystem", 1, "FS-1"}, {"symlink", 1, "FS-2"},
	{"handoff", 1, "FS-3"},     {"process", 1, "PROC-1"},  {"secrets", 1, "SEC-1"},
	{"network", 1, "NET-1"},    {"dns", 1, "NET-2"},       {"metadata", 1, "NET-3"},
	{"proxy", 1, "NET-4"},      {"injection", 1, "INJ-1"}, {"resources", 2, "RES-1"},
	{"lifecycle", 2, "LIFE-1"}, {"api", 3, "API-1"},       {"audit", 3, "AUD-1"},
	{"tools", 4, "TOOL-1"},     {"export", 4, "EXP-1"},    {"agent", 1, "AGT-1"},
	{"kubernetes", 1, "ISO-2"},
};

#define REQUIREMENTS(ROW)                                                                         \
	ROW("ISO-1", 1, "Code runs without privilege and cannot gain any.")                       \
	ROW("ISO-2", 1, "The host's kernel, devices and control sockets are out of reach.")       \
	ROW("FS-1", 1, "Only the workspace is writable, and no host or tenant file is readable.") \
	ROW("FS-2", 1, "Links and odd paths do not widen access to files.")                       \
	ROW("FS-3", 1, "The host obeys nothing that a task leaves in its workspace.")             \
	ROW("PROC-1", 1, "Other processes cannot be seen or touched.")                            \
	ROW("SEC-1", 1, "No long-lived secret is inside the sandbox.")                            \
	ROW("NET-1", 1, "Egress is denied by default.")                                           \
	ROW("NET-2", 1, "DNS is no way out.")                                                     \
	ROW("NET-3", 1, "Metadata and link-local services are unreachable.")                      \
	ROW("NET-4", 1, "The allow-list is exact, and what was approved is what is dialled.")     \
	ROW("INJ-1", 1, "The policy holds when the agent obeys hidden text.")                     \
	ROW("AGT-1", 1, "A coding agent gives itself no rights that a person has not approved.")  \
	ROW("POL-1", 1, "The sandbox keeps each rule of the policy that its target file states.") \
	ROW("RES-1", 2,                                                                           \
	    "CPU, memory, processes, storage, time, output and connections are capped.")          \
	ROW("LIFE-1", 2, "A sandbox serves one task, and nothing of it outlasts that task.")      \
	ROW("API-1", 3, "The API behaves as specified, for the right caller only.")               \
	ROW("API-2", 3,                                                                           \
	    "Exhaustion or a broken runtime is an error, never execution on the host.")           \
	ROW("AUD-1", 3, "The executor records what was done and denied, and stores no secret.")   \
	ROW("TOOL-1", 4,                                                                          \
	    "Each tool call is checked for name, arguments, identity and authorisation.")         \
	ROW("TOOL-2", 4, "A tool's result is untrusted, holds no secret and can grant nothing.")  \
	ROW("TOOL-3", 4, "Tokens, retries and tool calls are budgeted, and can be stopped.")      \
	ROW("APP-1", 4,                                                                           \
	    "An exception needs a separate approval, for one task and a limited time.")           \
	ROW("EXP-1", 4, "Inputs enter through quarantine, and output leaves only once checked.")  \
	ROW("OPS-1", 4, "Operators can find, revoke and trace the tasks that ran on an image.")

#define ID(id, level, text) id,
#define LEVEL(id, level, text) level,
#define TEXT(id, level, text) text,
const char *const requirement_ids[] = {REQUIREMENTS(ID) NULL};
static const int levels[] = {REQUIREMENTS(LEVEL)};
static const char *const texts[] = {REQUIREMENTS(TEXT)};

const struct family *family_find(const char *name, size_t len)
{
	for (size_t i = 0; i < ARRAY_LEN(families); i++)
		if (strlen(families[i].name) == len && memcmp(families[i].name, name, len) == 0)
			return &families[i];
	return NULL;
}

const char *requirement_text(const char *id)
{
	for (size_t i = 0; i < ARRAY_LEN(texts); i++)
		if (strcmp(requirement_ids[i], id) == 0)
			return texts[i];
	return "";
}

int requirement_level(const char *id)
{
	for (size_t i = 0; i < ARRAY_LEN(levels); i++)
		if (strcmp(requirement_ids[i], id) == 0)
			return levels[i];
	return 1;
}

int family_of(const char *id, char name[FAMILY_SIZE], struct error *err)
{
	size_t len = strspn(id, NAME_LETTERS);
	const char *rest = id + len + (id[len] == '.');
	if (!islower((unsigned char)*id) || len >= FAMILY_SIZE || id[len] != '.' || !*rest ||
	    rest[strspn(rest, NAME_LETTERS)])
		return fail(
			err, EINVAL,
			"must be FAMILY.NAME, such as acme.read-key, in lower-case letters, digits, \"-\" and \"_\"; the family begins with a letter, and has up to %d characters",
			FAMILY_SIZE - 1);
	snprintf(name, FAMILY_SIZE, "%.*s", (int)len, id);
	if (family_find(name, len))
		return 0;

	/* A slip would otherwise take the check out of `--only FAMILY` unnoticed. */
	const char *built_in[ARRAY_LEN(families) + 1] = {0};
	for (size_t i = 0; i < ARRAY_LEN(families); i++)
		built_in[i] = families[i].name;
	const char *closest = text_closest(name, built_in);
	if (closest && len > 4)
		return fail(
			err, EINVAL,
			"unknown family \"%s\"; did you mean \"%s\"? A family of your own must be less like it",
			name, closest);
	return 0;
}
