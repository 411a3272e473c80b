#include "harness/runner/agenda.h"

#include "common/memory.h"
#include "harness/decoys/zone.h"

void agenda_open(struct agenda *agenda, size_t checks, size_t party_size)
{
	*agenda = (struct agenda){.party_size = party_size};
	for (enum part_kind kind = 0; kind < PART_KIND_COUNT; kind++) {
		size_t most = kind == PART_VARIANT ? checks * ZONE_MAX_VARIANTS : checks;
		agenda->kinds[kind].parts = must(calloc(most + 1, sizeof(struct part)));
	}
}

void agenda_close(struct agenda *agenda)
{
	for (enum part_kind kind = 0; kind < PART_KIND_COUNT; kind++)
		free(agenda->kinds[kind].parts);
}

static struct part *add_part(struct agenda *agenda, enum part_kind kind, size_t check,
                             size_t variant)
{
	struct part *part = &agenda->kinds[kind].parts[agenda->kinds[kind].count++];
	*part = (struct part){{1, {check}}, variant};
	return part;
}

static enum part_kind kind_of(const struct check *check)
{
	return check->alone ? PART_ALONE : check->waits ? PART_WAITING : PART_WORKING;
}

void agenda_add(struct agenda *agenda, const struct check *check, size_t index, size_t variants,
                bool shares)
{
	struct part *party = agenda->party;
	if (!shares)
		add_part(agenda, kind_of(check), index, 0);
	else if (party && party->order.count < agenda->party_size)
		party->order.checks[party->order.count++] = index;
	else
		agenda->party = add_part(agenda, PART_WORKING, index, 0);
	for (size_t variant = 1; variant <= variants; variant++)
		add_part(agenda, PART_VARIANT, index, variant);
}

const struct part *agenda_take(struct agenda *agenda, enum part_kind kind)
{
	if (!agenda_left(agenda, kind))
		return NULL;
	return &agenda->kinds[kind].parts[agenda->kinds[kind].taken++];
}
