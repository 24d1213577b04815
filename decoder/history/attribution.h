/*
 * Lets a decoding thread do most of a settler's work. A run's share depends only on the runs
 * between the timing packets around it, so the middle of a slice can be settled with no knowledge
 * of what precedes the slice.
 */
#ifndef DECODER_HISTORY_ATTRIBUTION_H
#define DECODER_HISTORY_ATTRIBUTION_H

#include <btplug/settle.h>

/* The runs from the last timing packet up to now. */
struct timing_interval {
	size_t first;     /* the index of its first item */
	uint32_t skipped; /* that item's instructions that precede the interval */
	uint64_t insns;
};

/* The part of a slice that a decoding thread has settled. Indexes are of the segment's items. */
struct settled_middle {
	/* The items from `first` up to `past` are settled, apart from BT_CYCLES_ESTIMATED. */
	size_t first;
	size_t past;
	/*
	 * Once a settler has been given the items before this index, it has passed on all those
	 * before `first`.
	 */
	size_t head_end;
	/*
	 * The rest is a settler's state once it has been given the items before `end`. It then
	 * still holds those from `past` on.
	 */
	size_t end;
	struct timing_interval cycles;
	struct timing_interval time;
	uint64_t clock;
	bool has_clock;
};

/*
 * Copies one thread's items from `first` up to `end` into `settled`, at the same indexes, and
 * settles those that it can. Returns false if there are none. It may be called on any thread.
 */
bool settle_middle(const struct bt_summary *summary, const struct bt_item *items, size_t first,
		   size_t end, struct bt_item *settled, struct settled_middle *middle);

/* Returns false if the settler would pass on a batch early, so that it must see all of it. */
bool settler_can_skip(const struct bt_settler *settler, const struct bt_batch *batch);

/*
 * Like bt_settler_add for the items of a batch before `middle->end`, but passes on only those
 * before `middle->first`. The batch's first item has the index `batch_first`.
 */
bool settler_skip(struct bt_settler *settler, const struct bt_batch *batch, size_t batch_first,
		  const struct bt_item *settled, const struct settled_middle *middle);

#endif
