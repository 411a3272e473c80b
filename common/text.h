/* Bytes from a user, a guest or a target, turned into text that stays text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/buf.h"

/* The length of the valid UTF-8 character at s, stored in *code, or 0 if there is none. */
size_t text_decode_utf8(const char *s, size_t len, uint32_t *code);

/* Appends data as valid UTF-8, with U+FFFD for each byte that is not. NULs are kept. */
int text_append_utf8(struct buf *out, const char *data, size_t len);

/*
 * Copies data as one line that is safe on a terminal: control characters, bidirectional overrides
 * and invalid UTF-8 become \xNN. Ends in "..." if it had to be cut. size >= 8. Returns out.
 */
char *text_printable(char *out, size_t size, const char *data, size_t len);

/* Fills out with size - 1 random lower-case hexadecimal digits and a NUL. */
void text_random_hex(char *out, size_t size);

/* Base64 with padding. Decoding skips white space, and returns -EINVAL for anything else. */
int text_append_base64(struct buf *out, const void *data, size_t len);
int text_decode_base64(struct buf *out, const char *text, size_t len);

/* Reads a whole string as a decimal number within bounds. Returns 0 or -EINVAL. */
int text_to_int(const char *text, int64_t min, int64_t max, int64_t *out);

/* Appends a word as a person would type it to a shell: in quotes if it needs them. */
int text_append_shell_word(struct buf *out, const char *word);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Whether a list separated by commas or white space holds `word`. */
bool text_has_word(const char *list, const char *word);

/* The entry of the NULL-terminated `choices` that `word` probably misspells, or NULL. */
const char *text_closest(const char *word, const char *const choices[]);

/* Whether a URL's host is this machine, so that a key may go to it without TLS. */
bool text_is_loopback(const char *host);
