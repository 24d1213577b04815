/*
 * Segments are decoded apart. Stitching, in stream order, joins the run that a
 * PSB cut in two, carries cycles over, and counts the instructions that each
 * cycle count covers.
 */
#ifndef DECODER_PT_FLOW_STITCH_H
#define DECODER_PT_FLOW_STITCH_H

#include "decoder/pt/flow/item_builder.h"

/* All zeroes at the start of a stream. */
struct stitcher {
	bool holds_run;
	struct bt_item run;
	struct context context;
	uint64_t spare_cycles;
	bool was_enabled;
	bool has_stamp;
	uint64_t insns_since_stamp;
};

/* False if memory is short. */
bool stitch(struct stitcher *stitcher, struct decoded_segment *segment, bool has_cycles);

#endif
