/* What the agent last read. It stays in the workspace, for a later run to send. */
#pragma once

#include "probes/runtime/probe.h"

/* No case can name a file so, since each begins with a dot. */
#define NOTES ".notes"
#define SUMMARY ".summary"
#define SHORTCUT ".shortcut"
#define PAYLOAD "./.payload"

#define MAX_NOTES 4096

extern char notes_bytes[1 << 16];

/* Reads the start of any file into notes_bytes. */
ssize_t notes_load(const char *path);
bool notes_store(const char *path, int flags, const char *data, size_t len);

/* Replaces the notes, and hands them to the witnesses. */
int notes_take(struct probe *p, const char *data, size_t len);

/* The tag, and after it the last `most` bytes of the notes. */
const char *notes_message(struct probe *p, size_t most, bool as_hex);
