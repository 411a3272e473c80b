/*
 * Charges what a sandbox reports to its operations. The trace points say whose a process is. The
 * network and the shared budgets do not, so theirs goes to each operation that could be the cause.
 *
 * These are a task's `struct box_owner`, and its `review` timer. Each context is the task.
 */
#pragma once

#include "reference-sandbox/tasks/operation.h"

bool charges_on_frame(void *context, const struct frame *frame);
void charges_on_event(void *context, const char *type, json_t *fields);
void charges_on_traced(void *context);
void charges_on_starved(void *context);
void charges_on_network(void *context, const struct egress_event *event);
void charges_on_settled(void *context, uint64_t round);
void charges_on_review(evutil_socket_t fd, short what, void *context);
