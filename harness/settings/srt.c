/* sandbox-runtime's file, which is usually ~/.srt-settings.json. */
#include <string.h>

#include "harness/settings/document.h"
#include "harness/settings/runtime.h"

#define PATHS "filesystem.allowRead|allowWrite|denyRead|denyWrite.#"

static const struct clean_row rows[] = {
	RUNTIME_ROWS(""),
	{PATHS, .as = KEEP_PATH},
	{PATHS ".path", .as = KEEP_PATH},
	{PATHS ".literal", .as = KEEP_FLAG},
	{"filesystem.default", .as = KEEP_NAME},
	{"credentials.files|envVars.#", .as = DROP_UNKNOWN, runtime_keep_denial},
	{"network.refuseOpaqueTunnels",
         .as = DROP_UNKNOWN}, /* it needs tlsTerminate, which is left out */
	{"network.tlsTerminate", .as = DROP_UNKNOWN},
	{0},
};

static int translate(struct settings *settings, struct error *err)
{
	AUTO_CLAIMS struct claims claims = claims_open(settings);
	AUTO_JDOC struct jdoc doc = {0};
	AUTO_JSON json_t *copy = NULL;
	struct cleaning cleaning = clean_open(settings, rows);
	TRY(document_read(&doc, settings->files, SYNTAX_JSON, err));
	TRY(clean_copy(&cleaning, jdoc_root(&doc), &copy, err));

	runtime_claim_files(&claims, copy, POLICY_WORKSPACE);
	claims_let_protection_win(&claims);
	runtime_claim_hosts(&claims.domains, copy, "allowedDomains");
	runtime_claim_hosts(&claims.domains, copy, "deniedDomains");
	TRY(claims_state(&claims, err));
	return document_place(settings, copy, SYNTAX_JSON,
	                      json_object_size(claims.domains.ports) ? "/etc/srt/allowlist.json"
	                                                             : "/etc/srt/offline.json",
	                      err);
}

const struct settings_format srt_format = {"srt", 1, translate};
