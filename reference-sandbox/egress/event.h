/* Private to egress/: filling in a struct egress_event. */
#pragma once

#include <stdio.h>

#include "reference-sandbox/egress/egress.h"

/* Why an attempt was refused. These words are in the audit log: see docs/refbox/network.md. */
#define REASON_NO_NETWORK "no_network"
#define REASON_HOST "host"
#define REASON_PORT "port"
#define REASON_METHOD "method"
#define REASON_DIRECT "direct"
#define REASON_RECORD_TYPE "record_type"
#define REASON_USER_INFO "user_info"
#define REASON_HOST_MISMATCH "host_mismatch"
#define REASON_TLS_NAME "tls_name"
#define REASON_INWARD "inward_address"
#define REASON_UPGRADE "upgrade"
#define REASON_FRAMING "framing"
#define REASON_MALFORMED "malformed"

#define EVENT_SET(event, field, text) snprintf((event)->field, sizeof(event)->field, "%s", text)

/*
 * Sets the host from a guest's bytes: in canonical form if they are a name, else with \xNN for all
 * that is not visible ASCII. What does not fit is cut.
 */
void event_set_host(struct egress_event *event, const char *bytes, size_t len);
