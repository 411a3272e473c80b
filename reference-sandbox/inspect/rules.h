/* A tenant's rules for the files that enter or leave its sandboxes (docs/refbox/export.md). */
#pragma once

#include "common/jsonin.h"

#define RULES_MAX_BYTES (16 << 20)
#define RULES_OVERLAP (64 << 10) /* of the parts in which a larger file is searched */
#define RULES_MAX_PATTERNS 32
#define RULES_NAME_SIZE 64

/* Why a file may be refused, gravest first. */
enum reason {
	REASON_NOT_A_FILE,
	REASON_SIZE,
	REASON_CREDENTIAL,
	REASON_SENSITIVE_DATA,
	REASON_PATTERN,
	REASON_ARCHIVE_PATH,
	REASON_LINK,
	REASON_ARCHIVE_LIMIT,
	REASON_ACTIVE_CONTENT,
	REASON_TYPE_MISMATCH,
	REASON_OPAQUE,
	REASON_TYPE,
	REASON_QUOTA,
	REASON_INSPECTION_FAILED,
	REASONS,
};

extern const char *const reason_names[REASONS];

enum direction {
	DIRECTION_EXPORT,
	DIRECTION_INPUT,
};

/* The JSON values belong to the document that the rules were read from. */
struct rules {
	enum direction direction;
	json_t *source;   /* NULL for the defaults */
	json_t *types;    /* likewise */
	json_t *patterns; /* of {"name", "regex"}, or NULL */
	unsigned noted;   /* a bit for each reason that does not refuse */
	bool source_code; /* scripts, source trees, patches and git's bundles may leave */
	bool every_file;  /* an export's rules hold for each file that leaves, by any route */
	int64_t max_bytes;
	int64_t archive_depth, archive_entries, archive_bytes;
	int64_t retention_sec, quota_mb; /* of exports */
};

/* Reads a tenant's "export" or "inputs", which may be absent. */
int rules_read(struct jnode node, enum direction direction, struct rules *out, struct error *err);

/* Whether a finding refuses the file, or is only noted. */
bool rules_refuse(const struct rules *rules, enum reason reason);

bool rules_allow_type(const struct rules *rules, const char *type);

/* Whether a file's media type could get it refused. */
bool rules_need_types(const struct rules *rules);
