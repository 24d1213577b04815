/* The three ways to turn a segment into items, and the choice among them. */
#ifndef DECODER_PT_DECODE_H
#define DECODER_PT_DECODE_H

#include "decoder/pt/fast/block_graph.h"
#include "decoder/pt/flow/item_builder.h"

struct fast_options {
	enum decode_output output;
	/* Make a gap of trouble and go on at the next address, instead of giving up. */
	bool lenient;
};

/* If the segment holds something unusual, `out` is to be ignored. */
struct fast_task {
	const struct pt_segment *segment;
	struct decoded_segment *out;
	struct fast_options options;
	enum bt_reason unusual;
};

/*
 * The memoising decoder, which is faster on several segments than on one. It turns lenient
 * by itself where code is missing, because libipt would lose the rest of the segment there.
 * It takes up to MAX_LANES tasks.
 */
void decode_fast(struct decode_cache *cache, const struct pt_trace *trace, struct fast_task *tasks,
		 size_t count);

/* libipt's decoder. An error is a gap to the segment's end; returns its reason, if any. */
enum bt_reason decode_with_libipt(const struct pt_trace *trace, const struct pt_segment *segment,
				  struct decoded_segment *out);

static inline bool detail_is_quick(enum bt_detail detail)
{
	return detail == BT_DETAIL_PACKETS || detail == BT_DETAIL_PSB;
}

/* The quick modes, which need no code. */
void decode_addresses(const struct pt_trace *trace, const struct pt_segment *segment,
		      enum bt_detail detail, struct decoded_segment *out);

enum {
	MAX_LANES = 4
};

/* Up to MAX_LANES of them, each into the output of the same index. */
void decode_segments(struct decode_cache *cache, const struct pt_trace *trace,
		     const struct bt_walk *walk, enum decode_output output,
		     const struct pt_segment *segments, struct decoded_segment *outs, size_t count);

#endif
