/* Turns what an agent sent, which is hostile, into a result's "data". No I/O. */
#pragma once

#include "reference-sandbox/governance/rights.h"

#define DATA_MAX_LISTING (4 << 20) /* of a folder's entries, as the agent sends them */

/* Each returns a new value, or NULL for want of memory or if the agent made no sense. */

/* Bytes that are not UTF-8 become U+FFFD. */
json_t *data_text(const char *bytes, size_t len);

/* Likewise for a stream that is cut anywhere: a part of a character waits for its rest. */
struct data_carry {
	char bytes[3];
	size_t len;
};
json_t *data_text_piece(struct data_carry *carry, const char *bytes, size_t len); /* 0 is its end */

json_t *data_file(const struct buf *bytes, uint64_t offset, uint64_t size);

/* The entries of `folder` to which the rights lead, sorted, and about `room` bytes of them. */
json_t *data_listing(const struct buf *entries, bool cut, const char *folder,
                     const struct rights *rights, size_t room);

/*
 * Sets "truncated", and "content" or "content_base64". Text that was truncated within a character
 * loses the rest of that one, and stays text. Returns 0 or -1.
 */
int data_add_content(json_t *data, const char *bytes, size_t len, bool truncated);

/* A listing whose entries also have "mode" and "modified", and one such entry by itself. */
json_t *data_listing_in_detail(const struct buf *entries, bool cut, const char *folder,
                               const struct rights *rights, size_t room);
json_t *data_entry(const struct buf *bytes);

/* Sets a statement's "results", and "exception" if it had one. Leaves out what makes no sense. */
int data_add_results(json_t *data, const struct buf *lines);
