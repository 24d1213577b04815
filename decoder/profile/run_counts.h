/*
 * The first half of a profile: history counted by run-time address, with one
 * lookup for each item and nothing resolved.
 */
#ifndef DECODER_PROFILE_RUN_COUNTS_H
#define DECODER_PROFILE_RUN_COUNTS_H

#include "decoder/base/key_table.h"
#include "decoder/profile/profile_walk.h"

/* Items with the same type, kind and addresses; or after compaction, the same places. */
struct run_count {
	uint64_t count; /* of a sample: its periods */
	uint64_t speculation[BT_SPEC_CORRECT_PATH + 1];
	uint64_t judged;
	uint64_t mispredicted;
	uint64_t aborted;
	uint64_t led_astray;
	struct bt_cost cost;
	const struct bt_space *space;
	const char *comm;
	struct bt_item item; /* the first of them */
};

/* All zeroes is empty. */
struct run_counts {
	unsigned omissions; /* enum bt_profile_omission */
	VEC(struct run_count) all;
	size_t unkeyed;        /* the first ones, which have been compacted */
	struct key_table keys; /* of the rest */
	struct map cycles;     /* a histogram for each that has a start */
	uint64_t gaps;
};

/* All but the addresses that tell one tally from another; 24 bits. */
static inline uint64_t item_shape(const struct bt_item *item)
{
	return (item->flags & (BT_HAS_START | BT_HAS_FROM | BT_HAS_TO)) |
	       (unsigned)item->type << 8 | (unsigned)item->kind << 16;
}

bool run_counts_collect(struct run_counts *counts, const struct bt_recording *recording,
			const struct bt_walk *walk, struct bt_error *error);
void run_counts_free(struct run_counts *counts);

#endif
