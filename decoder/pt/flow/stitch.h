/*
 * Segments are decoded independently. Stitching then goes through them in stream order. It joins
 * the run that a PSB cut in two, carries cycles across the PSB, and counts the instructions that
 * each cycle count covers.
 */
#ifndef DECODER_PT_FLOW_STITCH_H
#define DECODER_PT_FLOW_STITCH_H

#include "decoder/pt/flow/item_builder.h"

/* The state between two segments. Zero-initialize it at the start of a stream. */
struct stitcher {
	bool holds_run;
	struct bt_item run;
	struct context context;
	uint64_t spare_cycles;
	bool was_enabled;
	bool has_stamp;
	uint64_t insns_since_stamp;
};

/*
 * Stitches a segment to the one before. `sets_cycle_insns` matters only with cycles. Returns false
 * on allocation failure.
 */
bool stitch(struct stitcher *stitcher, struct decoded_segment *segment, bool has_cycles,
	    bool sets_cycle_insns);

#endif
