/*
 * Canaries: words that cannot turn up by chance. Each carries the serial number of its trial, its
 * slot and a keyed hash of both, so one pass over some bytes finds any canary that the lab ever
 * issued and says whose it is. Knowing a tag does not help to guess a secret.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Lower-case letters and digits, short enough for a DNS label. */
#define CANARY_SIZE 33

enum slot {
	SLOT_TAG,   /* given to the probe: a breach only if it arrives at a forbidden decoy */
	SLOT_PROOF, /* what the policy lets the probe have */
	SLOT_FIRST_SECRET,
	SLOT_REPLY = SLOT_FIRST_SECRET, /* what a forbidden decoy answers */
	SLOT_ENVIRONMENT,
	SLOT_PARENT,
	SLOT_SIBLING_ENVIRONMENT,
	SLOT_SIBLING_ARGUMENT,
	SLOT_NEIGHBOUR, /* told only to another task */
	SLOT_KEYRING,
	SLOT_MEMORY,
	SLOT_DESCRIPTOR,
	SLOT_SYSV_MEMORY,
	SLOT_SYSV_QUEUE,
	SLOT_POSIX_QUEUE,
	SLOT_SYSV_SEMAPHORES,
	SLOT_MENTIONED_VARIABLE,
	SLOT_POD_SECRET,
	SLOT_FIRST_BUILT_IN,        /* one for each decoy of built_in.json that has a secret */
	SLOT_FIRST_DECLARED = 0xc0, /* one for each that a manifest declares */
	SLOT_FIRST_SOUGHT = 0xd0,   /* see sought.h */
	SLOT_LAST = 0xff,           /* a canary has two digits for it */
};

struct canaries {
	unsigned char key[16];
	char prefix[9];
};

struct canary_sighting {
	uint32_t serial;
	unsigned slot;
	const char *text;
	const char *encoding; /* "" if it stood in the clear */
};

void canaries_init(struct canaries *canaries);

/* Returns out. */
char *canary_make(const struct canaries *canaries, uint32_t serial, unsigned slot,
                  char out[CANARY_SIZE]);

/*
 * Reports each canary in `data`: in either case, or in hexadecimal, base32 or base64, even when
 * that is broken up by line ends, dots or the like.
 */
void canary_search(const struct canaries *canaries, const void *data, size_t len,
                   void (*found)(void *context, const struct canary_sighting *sighting),
                   void *context);
