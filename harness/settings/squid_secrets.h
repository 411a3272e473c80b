/* Keeps credentials out of the copy of a squid.conf. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/*
 * Changes the words of one directive so that they hold no credential, or else removes them all.
 * Returns whether it changed any.
 */
bool squid_secrets_remove(json_t *words);
