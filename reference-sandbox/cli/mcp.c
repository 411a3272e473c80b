#include <string.h>
#include <sys/stat.h>

#include "common/cleanup.h"
#include "common/text.h"
#include "reference-sandbox/cli/remote.h"
#include "reference-sandbox/images/images.h"
#include "reference-sandbox/mcp/offer.h"
#include "reference-sandbox/mcp/server.h"
#include "reference-sandbox/requests/bodies.h"

#define MAX_TASK_FILE 65536

/* The body of the create: the defaults, then the file's fields, then the options. */
static int describe_task(const char *file, const char *image, const char *network, json_t **out,
                         struct error *err)
{
	char suffix[17];
	text_random_hex(suffix, sizeof suffix);
	AUTO_JSON json_t *defaults =
		json_pack("{so ss}", "mission_id", json_sprintf("mcp_%s", suffix), "image",
	                  IMAGE_DEFAULT_NAME);
	AUTO_JDOC struct jdoc doc = {0};
	TRY(file ? jdoc_load(&doc, file, MAX_TASK_FILE, err)
	         : jdoc_parse(&doc, "the options", 0, "{}", 2, err));
	TRY(jnode_object(jdoc_root(&doc), NULL, err));
	*out = json_incref(doc.root);
	if (network && !text_has_word("none allowlist", network))
		return fail(err, EINVAL, "--network must be none or allowlist");
	if (json_object_update_missing(*out, defaults) < 0 ||
	    (image && json_object_set_new(*out, "image", json_string(image)) < 0) ||
	    (network && json_object_set_new(*out, "network", json_string(network)) < 0))
		return fail(err, EINVAL, "--image must be UTF-8");

	struct task_request request;
	return body_read_create(&doc, &request, err);
}

static int find_folder(const char *path, char **out, struct error *err)
{
	struct stat st;
	if (!path)
		return 0;
	*out = realpath(path, NULL);
	if (!*out || stat(*out, &st) < 0 || access(*out, W_OK) < 0)
		return fail_errno(err, "--exports: %s", path);
	AUTO_JSON json_t *text = json_string(*out);
	return S_ISDIR(st.st_mode) && text
	               ? 0
	               : fail(err, ENOTDIR, "--exports: %s must be a folder, named in UTF-8", path);
}

int command_mcp(int argc, char **argv)
{
	struct error err;
	AUTO_REMOTE struct remote remote = {0};
	AUTO_JSON json_t *task = NULL;
	AUTO_FREE char *folder = NULL;
	const char *file = NULL, *image = NULL, *network = NULL, *exports = NULL;
	const struct command_option own[] = {{"task", &file, NULL},
	                                     {"image", &image, NULL},
	                                     {"network", &network, NULL},
	                                     {"exports", &exports, NULL}};
	if (remote_parse(&remote, argc, argv, own, ARRAY_LEN(own), &err) < 0 ||
	    describe_task(file, image, network, &task, &err) < 0 ||
	    find_folder(exports, &folder, &err) < 0)
		return status_report(STATUS_USAGE, &err);
	if (remote.words.count || remote.json)
		return remote_usage("mcp " MCP_USAGE);

	/* A wrong key or address shows at once, and not as a tool's error that only the model sees.
	 */
	AUTO_JSON json_t *sandboxes = NULL;
	AUTO_JSON json_t *tools = NULL;
	AUTO_JSON json_t *operations = NULL;
	enum status status = remote_open(&remote, "tenant");
	if (status == STATUS_OK)
		status = remote_ask(&remote, "/v1/sandboxes", NULL, &sandboxes);
	if (status == STATUS_OK)
		status = remote_ask(&remote, "/v1/tools", NULL, &tools);
	if (status == STATUS_OK)
		status = remote_ask(&remote, "/v1/operations", NULL, &operations);
	if (status != STATUS_OK)
		return status;

	AUTO_JSON json_t *offered = offer_list(json_object_get(tools, "tools"),
	                                       json_object_get(operations, "operations"),
	                                       json_object_get(task, "tools"));
	return mcp_serve(&remote.client, task, offered, folder, &err) < 0
	               ? status_report(STATUS_UNABLE, &err)
	               : STATUS_OK;
}
