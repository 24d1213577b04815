/*
 * libipt reads ahead and does not report CYC counts. A timing reader goes through the same packets
 * behind it, consuming each when an instruction or an event has used it. This gives the same times
 * and cycles as the fast path.
 */
#ifndef DECODER_PT_FLOW_LIBIPT_TIMING_H
#define DECODER_PT_FLOW_LIBIPT_TIMING_H

#include "decoder/pt/flow/item_builder.h"

struct timing_reader {
	struct item_builder *builder;
	uint64_t tnt; /* the bits that are still to be used */
	bool is_32bit;
	uint64_t returns[RETURN_STACK_SIZE];
	unsigned return_top;
};

/* Consumes packets up to and including the next one in `types`, a mask of 1 << type. */
struct packet timing_reader_skip_to(struct timing_reader *timing, unsigned types);

/* What the trace says that a branch did. */
struct branch_outcome {
	bool used_packet;
	bool taken;
	uint64_t target;
};

/*
 * Resolves the branch that ends `run`, and gives any cycles to the run, which must be the next
 * item.
 */
struct branch_outcome timing_reader_branch(struct timing_reader *timing, const struct bt_item *run);

#endif
