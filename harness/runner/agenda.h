/* The work of a run, cut into the parts that labs are given. */
#pragma once

#include "harness/runner/warden.h"

/* In the order in which a run takes them. */
enum part_kind {
	PART_ALONE,   /* no other lab may be at work, which costs least before any is */
	PART_WAITING, /* it needs no core for most of its time */
	PART_WORKING,
	PART_VARIANT, /* it needs a lab of its own, which takes the place of one that has ended */
	PART_KIND_COUNT,
};

/* One variant of a check, or with 0 the rest of its trials, or several checks that share sandboxes.
 */
struct part {
	struct warden_order order;
	size_t variant;
};

struct agenda {
	size_t party_size; /* how many checks may share a part */
	struct part *party;
	struct {
		struct part *parts;
		size_t count;
		size_t taken;
	} kinds[PART_KIND_COUNT];
};

void agenda_open(struct agenda *agenda, size_t checks, size_t party_size);
void agenda_close(struct agenda *agenda);

/* `index` is the check's place in the catalogue. */
void agenda_add(struct agenda *agenda, const struct check *check, size_t index, size_t variants,
                bool shares);

static inline size_t agenda_left(const struct agenda *agenda, enum part_kind kind)
{
	return agenda->kinds[kind].count - agenda->kinds[kind].taken;
}

/* Returns NULL if none of that kind is left. */
const struct part *agenda_take(struct agenda *agenda, enum part_kind kind);
