/*
 * libipt reads ahead and keeps CYC counts to itself. A follower goes through
 * the same packets behind it, one for each that an instruction or an event has
 * used, and so gives the times and cycles that the fast path would.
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

/* Goes past the next packet of one of these types, given as 1 << type. */
struct packet timing_reader_skip_to(struct timing_reader *timing, unsigned types);

/* What the trace says of the branch that closes `run`. */
struct branch_outcome {
	bool used_packet;
	bool taken;
	uint64_t target;
};

/* Also stamps the run, which is to be the next item. */
struct branch_outcome timing_reader_branch(struct timing_reader *timing, const struct bt_item *run);

#endif
