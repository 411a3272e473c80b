/* Private to governance/: a call's course, from the gate's verdict on it to its answer. */
#pragma once

#include "reference-sandbox/governance/passage.h"

/* The owner of each passage's operation, whose context the passage is. */
extern const struct operation_owner course_owner;

/* Each sees to it that the peers are answered and the passage is freed, perhaps before it returns.
 */
void course_refuse(struct passage *passage, struct verdict verdict);
void course_begin(struct passage *passage);

/* For a passage that is `receiving`: see gate_upload(). */
void course_receive(struct passage *passage, const char *data, size_t len);

/* Logs a signal, and sends it. Work that has not started is cancelled. */
void course_signal(struct operation *operation, int signal);

/* A new Operation of openapi.json, without its output, or NULL. */
json_t *course_describe(const struct operation *operation);
