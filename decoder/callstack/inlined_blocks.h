/*
 * Divides runs into basic blocks, and those further wherever the inlined calls change. Debug
 * information is read once for each distinct run.
 */
#ifndef DECODER_CALLSTACK_INLINED_BLOCKS_H
#define DECODER_CALLSTACK_INLINED_BLOCKS_H

#include "decoder/callstack/copy_code.h"

/* Neighbouring blocks that are in no inlined call are joined. */
struct inlined_block {
	struct run_part part;
	/* Its last instruction, even if the run stops short of that. This identifies the block. */
	uint64_t last;
	size_t first_frame; /* an index of inlined_blocks.frames, which has the outermost first */
	uint32_t frame_count;
	bool branches; /* it has a conditional jump, an indirect jump or a call */
	bool has_line; /* it has an instruction that belongs to a line of the source */
};

/* Set `code` or leave it NULL, and zero the rest. */
struct inlined_blocks {
	struct copy_code *code; /* if not NULL, only its inlined copies count */
	bool failed;            /* an allocation has failed */
	struct key_table run_keys;
	VEC(struct run_parts) runs;
	VEC(struct inlined_block) all;
	VEC(const struct bt_source_frame *) frames;
};

/* Returns a range of `blocks->all`. The run must have a start. */
struct run_parts inlined_blocks_of(struct inlined_blocks *blocks, const struct bt_space *space,
				   const struct bt_item *run);

void inlined_blocks_free(struct inlined_blocks *blocks);

#endif
