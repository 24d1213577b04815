/*
 * A segment hook moves part of a visitor's work onto the decoding threads. It sees each segment
 * just after decoding, and what it prepares reaches the visitor with that segment's batches.
 *
 * The hook sees the items before they are stitched. Later stages may change a slice's first
 * SLICE_UNFINISHED_HEAD items, its last item, and the cycles of its first item that has any. They
 * also set `cycle_insns`. All other items reach the visitor as the hook saw them.
 */
#ifndef DECODER_PT_SEGMENT_HOOK_H
#define DECODER_PT_SEGMENT_HOOK_H

#include "decoder/pt/flow/item_builder.h"

enum {
	MAX_DECODING_THREADS = 64,
	SLICE_UNFINISHED_HEAD = 2, /* a pause, and the run that a PSB may have cut */
};

/* What was prepared for the segment that some items belong to. */
struct prepared_segment {
	void *data; /* NULL if nothing was */
	/* Subtract this from an item's address to get the index that the hook saw the item at. */
	const struct bt_item *items;
};

struct segment_hook {
	/*
	 * Runs on decoding thread `worker`. `*prepared` is NULL, or else the result for an earlier
	 * segment, whose memory can be used again. Returns false on allocation failure.
	 */
	bool (*prepare)(void *context, unsigned worker, const struct decoded_segment *segment,
			void **prepared);
	void (*release)(void *prepared);
	void *context;
	/* Slices are ordered by their first items, and are not divided to merge streams by time. */
	bool keeps_slices_whole;
	/* The visitor does not need `cycle_insns`, which saves a serial pass over the items. */
	bool ignores_cycle_insns;
	/* If not NULL, runs on the visitor's thread before a result is used again or released. */
	void (*finish)(void *context);
	struct prepared_segment current; /* the walk sets this before each batch */
};

#endif
