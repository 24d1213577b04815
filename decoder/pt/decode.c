#include "decoder/pt/decode.h"

static void decode_exactly(struct memo *memo, const struct pt_trace *trace,
			   const struct pt_segment *segment, enum counting counting,
			   struct decoded *out)
{
	const enum bt_reason unusual = decode_fast(
		memo, trace, segment, (struct fast_options){ .counting = counting }, out);
	const enum bt_reason failure =
		unusual ? decode_with_libipt(trace, segment, out) : BT_REASON_NONE;

	/*
	 * libipt loses the rest of a segment at missing code, and at a return stack that
	 * an uncompressed return has popped. The fast path may get further.
	 */
	if (failure == BT_GAP_NO_CODE || (failure == BT_GAP_MISMATCH && unusual != BT_GAP_MISMATCH))
		decode_fast(memo, trace, segment,
			    (struct fast_options){ counting, .lenient = true }, out);
}

void decode_segment(struct memo *memo, const struct pt_trace *trace,
		    const struct pt_segment *segment, const struct bt_walk *walk,
		    enum counting counting, struct decoded *out)
{
	out->lists_ptwrites = walk->ptwrites;
	/* What a selection by time begins with is any run. */
	if (walk->detail == BT_DETAIL_CALLS && !walk->selection.time_count) {
		memo->sifts_for = walk;
		counting = COUNT_CALLS;
	}
	if (detail_is_quick(walk->detail))
		decode_addresses(trace, segment, walk->detail, out);
	else if (walk->libipt_only)
		decode_with_libipt(trace, segment, out);
	else
		decode_exactly(memo, trace, segment, counting, out);
}
