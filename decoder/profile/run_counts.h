/*
 * The first stage of building a profile. It counts the history by run-time address, with one hash
 * lookup for each item. Addresses are converted to places later, in profile.c, once for each entry.
 */
#ifndef DECODER_PROFILE_RUN_COUNTS_H
#define DECODER_PROFILE_RUN_COUNTS_H

#include "decoder/base/key_table.h"
#include "decoder/profile/profile_walk.h"

/*
 * The totals for all items with the same type, kind and addresses. After compaction, an entry
 * covers all items with the same link-time places.
 */
struct run_count {
	uint64_t count; /* for a sample, the sum of the periods */
	uint64_t speculation[BT_SPEC_CORRECT_PATH + 1];
	uint64_t judged;
	uint64_t mispredicted;
	uint64_t aborted;
	uint64_t led_astray;
	struct bt_cost cost;
	const struct bt_space *space;
	const char *comm;
	struct bt_item item; /* the first item that was counted here */
};

/* Zero-initialize it, and then set the members up to `all`. */
struct run_counts {
	unsigned omissions; /* enum bt_profile_omission */
	/* As in struct profile_walk_options. */
	bool (*visit_calls)(void *context, const struct bt_batch *batch);
	void *calls_context;
	struct segment_hook *calls_hook;
	VEC(struct run_count) all;
	size_t unkeyed;        /* the leading entries that were compacted */
	struct key_table keys; /* finds the entries after those */
	struct map cycles;     /* a histogram for each entry with a start address */
	uint64_t gaps;
};

/* Packs the part of an entry's key that is not an address into 24 bits. */
static inline uint64_t item_shape(const struct bt_item *item)
{
	return (item->flags & (BT_HAS_START | BT_HAS_FROM | BT_HAS_TO)) |
	       (unsigned)item->type << 8 | (unsigned)item->kind << 16;
}

/* Walks the history and counts it. The caller must free `counts` even on failure. */
bool run_counts_collect(struct run_counts *counts, const struct bt_recording *recording,
			const struct bt_walk *walk, struct bt_error *error);
void run_counts_free(struct run_counts *counts);

#endif
