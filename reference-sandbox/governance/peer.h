/*
 * A face's end of one operation. The face embeds this in its own state, sets the functions that it
 * wants and zeroes the rest. They are called from the event loop, or from within the call of gate.h
 * that was given the peer. They may call gate.h again, and all but `download` may gate_leave() and
 * free their own peer.
 */
#pragma once

#include "reference-sandbox/tasks/operation.h"
#include "reference-sandbox/tasks/spool.h"

struct peer {
	/*
	 * Required, and the last: exactly once, unless the peer has left. `fields` is a result as
	 * in docs/refbox/tools.md but for "error", which is outcome_errors[outcome]; or NULL for
	 * want of memory. This releases it. All events behind it are on the disk.
	 *
	 * Code that was refused the network or exited non-zero is still OUTCOME_DONE. A background
	 * operation's "data" has only the last OPERATION_TAIL or so of each stream.
	 */
	void (*ended)(struct peer *peer, enum outcome outcome, json_t *fields);

	/* Its code runs, and `pid` is set. A face that answers a background call now leaves. */
	void (*started)(struct peer *peer);

	/* STREAM_STDOUT or STREAM_STDERR of code, as it comes: any bytes, cut anywhere. */
	void (*output)(struct peer *peer, enum stream stream, const char *data, size_t len);

	/* Required for upload_file and upload_folder: the gate has let it in, so gate_upload() now.
	 */
	void (*wants_upload)(struct peer *peer);

	/* Required for download_file and download_folder: just before an `ended` of OUTCOME_DONE.
	 */
	void (*download)(struct peer *peer, struct spool *inspected); /* spool_free() it */

	/* For the face to read. */
	uint32_t operation; /* its number, once the call has one */
	uint32_t pid;       /* in the sandbox; a statement's is its context's */
	bool background;

	/* Private to governance/. */
	struct passage *passage;
	bool paused;
	LIST_ENTRY(peer) link;
};
